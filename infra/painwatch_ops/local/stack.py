"""The whole stack in this process: no Docker, SAM CLI, account or network.

Use it from one thread, since moto is not thread-safe.
"""

import io
import json
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import boto3

from painwatch.model.bundle import Bundle
from painwatch.monitor.notices import Notice
from painwatch.store.frames import FrameBucket
from painwatch.store.models import ModelShelf
from painwatch.store.readings import ReadingTable
from painwatch.store.ward import WardTable
from painwatch_ops.local.functions import Function, QueuePoller, StreamPoller
from painwatch_ops.local.isolation import mocked_aws
from painwatch_ops.local.template import CODE_BUCKET, CODE_KEY, translated_template

_STACK_NAME = "painwatch"
_PARAMETERS = {"DashboardUrl": "https://ward.example"}
_MAPPING = "AWS::Lambda::EventSourceMapping"


@contextmanager
def local_stack() -> Iterator["LocalStack"]:
    with mocked_aws(), tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        yield LocalStack(log)


class LocalStack:
    def __init__(self, log: TextIO) -> None:
        self._log = log
        self._sqs = boto3.client("sqs")
        self.template = translated_template(_PARAMETERS)
        self.names = _create(self.template)  # logical id -> name, URL or ARN, as `Ref` gives it
        self.bucket = FrameBucket(self.names["Bucket"])
        self.ward = WardTable(self.names["WardTable"])
        self.readings = ReadingTable(self.names["ReadingsTable"])
        self._connect_bucket()
        self.pollers = [
            self._poller(resource["Properties"])
            for resource in self.template["Resources"].values()
            if resource["Type"] == _MAPPING
        ]
        self._inbox = self._sqs.create_queue(QueueName="painwatch-local-subscriber")["QueueUrl"]
        topic, inbox_arn = self.names["NoticeTopic"], self._queue_arn(self._inbox)
        boto3.client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=inbox_arn)
        self._notices: list[Notice] = []

    def publish_model(self, bundle: Bundle) -> None:
        with tempfile.TemporaryDirectory() as folder:
            bundle.completed().save(Path(folder))
            ModelShelf(self.names["Bucket"]).publish(bundle.id, Path(folder))

    def drain(self) -> None:
        """Run the handlers until the queue and the stream are empty."""
        while sum(poller.poll() for poller in self.pollers):
            pass

    def notices(self) -> list[Notice]:
        """All that a subscriber of the topic has received."""
        while messages := self._sqs.receive_message(QueueUrl=self._inbox).get("Messages"):
            for message in messages:
                body = json.loads(message["Body"])
                attributes = {name: a["Value"] for name, a in body["MessageAttributes"].items()}
                self._notices.append(Notice(body["Subject"], body["Message"], attributes))
                receipt = message["ReceiptHandle"]
                self._sqs.delete_message(QueueUrl=self._inbox, ReceiptHandle=receipt)
        return list(self._notices)

    def dead_letters(self) -> int:
        """Uploads and alerts that the handlers failed on until their retries ran out."""
        attributes = self._sqs.get_queue_attributes(
            QueueUrl=self.names["UploadDeadLetters"], AttributeNames=["All"]
        )["Attributes"]
        streams = [poller for poller in self.pollers if isinstance(poller, StreamPoller)]
        return int(attributes["ApproximateNumberOfMessages"]) + sum(
            len(p.given_up) for p in streams
        )

    def log(self) -> str:
        """What the handlers have written, as CloudWatch would hold it."""
        self._log.seek(0)
        return self._log.read()

    def _connect_bucket(self) -> None:
        """moto drops a bucket's notifications when it creates the stack."""
        wanted = self.template["Resources"]["Bucket"]["Properties"]["NotificationConfiguration"]
        queues: Any = [
            {
                "QueueArn": self._queue_arn(self._owner(entry["Queue"])),
                "Events": [entry["Event"]],
                "Filter": {"Key": {"FilterRules": entry["Filter"]["S3Key"]["Rules"]}},
            }
            for entry in wanted["QueueConfigurations"]
        ]
        boto3.client("s3").put_bucket_notification_configuration(
            Bucket=self.names["Bucket"], NotificationConfiguration={"QueueConfigurations": queues}
        )

    def _poller(self, mapping: dict[str, Any]) -> QueuePoller | StreamPoller:
        function = Function(self.names[mapping["FunctionName"]["Ref"]], self._log)
        poller = StreamPoller if "StartingPosition" in mapping else QueuePoller
        return poller(function, self._owner(mapping["EventSourceArn"]), mapping)

    def _owner(self, attribute: dict[str, list[str]]) -> str:
        return self.names[attribute["Fn::GetAtt"][0]]

    def _queue_arn(self, url: str) -> str:
        response = self._sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])
        return response["Attributes"]["QueueArn"]


def _create(template: dict[str, Any]) -> dict[str, str]:
    s3, cloudformation = boto3.client("s3"), boto3.client("cloudformation")
    stub = io.BytesIO()
    zipfile.ZipFile(stub, "w").close()
    s3.create_bucket(Bucket=CODE_BUCKET)
    s3.put_object(Bucket=CODE_BUCKET, Key=CODE_KEY, Body=stub.getvalue())
    # The pollers stand in for the mappings, and moto has no use for the policies.
    skipped = (_MAPPING, "AWS::S3::BucketPolicy", "AWS::SQS::QueuePolicy")
    resources = {
        name: {key: value for key, value in resource.items() if key != "DependsOn"}
        for name, resource in template["Resources"].items()
        if resource["Type"] not in skipped
    }
    cloudformation.create_stack(
        StackName=_STACK_NAME,
        TemplateBody=json.dumps({**template, "Resources": resources}),
        Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in _PARAMETERS.items()],
        Capabilities=["CAPABILITY_IAM"],
    )
    created = cloudformation.describe_stack_resources(StackName=_STACK_NAME)["StackResources"]
    return {r["LogicalResourceId"]: r.get("PhysicalResourceId", "") for r in created}
