"""Plain values to DynamoDB items and back, and the reads and writes that both tables share."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

import boto3

if TYPE_CHECKING:
    from mypy_boto3_dynamodb.service_resource import Table

ITEM_FORMAT = 1
Item: TypeAlias = dict[str, Any]


def open_table(name: str) -> "Table":
    return boto3.resource("dynamodb").Table(name)


def to_item(pk: str, sk: str, fields: Item) -> Item:
    return {"pk": pk, "sk": sk, "format": ITEM_FORMAT, **_to_dynamo(fields)}


def from_item(item: Item) -> Item:
    if item["format"] != ITEM_FORMAT:
        raise ValueError(f"item has format {item['format']}; this release reads {ITEM_FORMAT}")
    return {k: _from_dynamo(v) for k, v in item.items() if k not in ("pk", "sk", "format")}


def query(table: "Table", pk: str, first_sk: str, last_sk: str, **options: Any) -> Iterator[Item]:
    """Items in a range of sort keys, strongly consistent, fetched a page at a time as needed."""
    pages = table.meta.client.get_paginator("query").paginate(
        TableName=table.name,
        KeyConditionExpression="pk = :pk AND sk BETWEEN :first AND :last",
        ExpressionAttributeValues={":pk": pk, ":first": first_sk, ":last": last_sk},
        ConsistentRead=True,
        **options,
    )
    for page in pages:
        yield from map(from_item, page["Items"])


def _to_dynamo(value: Any) -> Any:
    match value:
        case dict():
            return {key: _to_dynamo(inner) for key, inner in value.items() if inner is not None}
        case list() | tuple():
            return [_to_dynamo(inner) for inner in value]
        case float():
            return Decimal(str(value))
        case str():
            return str(value)  # an enum's value
    return value


def _from_dynamo(value: Any) -> Any:
    match value:
        case dict():
            return {key: _from_dynamo(inner) for key, inner in value.items()}
        case list():
            return [_from_dynamo(inner) for inner in value]
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
    return value
