"""Plays Lambda's part: polls a function's queue or stream, and calls its real handler."""

import json
import os
import time
from collections import deque
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, TextIO
from unittest.mock import patch
from uuid import uuid4

import boto3


@dataclass(frozen=True)
class _Context:
    function_name: str
    invoked_function_arn: str
    memory_limit_in_mb: int
    deadline_s: float
    aws_request_id: str = field(default_factory=lambda: str(uuid4()))

    def get_remaining_time_in_millis(self) -> int:
        return int((self.deadline_s - time.monotonic()) * 1000)


class Function:
    def __init__(self, name: str, log: TextIO) -> None:
        self._config = boto3.client("lambda").get_function_configuration(FunctionName=name)
        self._log = log
        module_name, _, handler_name = self._config["Handler"].rpartition(".")
        module = import_module(module_name)
        self._handler, self._logger = getattr(module, handler_name), module.logger
        for value in vars(module).values():  # a cold start: no clients or model of an earlier stack
            if hasattr(value, "cache_clear"):
                value.cache_clear()

    def invoke(self, records: list[dict[str, Any]]) -> set[str]:
        """Returns the identifiers of the records that failed."""
        config = self._config
        deadline_s = time.monotonic() + config["Timeout"]
        context = _Context(
            config["FunctionName"], config["FunctionArn"], config["MemorySize"], deadline_s
        )
        with (
            patch.dict(os.environ, config["Environment"]["Variables"]),
            patch.object(self._logger.registered_handler, "stream", self._log),
            patch.object(self._logger, "propagate", False),
            redirect_stdout(self._log),
        ):
            response = self._handler({"Records": records}, context)
        return {failure["itemIdentifier"] for failure in response["batchItemFailures"]}


class QueuePoller:
    def __init__(self, function: Function, url: str, mapping: dict[str, Any]) -> None:
        self._function, self._url, self._batch_size = function, url, mapping["BatchSize"]
        self._sqs = boto3.client("sqs")

    def poll(self) -> bool:
        """One batch; False if the queue was empty. Failures come again without back-off."""
        messages = self._sqs.receive_message(
            QueueUrl=self._url,
            MaxNumberOfMessages=self._batch_size,
            MessageSystemAttributeNames=["All"],
        ).get("Messages", [])
        records: list[dict[str, Any]] = [
            {
                "eventSource": "aws:sqs",
                "messageId": message["MessageId"],
                "receiptHandle": message["ReceiptHandle"],
                "body": message["Body"],
                "attributes": message["Attributes"],
            }
            for message in messages
        ]
        failed = self._function.invoke(records) if records else set()
        for record in records:
            receipt = {"QueueUrl": self._url, "ReceiptHandle": record["receiptHandle"]}
            if record["messageId"] in failed:
                self._sqs.change_message_visibility(**receipt, VisibilityTimeout=0)
            else:
                self._sqs.delete_message(**receipt)
        return bool(records)


class StreamPoller:
    def __init__(self, function: Function, table: str, mapping: dict[str, Any]) -> None:
        self._function, self._mapping = function, mapping
        self._patterns = [json.loads(f["Pattern"]) for f in mapping["FilterCriteria"]["Filters"]]
        self._streams = boto3.client("dynamodbstreams")
        arn = boto3.client("dynamodb").describe_table(TableName=table)["Table"]["LatestStreamArn"]
        (shard,) = self._streams.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"]
        self._position = self._streams.get_shard_iterator(
            StreamArn=arn, ShardId=shard["ShardId"], ShardIteratorType=mapping["StartingPosition"]
        )["ShardIterator"]
        self._waiting: deque[dict[str, Any]] = deque()
        self.given_up: list[dict[str, Any]] = []  # what AWS would report to the dead-letter queue

    def poll(self) -> bool:
        response = self._streams.get_records(ShardIterator=self._position)
        self._position = response["NextShardIterator"]
        for record in json.loads(json.dumps(response["Records"], default=str)):
            if any(_matches(pattern, record) for pattern in self._patterns):
                self._waiting.append(record)
        size = min(self._mapping["BatchSize"], len(self._waiting))
        batch = [self._waiting.popleft() for _ in range(size)]
        for _ in range(1 + self._mapping["MaximumRetryAttempts"]):
            failed = self._function.invoke(batch) if batch else set()
            # Lambda starts again from the first record that failed.
            numbers = [record["dynamodb"]["SequenceNumber"] for record in batch]
            batch = batch[min(map(numbers.index, failed), default=len(batch)) :]
        self.given_up += batch
        return bool(response["Records"] or size)


def _matches(pattern: Any, value: Any) -> bool:
    """Lambda's event filter, as far as the template uses it: nested keys and exact values."""
    if isinstance(pattern, list):
        return value in pattern
    return isinstance(value, dict) and all(_matches(p, value.get(k)) for k, p in pattern.items())
