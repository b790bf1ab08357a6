"""Any order, duplicates, crashes and races end where one tidy batch run would."""

import random
from collections import Counter
from itertools import count

import pytest

from painwatch import Score, Status
from painwatch.monitor.ingest import Ingest
from painwatch.monitor.rule import Reading, find_episode
from painwatch.store.readings import ReadingTable
from painwatch.store.ward import WardTable

SCORES = {
    pain: Score(status=Status.OK, pain_probability=0.1 + 0.8 * pain, pain=pain, model="synthetic")
    for pain in (False, True)
}


class Interference:
    """Before any table call, the running delivery may crash, or another may overtake it."""

    def __init__(self, stack, rng):
        self.rng, self.waiting, self.depth, self.happened = rng, [], 0, Counter()
        ward, readings = (
            WardTable(stack.names["WardTable"]),
            ReadingTable(stack.names["ReadingsTable"]),
        )
        for table in (ward._table, readings._table):
            table.meta.client.meta.events.register("before-parameter-build", self.interfere)
        self.ingest = Ingest(None, ward, readings, None, count(10**12).__next__)

    def interfere(self, model, **_):
        writes_alert = model.name == "TransactWriteItems"
        if self.rng.random() < 0.06:
            self.happened["crash"] += 1
            raise ConnectionError
        if self.waiting and self.depth < 3 and self.rng.random() < (0.7 if writes_alert else 0.1):
            self.happened["race"] += 1
            self.deliver_one()

    def deliver_one(self):
        delivery = self.waiting.pop(self.rng.randrange(len(self.waiting)))
        self.depth += 1
        try:
            self.ingest.record(*delivery, "source")
        except ConnectionError:
            self.waiting.append(delivery)
        finally:
            self.depth -= 1


@pytest.mark.parametrize("seed", range(15))
def test_any_delivery_matches_a_batch_run(seed, empty_stack, admit):
    rng, bed = random.Random(seed), admit()
    share = rng.choice([0.12, 0.17, 0.22, 0.5])
    truth = [Reading(bed.ms(s + rng.random()), SCORES[rng.random() < share]) for s in range(150)]
    truth = list({reading.captured_ms: reading for reading in truth}.values())
    uploads = [truth[start : start + 10] for start in range(0, len(truth), 10)]
    uploads += rng.sample(uploads, 4) + [truth[n : n + 7] for n in rng.sample(range(140), 3)]

    world = Interference(empty_stack, rng)
    world.waiting = [(bed.stay, upload) for upload in uploads]
    empty_stack.calls.fail("Publish", times=seed % 3)
    while world.waiting:
        world.deliver_one()
    empty_stack.drain()

    assert world.happened.total() > 0
    assert empty_stack.readings.between(bed.stay.id, 0, bed.ms(999)) == truth
    episode = find_episode([r.captured_ms for r in truth if r.score.pain], fps=1)
    spans = [(alert.first_seen_ms, alert.last_seen_ms) for alert in bed.alerts()]
    assert spans == ([(episode.first_pain_ms, episode.last_pain_ms)] if episode else [])
    assert len(empty_stack.notices()) == len(spans)


def test_a_discharge_just_before_an_alert_opens_stops_it(empty_stack, admit):
    bed = admit()
    empty_stack.ward.discharge(bed.stay, bed.ms(30))  # `bed.stay` is now a stale, active copy
    ingest = Ingest(None, empty_stack.ward, empty_stack.readings, None, lambda: bed.ms(30))
    ingest.record(bed.stay, [Reading(bed.ms(s), SCORES[True]) for s in range(12)], "source")
    assert (len(bed.scores()), bed.alerts()) == (12, [])


def test_the_loser_of_a_race_to_open_extends_the_winners_alert(empty_stack, admit):
    bed, ward = admit(), WardTable(empty_stack.names["WardTable"])
    winner, loser = (
        Ingest(None, table, empty_stack.readings, None, lambda: bed.ms(120))
        for table in (empty_stack.ward, ward)
    )

    def overtake(**_):
        winner.record(bed.stay, [Reading(bed.ms(s), SCORES[True]) for s in range(100, 112)], "w")
        empty_stack.drain()

    ward._client.meta.events.register("before-parameter-build.*.TransactWriteItems", overtake)
    loser.record(bed.stay, [Reading(bed.ms(s), SCORES[True]) for s in range(12)], "l")
    empty_stack.drain()
    assert [(a.first_seen_ms, a.last_seen_ms) for a in bed.alerts()] == [(bed.ms(0), bed.ms(111))]
    assert len(empty_stack.notices()) == 1
