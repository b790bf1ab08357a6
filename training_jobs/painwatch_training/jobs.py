"""Training and evaluation from dataset locations to results, for any caller."""

import csv
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from painwatch.errors import DatasetError
from painwatch.model.bundle import Bundle
from painwatch.sources import is_video
from painwatch_training.datasets import load_samples
from painwatch_training.datasets.samples import Sample
from painwatch_training.elm.fitting import fit_heads
from painwatch_training.evaluation import FIVE_FOLDS_OF_PEOPLE, Protocol, cross_validate
from painwatch_training.features.backbone import weightless_graph
from painwatch_training.features.extraction import DEFAULT_FPS, Extractor
from painwatch_training.features.table import Dropped, FeatureTable
from painwatch_training.presets import Preset
from painwatch_training.progress import Progress, silent
from painwatch_training.reports.predictions import PredictionTable
from painwatch_training.reports.summary import summarise
from painwatch_training.tables import spreadsheet_text

log = logging.getLogger(__name__)
_VIEW_BUDGET = 40_000  # rows; a large dataset has variety of its own, and only gets mirrored
_FRAMES_A_VIDEO = 100  # a guess, for that budget alone
_LEVEL_ZERO_PER_SUBJECT = 500


@dataclass(frozen=True, kw_only=True)
class Job:
    data: Sequence[str]
    preset: Preset
    task: str = "pain"  # or "level" or "intensity"
    fps: float = DEFAULT_FPS
    workers: int | None = None
    seed: int = 0
    progress: Progress = silent

    def samples(self) -> list[Sample]:
        samples = load_samples(self.data)
        if any(getattr(sample, self.task) is None for sample in samples):
            needed = "`level` or `pspi`" if self.task == "level" else "`pspi`"
            raise DatasetError(f"--task {self.task} needs a {needed} label on every file")
        graded = [sample.level is not None for sample in samples]
        if any(graded) and not all(graded):
            log.warning("Only some files have a level or PSPI, so only pain or none is learnt.")
        if self.preset.thins_no_pain and all(graded):
            return thin_no_pain(samples, self.task, np.random.default_rng(self.seed))
        return samples

    def features(self) -> FeatureTable:
        samples = self.samples()
        frames = sum(_FRAMES_A_VIDEO if is_video(sample.path) else 1 for sample in samples)
        views = min(max(2 * (_VIEW_BUDGET // (2 * frames)), 2), self.preset.max_views)
        extractor = Extractor(
            recipe=self.preset.recipe, views=views, fps=self.fps, workers=self.workers
        )
        return extractor.extract(samples, self.progress)

    def evaluate(self, table: FeatureTable, protocol: Protocol) -> PredictionTable:
        predictions = cross_validate(
            table, self.preset, protocol, task=self.task, seed=self.seed, progress=self.progress
        )
        return PredictionTable(predictions, self.task, protocol.label)

    def train(self, table: FeatureTable, name: str) -> Bundle:
        fitted = fit_heads(table, np.arange(len(table)), self.preset, seed=self.seed)
        training = {
            "preset": self.preset.name,
            "seed": self.seed,
            "datasets": sorted({sample.groups["dataset"] for sample in table.samples}),
            "subjects": int(table.subject.max()) + 1 if table.knows_subjects else None,
            "frames": len(table),
            "pain_frames": int(table.pain.sum()),
            "dropped": table.dropped_counts(),
            "chosen": {head: fit.chosen for head, fit in fitted.items()},
            "held_out": self._held_out_metrics(table),
        }
        return Bundle(
            name=name,
            recipe=self.preset.recipe,
            heads={head: fit.head for head, fit in fitted.items()},
            graph=weightless_graph(self.preset.recipe),
            training=training,
        )

    def _held_out_metrics(self, table: FeatureTable) -> dict[str, Any] | None:
        try:
            return summarise(self.evaluate(table, FIVE_FOLDS_OF_PEOPLE), by=())
        except DatasetError as error:
            log.warning("The bundle has no held-out metrics: %s", error)
            return None


def thin_no_pain(samples: list[Sample], task: str, rng: np.random.Generator) -> list[Sample]:
    """The paper keeps a fifth of the no-pain frames, or 500 a subject for the four levels."""
    calm = defaultdict(list)
    for index, sample in enumerate(samples):
        if not sample.pain and not sample.baseline:
            calm[sample.subject].append(index)
    left_out: set[int] = set()
    for indices in calm.values():
        keep = -(-len(indices) // 5) if task == "pain" else _LEVEL_ZERO_PER_SUBJECT
        left_out.update(rng.permutation(indices)[keep:].tolist())
    if left_out:
        log.warning("Left out %d no-pain files, as the paper does.", len(left_out))
    return [sample for index, sample in enumerate(samples) if index not in left_out]


def write_dropped(dropped: list[Dropped], path: Path) -> None:
    """Names every dropped frame, or removes an earlier run's list."""
    if not dropped:
        path.unlink(missing_ok=True)
        return
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(["source", "frame", "why"])
        writer.writerows([spreadsheet_text(str(cell)) for cell in astuple(d)] for d in dropped)
    log.warning("All %d dropped frames are named in %s", len(dropped), path)
