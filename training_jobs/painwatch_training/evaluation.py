"""Cross-validation. All that is fitted or tuned for a fold sees only its training frames."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from painwatch.arrays import Floats, Indices
from painwatch.errors import DatasetError
from painwatch.model.bundle import PLAIN, RESTING
from painwatch.model.elm import Head, Predictions
from painwatch_training.elm.fitting import fit_heads
from painwatch_training.elm.solvers import BLOCK_ROWS
from painwatch_training.features.table import FeatureTable
from painwatch_training.folds import grouped_folds
from painwatch_training.presets import Preset
from painwatch_training.progress import Progress, silent
from painwatch_training.reports.predictions import Guess, Prediction


@dataclass(frozen=True)
class Protocol:
    label: str
    by_subject: bool
    folds: int | None  # None: one for each subject
    repeats: int = 1


LOSO = Protocol("leave-one-subject-out", by_subject=True, folds=None)
FIVE_FOLDS_OF_PEOPLE = Protocol("five folds of people", by_subject=True, folds=5)


def paper_kfold(repeats: int = 10) -> Protocol:
    label = f"ten-fold over images x {repeats} (the same people are in training and test)"
    return Protocol(label, by_subject=False, folds=10, repeats=repeats)


@dataclass(frozen=True)
class Probe:
    """Other features of the same files, for the folds' heads to score: frames, and baselines."""

    frames: FeatureTable
    baselines: FeatureTable


def cross_validate(
    table: FeatureTable,
    preset: Preset,
    protocol: Protocol,
    *,
    task: str = "pain",
    seed: int = 0,
    progress: Progress = silent,
) -> list[Prediction]:
    probes = {"": Probe(table, table)}
    return probe_folds(table, probes, preset, protocol, task=task, seed=seed, progress=progress)[""]


def probe_folds(
    table: FeatureTable,
    probes: Mapping[str, Probe],
    preset: Preset,
    protocol: Protocol,
    *,
    task: str = "pain",
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, list[Prediction]]:
    """Fit each fold on `table`, and predict its held-out frames as each probe shows them."""
    splits = list(_splits(table, protocol, seed))
    row_of = {key: row for row, key in enumerate(_frame_keys(table))}
    twins = {
        name: np.array([row_of.get(key, -1) for key in _frame_keys(probe.frames)])
        for name, probe in probes.items()
    }
    rests = {name: _resting_faces(probe.baselines) for name, probe in probes.items()}
    found: dict[str, list[tuple[int, int, Prediction]]] = {name: [] for name in probes}
    for done, (repeat, held_out) in enumerate(splits, start=1):
        training = np.setdiff1d(np.arange(len(table)), held_out)
        fitted = fit_heads(table, training, preset, by_subject=protocol.by_subject, seed=seed)
        heads = {name: fit.head for name, fit in fitted.items()}
        for name, probe in probes.items():
            rows = np.flatnonzero(np.isin(twins[name], held_out))
            for block in np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS)):
                predicted = _predict(heads, probe.frames, block, rests[name], task)
                found[name] += [(repeat, *pair) for pair in zip(block, predicted, strict=True)]
        progress("folds", done, len(splits))
    return {name: [p for *_, p in sorted(ps, key=lambda p: p[:2])] for name, ps in found.items()}


def _splits(table: FeatureTable, protocol: Protocol, seed: int) -> Iterator[tuple[int, Indices]]:
    if protocol.by_subject and not table.knows_subjects:
        raise DatasetError(
            f"{protocol.label} needs to know who is in each picture. Add a folder for each person "
            "or a manifest, or use --protocol kfold, which says nothing of new people."
        )
    groups = table.subject if protocol.by_subject else np.arange(len(table))
    if groups.max() == 0:
        raise DatasetError(f"{protocol.label} needs more than one subject")
    for repeat in range(protocol.repeats):
        rng = np.random.default_rng([seed, repeat])
        folds = grouped_folds(groups, table.pain, protocol.folds or len(groups), rng)
        for fold in np.unique(folds):
            yield repeat, np.flatnonzero(folds == fold)


def _frame_keys(table: FeatureTable) -> Iterator[tuple[str, int]]:
    return zip((sample.source for sample in table.samples), table.frames, strict=True)


def _resting_faces(table: FeatureTable) -> dict[str | None, Floats]:
    """By subject's name. A held-out person's baseline is an input to scoring, never to fitting."""
    faces, place_of = table.resting(np.arange(len(table)))
    places = {s.subject: place_of[i] for s, i in zip(table.samples, table.subject, strict=True)}
    return {name: faces[place, 0] for name, place in places.items() if name and place >= 0}


def _predict(
    heads: dict[str, Head],
    table: FeatureTable,
    rows: Indices,
    rests: dict[str | None, Floats],
    task: str,
) -> Iterator[Prediction]:
    """Through the scorer's own `Head.predict`."""
    features = table.features[rows, 0].astype(np.float32)
    samples = [table.samples[row] for row in rows]
    plain = _guesses(heads[PLAIN].predict(features), task)
    # A baseline against itself would be a free correct answer, so those frames get none.
    rested = [i for i, s in enumerate(samples) if s.subject in rests and not s.baseline]
    with_baseline = {}
    if RESTING in heads and rested:
        resting = np.stack([rests[samples[i].subject] for i in rested])
        guesses = _guesses(heads[RESTING].predict(features[rested], resting), task)
        with_baseline = dict(zip(rested, guesses, strict=True))
    for i, (row, sample) in enumerate(zip(rows, samples, strict=True)):
        yield Prediction(
            subject=sample.subject or sample.source,
            label=float(getattr(sample, task)),
            plain=plain[i],
            with_baseline=with_baseline.get(i),
            columns={**sample.groups, "source": sample.source, "frame": str(table.frames[row])},
        )


def _guesses(predictions: Predictions, task: str) -> list[Guess]:
    if task == "pain":
        pairs = zip(predictions.pain_probability.tolist(), predictions.pain.tolist(), strict=True)
        return [Guess(*pair) for pair in pairs]
    return [Guess(float(value)) for value in getattr(predictions, task)]
