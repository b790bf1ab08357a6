"""Held-out results person by person, so that two models can be compared on the same people.

A person is known by the smallest hash of their files, which names no one.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

from painwatch_training.datasets.samples import Sample
from painwatch_training.reports.predictions import Prediction

# Head -> "true negatives, false positives, false negatives, true positives, squared error".
# It is empty for a person who was trained on and never held out.
Results: TypeAlias = dict[str, str]
MARK_DIGITS = 12


def people_record(samples: Iterable[Sample], rows: Iterable[Prediction]) -> dict[str, Results]:
    marks: dict[str, str] = {}
    for sample in samples:
        person = sample.subject or sample.source
        marks[person] = min(marks.get(person, "z"), sample.digest[:MARK_DIGITS])
    rows_of = defaultdict(list)
    for row in rows:
        rows_of[row.subject].append(row)
    return {marks[person]: results_of(rows_of[person]) for person in sorted(marks, key=marks.get)}  # type: ignore[arg-type]


def people_trained_on(training: dict[str, Any], samples: Iterable[Sample]) -> int:
    """How many of these people a bundle's record holds, as far as their files show it."""
    marks = training.get("people", {})
    return len({s.subject or s.source for s in samples if s.digest[:MARK_DIGITS] in marks})


def results_of(rows: Iterable[Prediction]) -> Results:
    sums: dict[str, list[float]] = defaultdict(lambda: [0.0] * 5)
    for row in rows:
        for head, guess in (("plain", row.plain), ("with_baseline", row.with_baseline)):
            if guess and (guess.is_scored or row.label):  # pain that was not scored is missed
                sums[head][2 * (row.label > 0) + bool(guess.flagged)] += 1
                sums[head][4] += ((guess.value if guess.is_scored else 0) - row.label) ** 2
    return {head: " ".join(f"{value:.9g}" for value in values) for head, values in sums.items()}
