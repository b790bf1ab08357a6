"""Finds every face in a picture, whichever way up it lies.

The detector looks over the whole picture once, and then closely, at all four quarter turns,
wherever it had a hint. The mesh has the last word.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from painwatch.faces.geometry import Window
from painwatch.faces.networks import SAME_FACE, Candidate, Detector, Face, Mesh
from painwatch.pyramid import Pyramid
from painwatch.region import Region

# Detector confidences. A small face on its side or upside down often raises only a hint.
_HINT, _LARGE_HINT, _CANDIDATE, _LIKELY = 0.07, 0.1, 0.4, 0.65
_UP_CLOSE = 0.5  # the least that a face gets at its best turn
_RIVAL = 0.15  # another turn this near the best may be the right one
_MAX_HINTS = 3  # the strongest; a cluttered room raises more
_OWN_HINTS = 0.5  # a hint this many sides from a face is its neck or a hand
# Mesh logits. A face seen the right way up scores about 25, the same face upside down rarely over
# 13, and other things mostly below 0.
_PLAUSIBLE, _CONFIRMED, _CLEAR, _SURELY_UPRIGHT, _CERTAIN = 0.0, 5.0, 10.0, 16.0, 20.0
_OTHER_TURNS = (1, 3, 2)  # in quarters, likeliest first
_MAX_TILT = math.radians(20)
_MAX_DRIFT = 0.15  # of the window's side, from one frame to the next
_CLOSE_MARGIN = 1.25  # a close view's side, in those of the window that it shows
_CLOSE_VIEW_PX, _HINT_VIEW_PX = 64, 48
_WELL_SEEN_PX = 32  # the detector's box for a smaller window is too rough for the mesh


class FaceFinder:
    def __init__(self, detector_model: bytes, mesh_model: bytes) -> None:
        self._detector = Detector(detector_model)
        self.mesh = Mesh(mesh_model)

    def find(self, picture: Pyramid, region: Region, thorough: bool = True) -> list[Face]:
        """The faces that the mesh confirms and whose centres are in the region.

        An upright visitor must not be taken for the only person while the patient lies on their
        side. So the whole picture is searched at the other turns too, where close looks cannot be
        trusted. A `thorough` search also does that before it says that there is no one.
        """
        whole = _window_around(region, picture)
        hints = self._detector.detect(picture, whole, _HINT)
        faces = self._confirm(picture, hints, [], region)
        for quarters in _OTHER_TURNS:
            if len(faces) > 1 or not (
                _may_hide_more(picture, hints, faces, region) if faces else thorough
            ):
                break
            turned = self._detector.detect(picture, whole.turned(quarters), _CANDIDATE)
            faces = self._confirm(picture, turned, faces, region)
        return faces or (self._close_up(picture, whole) if region == Region() else [])

    def follow(self, picture: Pyramid, face: Face, region: Region) -> Face | None:
        """The same face a moment later, if it has moved little and the mesh is still as sure."""

        def is_near(moved: Face) -> bool:
            return moved.presence >= _PLAUSIBLE and _agree(
                face.window, moved.window, _MAX_DRIFT, _MAX_DRIFT, _MAX_TILT / 2
            )

        moved = self._settle(picture, face.window, is_near)
        sure = moved.presence >= min(_SURELY_UPRIGHT, max(face.presence - 1, _CLEAR))
        return (
            moved if sure and is_near(moved) and _is_inside(moved.window, region, picture) else None
        )

    def _close_up(self, picture: Pyramid, whole: Window) -> list[Face]:
        """The detector misses a face that fills the picture, as in a set of ready-made crops."""
        if whole.side > 1.5 * min(picture.width, picture.height):
            return []
        face = self._settle(picture, replace(whole, side=1.4 * whole.side), _at_least(_PLAUSIBLE))
        return [face] if face.presence >= _SURELY_UPRIGHT else []

    def _confirm(
        self, picture: Pyramid, candidates: list[Candidate], faces: list[Face], region: Region
    ) -> list[Face]:
        hints_left = _MAX_HINTS
        for candidate in candidates:
            if candidate.confidence < _CANDIDATE:
                if len(faces) > 1 or not hints_left:
                    break
                if not _is_open(candidate, faces, region, picture):
                    continue
                hints_left -= 1
            elif _explains(faces, candidate.window, SAME_FACE):
                continue
            face = self._examine(picture, candidate)
            if face and _is_inside(face.window, region, picture):
                faces = _merged(faces, face)
        return faces

    def _examine(self, picture: Pyramid, place: Candidate) -> Face | None:
        """The surest fit to what is there. Only a certain one spares the other ways up."""
        fits = [self._fit(picture, place, _CLEAR)] if place.confidence >= _LIKELY else []
        if fits and fits[0].presence >= _CERTAIN:
            return fits[0]
        view_px = _CLOSE_VIEW_PX if place.confidence >= _CANDIDATE else _HINT_VIEW_PX
        turns = self._detector.detect_any_way_up(picture, _around(place.window), _UP_CLOSE, view_px)
        for turn in turns[:2]:
            fitted = any(
                fit.presence >= _CLEAR and _turn(turn.window.angle, fit.window) < _MAX_TILT
                for fit in fits
            )
            if not fitted and turn.confidence >= turns[0].confidence - _RIVAL:
                fits.append(self._fit(picture, turn, _PLAUSIBLE))
                if fits[-1].presence >= _CERTAIN:
                    break
        return max(fits, key=lambda fit: fit.presence, default=None)

    def _fit(self, picture: Pyramid, candidate: Candidate, least: float) -> Face:
        """A tilted face gets a skewed box, and from that the mesh can settle on a wrong fit that
        looks sure and reads as a grimace. So the detector looks again, turned with the face.
        """
        window = candidate.window
        for attempt in range(3):
            if candidate.seen_px < _WELL_SEEN_PX or _turn(candidate.seen_at, window) >= _MAX_TILT:
                again = self._detector.detect(picture, _around(window), _CANDIDATE, _CLOSE_VIEW_PX)
                same = [c for c in again if c.window.distance_to(window) < SAME_FACE]
                if attempt and not same:
                    break
                candidate = same[0] if same else candidate
            face = self._settle(picture, candidate.window, _at_least(least))
            window = face.window
            if face.presence < _CONFIRMED or _turn(candidate.seen_at, window) < _MAX_TILT:
                return face
        return replace(face, presence=_CONFIRMED)

    def _settle(self, picture: Pyramid, window: Window, hopeful: Callable[[Face], bool]) -> Face:
        """Fit the mesh, and again from its own outline while that is somewhere else.

        Within these limits, a score hardly depends on where the mesh looked.
        """
        face = self.mesh.fit(picture, window)
        for _ in range(2):
            if _agree(window, face.window, shift=0.06, growth=0.12, turn=0.15) or not hopeful(face):
                break
            window = face.window
            face = self.mesh.fit(picture, window)
        return face


class PerThread(threading.local):
    """Each thread builds its own finder on first use, since the networks cannot be shared."""

    def __init__(self, detector_model: bytes, mesh_model: bytes) -> None:
        self._models = detector_model, mesh_model

    @cached_property
    def finder(self) -> FaceFinder:
        return FaceFinder(*self._models)


def _window_around(region: Region, picture: Pyramid) -> Window:
    width = (region.right - region.left) * picture.width
    height = (region.bottom - region.top) * picture.height
    x = region.left * picture.width + (width - 1) / 2
    y = region.top * picture.height + (height - 1) / 2
    return Window(x, y, max(width, height))


def _is_inside(window: Window, region: Region, picture: Pyramid) -> bool:
    return region.contains(window.x / picture.width, window.y / picture.height)


def _is_open(hint: Candidate, faces: list[Face], region: Region, picture: Pyramid) -> bool:
    return _is_inside(hint.window, region, picture) and not _explains(
        faces, hint.window, _OWN_HINTS
    )


def _may_hide_more(
    picture: Pyramid, hints: list[Candidate], faces: list[Face], region: Region
) -> bool:
    """A large turned face may raise a hint on only a part of it, and a grey one none at all."""
    large = (h for h in hints if h.seen_px > _WELL_SEEN_PX and h.confidence >= _LARGE_HINT)
    return any(_is_open(hint, faces, region, picture) for hint in large) or picture.is_grey


def _around(window: Window) -> Window:
    return replace(window, side=_CLOSE_MARGIN * window.side)


def _at_least(presence: float) -> Callable[[Face], bool]:
    return lambda face: face.presence >= presence


def _agree(a: Window, b: Window, shift: float, growth: float, turn: float) -> bool:
    return (
        a.distance_to(b) < shift and abs(b.side / a.side - 1) < growth and _turn(a.angle, b) < turn
    )


def _turn(angle: float, window: Window) -> float:
    return abs(math.remainder(angle - window.angle, math.tau))


def _explains(faces: list[Face], window: Window, reach: float) -> bool:
    return any(
        face.presence >= _CLEAR and face.window.distance_to(window) < reach for face in faces
    )


def _are_one(a: Face, b: Face) -> bool:
    # A fit that is the wrong way up lands on the neck or the hair, well off the face's centre.
    reach = SAME_FACE if min(a.presence, b.presence) >= _SURELY_UPRIGHT else 1.6 * SAME_FACE
    return a.window.distance_to(b.window) < reach


def _merged(faces: list[Face], new: Face) -> list[Face]:
    """Add a confirmed face. Of two fits to one face, the surer stays."""
    same = [face for face in faces if _are_one(face, new)]
    if new.presence < _CONFIRMED or any(face.presence >= new.presence for face in same):
        return faces
    return [face for face in faces if face not in same] + [new]
