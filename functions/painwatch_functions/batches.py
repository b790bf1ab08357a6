"""Logging, metrics and partial batch failure, the same for every function.

Logs and metrics hold message ids, counts and errors: never a score, a bed or an event's content.
"""

from collections.abc import Callable
from typing import Any

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse

logger = Logger(service="painwatch")
metrics = Metrics(namespace="painwatch", service="painwatch")


def count(name: str) -> None:
    metrics.add_metric(name, MetricUnit.Count, 1)


def process_batch(
    event: dict[str, Any], event_type: EventType, handle: Callable[[Any], None]
) -> PartialItemFailureResponse:
    """Handle each record, and report the ones that raised so that only they come again."""

    def handle_and_log(record: Any) -> None:
        try:
            handle(record)
        except Exception:
            logger.exception(
                "record failed", record_id=record.get("messageId") or record["eventID"]
            )
            count("RecordsFailed")
            raise
        count("RecordsHandled")

    processor = BatchProcessor(event_type, raise_on_entire_batch_failure=False)
    return process_partial_response(event, handle_and_log, processor)
