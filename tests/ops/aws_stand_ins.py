"""What Lambda, SNS and Cognito do and moto does not. They act on clients that are made later."""

import io
import json
from types import SimpleNamespace

import boto3


def answered(body):
    return SimpleNamespace(status_code=200), body


def refused(code):
    return SimpleNamespace(status_code=400), {"Error": {"Code": code, "Message": code}}


def before(operation, answer):
    """`answer` is given the call's parameters. If it returns None, the call goes on to moto."""
    events = boto3.DEFAULT_SESSION.events
    events.register(
        f"before-parameter-build.{operation}",
        lambda params, context, **_: context.update(given=dict(params)),
    )
    events.register(f"before-call.{operation}", lambda context, **_: answer(context["given"]))


def after(operation, change):
    """`change` may alter moto's answer."""
    boto3.DEFAULT_SESSION.events.register(
        f"after-call.{operation}", lambda parsed, **_: change(parsed)
    )


def resource(name, physical, status="CREATE_COMPLETE"):
    return {"LogicalResourceId": name, "PhysicalResourceId": physical, "ResourceStatus": status}


def invoke_real_handlers(stack):
    """As on Lambda, a handler that raises is answered with 200 and a FunctionError."""
    functions = {f"painwatch-{name}-A1b2": name for name in stack.functions}
    listed = [resource("Logs", "the-logs"), *(resource(n, p) for p, n in functions.items())]

    def invoke(params):
        function, failure = stack.functions[functions[params["FunctionName"]]], {}
        try:
            result = function.invoke(json.loads(params["Payload"]))
        except Exception as error:
            result = {"errorType": type(error).__name__, "errorMessage": str(error)}
            failure = {"FunctionError": "Unhandled"}
        return answered({"Payload": io.BytesIO(json.dumps(result).encode()), **failure})

    before("lambda.Invoke", invoke)
    after(
        "cloudformation.ListStackResources",
        lambda parsed: parsed["StackResourceSummaries"].extend(listed),
    )


class Email:
    """moto confirms every subscription at once and for good, and has no quota of filters."""

    def __init__(self):
        self.states, self.requests, self.filter_quota = {}, [], 200
        self._sns = boto3.client("sns")  # which still sees moto as it is
        before("sns.Subscribe", self._subscribe)
        after("sns.ListSubscriptionsByTopic", self._list)

    def confirm_all(self):
        self.states = {e: s for e, s in self.states.items() if s != "PendingConfirmation"}

    def suspend(self, endpoint):
        self.states[endpoint] = "PendingConfirmation"

    def follow_unsubscribe_link(self, endpoint):
        self.states[endpoint] = "Deleted"

    def _subscribe(self, params):
        endpoint, policy = params["Endpoint"], params.get("Attributes", {}).get("FilterPolicy")
        filters = self._filters(params["TopicArn"])
        if policy and filters.get(endpoint, policy) != policy:
            return refused("InvalidParameter")  # it "already exists with different attributes"
        others = sum(bool(f) for e, f in filters.items() if e != endpoint)
        if policy and others >= self.filter_quota:
            return refused("FilterPolicyLimitExceeded")
        if params["Protocol"] == "email" and (endpoint not in filters or endpoint in self.states):
            self.states[endpoint] = "PendingConfirmation"
            self.requests.append(endpoint)
        return None

    def _filters(self, topic):
        return {
            s["Endpoint"]: self._sns.get_subscription_attributes(
                SubscriptionArn=s["SubscriptionArn"]
            )["Attributes"].get("FilterPolicy")
            for s in self._sns.list_subscriptions_by_topic(TopicArn=topic)["Subscriptions"]
        }

    def _list(self, parsed):
        for listed in parsed["Subscriptions"]:
            listed["SubscriptionArn"] = self.states.get(
                listed["Endpoint"], listed["SubscriptionArn"]
            )


def invitations():
    """The addresses that Cognito emails, in order. moto would let RESEND wipe a user in use."""
    cognito, sent = boto3.client("cognito-idp"), []

    def create(params):
        users = cognito.list_users(UserPoolId=params["UserPoolId"])["Users"]
        user = next((user for user in users if user["Username"] == params["Username"]), None)
        if user is None:
            sent.append(params["UserAttributes"][0]["Value"])
        elif params.get("MessageAction") == "RESEND":
            if user["UserStatus"] != "FORCE_CHANGE_PASSWORD":
                return refused("UnsupportedUserStateException")
            sent.append(next(a["Value"] for a in user["Attributes"] if a["Name"] == "email"))
            return answered({"User": user})
        return None

    before("cognito-identity-provider.AdminCreateUser", create)
    return sent
