"""Finds every face in a picture, whichever way up it lies."""

import math
import threading
from dataclasses import replace
from functools import cached_property

from painwatch.faces.geometry import Window
from painwatch.faces.networks import SAME_FACE, Candidate, Detector, Face, Mesh
from painwatch.pyramid import Pyramid
from painwatch.region import Region

# Detector confidences. A face on its side or upside down often raises only a hint.
_HINT, _CANDIDATE = 0.07, 0.4
_OWN_HINTS = 0.5  # a hint in a face's own window is its neck or a hand
# Mesh logits. A face seen the right way up scores about 25, the same face upside down up to 13,
# and other things mostly below 0.
_PLAUSIBLE, _CONFIRMED, _SURELY_UPRIGHT = -5.0, 5.0, 16.0
_MAX_TILT = math.radians(20)
_FOLLOWED = 10.0  # the least for a face that was found the right way up a moment ago
_MAX_DRIFT = 0.15  # of the window's side, from one frame to the next
_SETTLED, _SETTLED_FOLLOWING = 0.02, 0.07  # a fit this far from where it looked is not repeated
_CLOSE_VIEW_PX = 128
OTHER_TURNS = (1, 3, 2)  # in quarters, likeliest first
_MAX_CANDIDATES = 8  # per pass; bounds the time spent on a crowd


class FaceFinder:
    def __init__(self, detector_model: bytes, mesh_model: bytes) -> None:
        self._detector = Detector(detector_model)
        self.mesh = Mesh(mesh_model)

    def find(self, picture: Pyramid, region: Region) -> list[Face]:
        """The faces that the mesh confirms and whose centres are in the region.

        One upright pass is enough when it explains all that the detector noticed. Otherwise the
        other quarter turns are searched too: an upright visitor must not be taken for the
        only person while the patient lies on their side.
        """
        whole = _window_around(region, picture)
        upright = self._detector.detect(picture, whole, _HINT)
        faces = self._confirm(picture, upright, [], region)
        for quarters in OTHER_TURNS:
            sure = sum(face.presence >= _SURELY_UPRIGHT for face in faces)
            hinted = any(
                _is_inside(hint.window, region, picture)
                and not _explains(faces, hint.window, _OWN_HINTS)
                for hint in upright
            )
            if sure == 0 or (sure == 1 and hinted):
                turned = self._detector.detect(picture, whole.turned(quarters), _CANDIDATE)
                faces = self._confirm(picture, turned, faces, region)
        return faces or (self._close_up(picture, whole) if region == Region() else [])

    def glimpses(self, picture: Pyramid, region: Region, quarters: int) -> bool:
        """Whether one pass, at this turn, finds a face."""
        window = _window_around(region, picture).turned(quarters)
        candidates = self._detector.detect(picture, window, _CANDIDATE)
        return bool(self._confirm(picture, candidates, [], region))

    def follow(self, picture: Pyramid, face: Face, region: Region) -> Face | None:
        """The same face a moment later, if it has moved little and the mesh is still as sure."""
        moved = self._settle(picture, face.window, _SETTLED_FOLLOWING)
        before, now = face.window, moved.window
        near = before.distance_to(now) < _MAX_DRIFT and abs(now.side / before.side - 1) < _MAX_DRIFT
        upright = _turn(before.angle, now) < _MAX_TILT / 2
        sure = upright and moved.presence >= min(_SURELY_UPRIGHT, max(face.presence - 1, _FOLLOWED))
        return moved if near and sure and _is_inside(now, region, picture) else None

    def _close_up(self, picture: Pyramid, whole: Window) -> list[Face]:
        """The detector misses a face that fills the picture, as in a set of ready-made crops."""
        if whole.side > 1.5 * min(picture.width, picture.height):
            return []
        face = self._settle(picture, replace(whole, side=1.4 * whole.side))
        return [face] if face.presence >= _SURELY_UPRIGHT else []

    def _confirm(
        self, picture: Pyramid, candidates: list[Candidate], faces: list[Face], region: Region
    ) -> list[Face]:
        for candidate in candidates[:_MAX_CANDIDATES]:
            if candidate.confidence >= _CANDIDATE and not _explains(faces, candidate.window):
                faces = _merged(faces, self._fit(picture, candidate))
        return [face for face in faces if _is_inside(face.window, region, picture)]

    def _fit(self, picture: Pyramid, candidate: Candidate) -> Face:
        """A tilted face gets a skewed box, and from that the mesh can settle on a wrong fit that
        looks sure and reads as a grimace. So the detector looks again, turned with the face.
        """
        face = self._settle(picture, candidate.window)
        for _ in range(3):
            if face.presence < _CONFIRMED or _turn(candidate.seen_at, face.window) < _MAX_TILT:
                return face
            around = replace(face.window, side=5 / 3 * face.window.side)
            again = self._detector.detect(picture, around, _CANDIDATE, _CLOSE_VIEW_PX)
            same = [c for c in again if c.window.distance_to(face.window) < SAME_FACE]
            if not same:
                break
            candidate = same[0]
            face = self._settle(picture, candidate.window)
        upright = _turn(candidate.seen_at, face.window) < _MAX_TILT
        return face if upright else replace(face, presence=min(face.presence, _CONFIRMED))

    def _settle(self, picture: Pyramid, window: Window, shift: float = _SETTLED) -> Face:
        """Fit the mesh, and again from its own outline while that is somewhere else."""
        face = self.mesh.fit(picture, window)
        for _ in range(2):
            if face.presence < _PLAUSIBLE or _agree(window, face.window, shift):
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


def _agree(a: Window, b: Window, shift: float) -> bool:
    return a.distance_to(b) < shift and abs(a.side / b.side - 1) < 0.1 and _turn(a.angle, b) < 0.1


def _turn(angle: float, window: Window) -> float:
    return abs(math.remainder(angle - window.angle, math.tau))


def _explains(faces: list[Face], window: Window, reach: float = SAME_FACE) -> bool:
    return any(
        face.presence >= _SURELY_UPRIGHT and face.window.distance_to(window) < reach
        for face in faces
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
