"""The readings table. An item holds one upload's readings within one minute of one stay."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

from painwatch.monitor.rule import Reading
from painwatch.score import Score
from painwatch.status import Status
from painwatch.store.items import Item, from_item, open_table, query, to_item

_MINUTE_MS = 60_000


class ReadingTable:
    def __init__(self, name: str) -> None:
        self._table = open_table(name)

    def add(
        self, stay_id: str, readings: Sequence[Reading], source: str, now_ms: int
    ) -> list[list[Reading]]:
        """Store one model's readings. The first write wins, so return what each item holds."""
        ordered = sorted(readings, key=lambda reading: reading.captured_ms)
        minutes = groupby(ordered, key=lambda reading: reading.captured_ms // _MINUTE_MS)
        return [self._put(stay_id, list(minute), source, now_ms) for _, minute in minutes]

    def between(self, stay_id: str, start_ms: int, end_ms: int) -> list[Reading]:
        """Both ends included, oldest first. A frame that came in two uploads appears once."""
        first_sk = f"{max(start_ms - start_ms % _MINUTE_MS, 0):013d}"
        items = query(self._table, stay_id, first_sk, f"{end_ms:013d}~")
        by_time: dict[int, Reading] = {}
        for item in sorted(items, key=lambda item: item["written_ms"]):
            for reading in _readings_of(item):
                by_time.setdefault(reading.captured_ms, reading)
        return [by_time[time] for time in sorted(by_time) if start_ms <= time <= end_ms]

    def _put(
        self, stay_id: str, readings: list[Reading], source: str, now_ms: int
    ) -> list[Reading]:
        times = [reading.captured_ms for reading in readings]
        # The same frames get the same key; an upload that adds any gets another.
        digest = hashlib.sha256(",".join(map(str, times)).encode()).hexdigest()[:12]
        sk = f"{times[0]:013d}#{digest}"
        frames = [{"ms": r.captured_ms, **asdict(r.score), "model": None} for r in readings]
        model = readings[0].score.model
        fields = {"source": source, "written_ms": now_ms, "model": model, "frames": frames}
        try:
            self._table.put_item(
                Item=to_item(stay_id, sk, fields), ConditionExpression="attribute_not_exists(pk)"
            )
        except self._table.meta.client.exceptions.ConditionalCheckFailedException:
            first = self._table.get_item(Key={"pk": stay_id, "sk": sk}, ConsistentRead=True)
            return list(_readings_of(from_item(first["Item"])))
        return readings


def _readings_of(item: Item) -> Iterator[Reading]:
    for frame in item["frames"]:
        fields = {**frame, "status": Status(frame["status"]), "model": item["model"]}
        yield Reading(fields.pop("ms"), Score(**fields))
