"""The ward table: stays by camera, alerts by stay. Every write is conditional on a version."""

import random
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from painwatch.errors import StayError
from painwatch.monitor.alerts import Alert, Cause
from painwatch.monitor.stays import Pause, Stay
from painwatch.region import Region
from painwatch.store.items import Item, from_item, open_table, query, to_item

_ATTEMPTS = 6


class ConflictError(Exception):
    """Someone else wrote first. Read again and decide again."""


class WardTable:
    def __init__(self, name: str) -> None:
        self._table = open_table(name)
        self._client = self._table.meta.client

    def admit(
        self,
        camera: str,
        *,
        ward: str,
        bed: str,
        at_ms: int,
        fps: float = 1.0,
        region: Region | None = None,
    ) -> Stay:
        last = next(self._stays_newest_first(camera), None)
        if last and (last.discharged_ms is None or last.discharged_ms > at_ms):
            raise StayError(f"camera {camera} has a stay that had not ended by then")
        stay = Stay(
            id=secrets.token_hex(12),
            camera=camera,
            number=last.number + 1 if last else 1,  # so that two admissions at once collide
            ward=ward,
            bed=bed,
            admitted_ms=at_ms,
            fps=fps,
            region=region or Region(),
        )
        return self._save_stay(stay)

    def discharge(self, stay: Stay, at_ms: int) -> Stay:
        if stay.discharged_ms is not None:
            raise StayError("the stay has already ended")
        return self._save_stay(replace(stay, discharged_ms=at_ms))

    def pause(self, stay: Stay, start_ms: int, end_ms: int) -> Stay:
        if end_ms <= start_ms:
            raise StayError("a pause must end after it starts")
        return self._save_stay(replace(stay, pauses=(*stay.pauses, Pause(start_ms, end_ms))))

    def stays_since(self, camera: str, since_ms: int) -> list[Stay]:
        """The camera's stays that can hold a frame captured then or later."""
        stays = []
        for stay in self._stays_newest_first(camera):
            stays.append(stay)
            if stay.admitted_ms <= since_ms:
                break
        return stays

    def alerts(self, stay_id: str, cause: Cause | None = None) -> list[Alert]:
        """Oldest first within each cause."""
        prefix = f"ALERT#{cause}#" if cause else "ALERT#"
        return [_alert_of(i) for i in query(self._table, f"STAY#{stay_id}", prefix, f"{prefix}~")]

    def alert_at(self, pk: str, sk: str) -> Alert | None:
        item = self._table.get_item(Key={"pk": pk, "sk": sk}, ConsistentRead=True).get("Item")
        return _alert_of(from_item(item)) if item else None

    def raise_alert(
        self, stay: Stay, cause: Cause, decide: Callable[[Stay, Sequence[Alert]], Alert | None]
    ) -> None:
        """Write what `decide` makes of the stay's alerts, and decide afresh after a lost race."""
        for attempt in _attempts():
            if attempt:
                item = self._table.get_item(Key=_stay_key(stay), ConsistentRead=True)["Item"]
                stay = _stay_of(from_item(item))
            alert = decide(stay, self.alerts(stay.id, cause))
            try:
                if alert and alert.version:
                    self.save_alert(alert)
                elif alert:
                    self._open_alert(stay, alert)
            except ConflictError:
                continue
            return

    def mark_notified(self, alert: Alert) -> None:
        """Record that this step's notice went out, whatever else has changed in the meantime."""
        current = alert
        for attempt in _attempts():
            if attempt:
                current = self.alert_at(**_alert_key(alert)) or alert
            try:
                if current.notified_step < alert.step:
                    self.save_alert(replace(current, notified_step=alert.step))
            except ConflictError:
                continue
            return

    def save_alert(self, alert: Alert) -> None:
        self._put(_alert_item(alert), alert.version)

    def _open_alert(self, stay: Stay, alert: Alert) -> None:
        name = self._table.name
        active = "attribute_exists(pk) AND attribute_not_exists(discharged_ms)"
        check = {"TableName": name, "Key": _stay_key(stay), "ConditionExpression": active}
        put = {"TableName": name, "Item": _alert_item(alert), **_unchanged_since(0)}
        actions: list[Any] = [{"ConditionCheck": check}, {"Put": put}]
        try:
            self._client.transact_write_items(TransactItems=actions)
        except self._client.exceptions.TransactionCanceledException as error:
            response: Any = error.response
            codes = {reason["Code"] for reason in response["CancellationReasons"]}
            if codes & {"ConditionalCheckFailed", "TransactionConflict"}:
                raise ConflictError from error
            raise

    def _save_stay(self, stay: Stay) -> Stay:
        saved = replace(stay, version=stay.version + 1)
        try:
            self._put(to_item(**_stay_key(stay), fields=asdict(saved)), stay.version)
        except ConflictError as error:
            raise StayError("someone else has just changed this camera's stay") from error
        return saved

    def _put(self, item: Item, read_version: int) -> None:
        errors = self._client.exceptions
        try:
            self._table.put_item(Item=item, **_unchanged_since(read_version))
        except (errors.ConditionalCheckFailedException, errors.TransactionConflictException) as e:
            raise ConflictError from e

    def _stays_newest_first(self, camera: str) -> Iterator[Stay]:
        newest = {"ScanIndexForward": False, "PaginationConfig": {"PageSize": 2}}
        return map(_stay_of, query(self._table, f"CAMERA#{camera}", "STAY#", "STAY#~", **newest))


def _attempts() -> Iterator[int]:
    for attempt in range(_ATTEMPTS):
        time.sleep(random.uniform(0, 0.02 * attempt))
        yield attempt
    raise ConflictError(f"lost the race for an alert {_ATTEMPTS} times")


def _unchanged_since(version: int) -> dict[str, Any]:
    if version == 0:
        return {"ConditionExpression": "attribute_not_exists(pk)"}
    return {
        "ConditionExpression": "#version = :version",
        "ExpressionAttributeNames": {"#version": "version"},
        "ExpressionAttributeValues": {":version": version},
    }


def _stay_key(stay: Stay) -> dict[str, str]:
    return {"pk": f"CAMERA#{stay.camera}", "sk": f"STAY#{stay.number:08d}"}


def _alert_key(alert: Alert) -> dict[str, str]:
    return {"pk": f"STAY#{alert.stay_id}", "sk": f"ALERT#{alert.cause}#{alert.number:08d}"}


def _alert_item(alert: Alert) -> Item:
    # The stream's filter wakes `notify` only for items whose `notice` is "due".
    notice = "due" if alert.notice_due else None
    fields = {**asdict(alert), "version": alert.version + 1, "notice": notice}
    return to_item(**_alert_key(alert), fields=fields)


def _alert_of(fields: Item) -> Alert:
    fields.pop("notice", None)
    return Alert(**{**fields, "cause": Cause(fields["cause"])})


def _stay_of(fields: Item) -> Stay:
    pauses = tuple(Pause(**pause) for pause in fields["pauses"])
    return Stay(**{**fields, "region": Region(**fields["region"]), "pauses": pauses})
