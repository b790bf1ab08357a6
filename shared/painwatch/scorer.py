"""The one path from a picture to a score, for the command line, Python and Lambda."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from painwatch.arrays import Floats, Pixels
from painwatch.errors import BaselineError, BundleError, UnreadableError
from painwatch.faces.finder import PerThread
from painwatch.faces.portrait import Portrait
from painwatch.faces.sighting import Sighting, look
from painwatch.features.backbone import Backbone
from painwatch.features.crop import crop_face
from painwatch.features.sfcm import sfcm
from painwatch.images import Picture, pixels_of
from painwatch.model import bundle as bundles
from painwatch.model.bundle import Bundle
from painwatch.model.elm import Head
from painwatch.parallel import default_workers, ordered_map
from painwatch.region import Region
from painwatch.score import Score
from painwatch.sources import Frame, frames_of, media_files
from painwatch.status import Status

PathLike: TypeAlias = str | os.PathLike[str]
Observer: TypeAlias = Callable[["FrameScore", Pixels | None, Sighting], None]


@dataclass(frozen=True, eq=False)
class Baseline:
    """A person's resting face, as one model sees it. Made by `Scorer.baseline`."""

    features: Floats
    model: str


@dataclass(frozen=True, kw_only=True)
class FrameScore(Score):
    source: str
    frame: int
    time_s: float | None


class _Networks(PerThread):
    """A backbone for each thread, beside its finder."""

    def __init__(self, files: dict[str, bytes]) -> None:
        super().__init__(files[bundles.DETECTOR_FILE], files[bundles.MESH_FILE])
        self._backbone_model = files[bundles.BACKBONE_FILE]

    @cached_property
    def backbone(self) -> Backbone:
        return Backbone(self._backbone_model)


class Scorer:
    """Scores faces with one model. It keeps nothing between frames, and threads may share it."""

    def __init__(self, bundle: Bundle) -> None:
        self.model = bundle.id
        self._recipe = bundle.recipe
        self._heads = bundle.heads
        self._networks = _Networks(bundle.completed().third_party)

    @classmethod
    def load(cls, folder: PathLike | None = None, *, download: bool = True) -> "Scorer":
        """The bundle in `folder`, or the starter. Without `download` it must be complete."""
        bundle = Bundle.load(bundles.STARTER if folder is None else Path(folder))
        if not download and not bundle.is_complete:
            raise BundleError("the bundle lacks the face models and the backbone's weights")
        return cls(bundle)

    def score(
        self, image: Picture, baseline: Baseline | None = None, region: Region | None = None
    ) -> Score:
        """Score a path, a file's bytes, a Pillow image or an RGB uint8 array."""
        self._check(baseline)
        return self._judge(self._look(partial(pixels_of, image), region)[1], baseline)

    def score_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        baseline: Baseline | None = None,
        region: Region | None = None,
        fps: float | None = None,
        workers: int | None = None,
        observer: Observer | None = None,
    ) -> Iterator[FrameScore]:
        """One score for each frame of these images, folders and videos, in order.

        `observer` is shown each frame's score, pixels and faces, in order, before it is yielded.
        """
        self._check(baseline)
        if fps is not None and not 0 < fps < float("inf"):
            raise ValueError(f"fps is {fps}; it must be above 0")
        files = media_files([paths] if isinstance(paths, str | os.PathLike) else paths)

        def score_frame(frame: Frame) -> tuple[FrameScore, Pixels | None, Sighting]:
            pixels, sighting = self._look(frame.read, region)
            score = vars(self._judge(sighting, baseline))
            row = FrameScore(
                source=str(frame.source), frame=frame.index, time_s=frame.time_s, **score
            )
            return row, pixels if observer else None, sighting

        frames = (frame for file in files for frame in frames_of(file, fps))
        for row, pixels, sighting in ordered_map(score_frame, frames, workers or default_workers()):
            if observer:
                observer(row, pixels, sighting)
            yield row

    def baseline(self, *images: Picture) -> Baseline:
        """A resting face from pictures of one person. Refuses a grimace or an unusable face."""
        if bundles.RESTING not in self._heads:
            raise BaselineError(f"model {self.model} was trained without resting faces")
        if not images:
            raise BaselineError("a baseline needs at least one picture")
        features = []
        for number, image in enumerate(images, start=1):
            name = image if isinstance(image, str | os.PathLike) else f"picture {number}"
            sighting = self._look(partial(pixels_of, image), None)[1]
            if sighting.portrait is None:
                raise BaselineError(f"baseline {name} has no usable face: {sighting}")
            features.append(self._features(sighting.portrait))
            plain = self._heads[bundles.PLAIN].predict(features[-1][np.newaxis])
            # At even odds, if the threshold is higher: a grimace taken for rest would hide pain.
            if plain.pain[0] or plain.pain_probability[0] >= 0.5:
                raise BaselineError(
                    f"baseline {name} looks like a grimace (pain probability "
                    f"{plain.pain_probability[0]:.2f}). Use a picture of the face at rest."
                )
        return Baseline(np.mean(features, axis=0), self.model)

    def threshold(self, baseline: Baseline | None = None) -> float:
        """The probability from which a frame is flagged."""
        return self._head(baseline).threshold

    def unreadable(self, reason: str) -> Score:
        return Score(status=Status.UNREADABLE, reason=reason, model=self.model)

    def _head(self, baseline: Baseline | None) -> Head:
        return self._heads[bundles.PLAIN if baseline is None else bundles.RESTING]

    def _check(self, baseline: Baseline | None) -> None:
        if baseline is not None and not isinstance(baseline, Baseline):
            raise TypeError("baseline must come from Scorer.baseline(image, ...)")
        if baseline is not None and baseline.model != self.model:
            raise BaselineError(f"the baseline was made by {baseline.model}, not by {self.model}")

    def _look(
        self, read: Callable[[], Pixels], region: Region | None
    ) -> tuple[Pixels | None, Sighting]:
        try:
            pixels = read()
        except UnreadableError as error:
            return None, Sighting(Status.UNREADABLE, str(error))
        return pixels, look(self._networks.finder, pixels, region)

    def _features(self, portrait: Portrait) -> Floats:
        crop = crop_face(portrait, self._recipe)
        return np.concatenate([sfcm(crop, self._recipe).ravel(), self._networks.backbone(crop)])

    def _judge(self, sighting: Sighting, baseline: Baseline | None) -> Score:
        if sighting.portrait is None:
            return Score(status=sighting.status, reason=sighting.reason, model=self.model)
        features = self._features(sighting.portrait)[np.newaxis]
        result = self._head(baseline).predict(features, baseline.features if baseline else None)
        return Score(
            status=Status.OK,
            pain_probability=float(result.pain_probability[0]),
            pain=bool(result.pain[0]),
            level=None if result.level is None else int(result.level[0]),
            intensity=None if result.intensity is None else float(result.intensity[0]),
            model=self.model,
        )
