"""The `notify` function: alerts from the ward table's stream become notices on the topic."""

import os
from functools import cache
from typing import TYPE_CHECKING, Any

import boto3
from aws_lambda_powertools.utilities.batch import EventType
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.dynamo_db_stream_event import DynamoDBRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from painwatch.monitor.notices import notice_for
from painwatch.store.ward import WardTable
from painwatch_functions.batches import count, logger, metrics, process_batch

if TYPE_CHECKING:
    from mypy_boto3_sns import SNSClient


@logger.inject_lambda_context(log_event=False)
@metrics.log_metrics
def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    return process_batch(event, EventType.DynamoDBStreams, _handle_change)


def _handle_change(change: DynamoDBRecord) -> None:
    # The record may be old or repeated, so the table decides whether a notice is still due.
    keys = change["dynamodb"]["Keys"]
    alert = _ward().alert_at(keys["pk"]["S"], keys["sk"]["S"])
    if alert is None or not alert.notice_due:
        return
    notice = notice_for(alert, os.environ["DASHBOARD_URL"])
    # Publish, then mark: a crash in between repeats a notice and never loses one.
    _sns().publish(
        TopicArn=os.environ["TOPIC_ARN"],
        Subject=notice.subject,
        Message=notice.body,
        MessageAttributes={
            name: {"DataType": "String", "StringValue": value}
            for name, value in notice.attributes.items()
        },
    )
    _ward().mark_notified(alert)
    count("NoticesPublished")


@cache
def _ward() -> WardTable:
    return WardTable(os.environ["WARD_TABLE"])


@cache
def _sns() -> "SNSClient":
    return boto3.client("sns")
