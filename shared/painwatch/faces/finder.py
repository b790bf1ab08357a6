"""Finds every face in a picture, whichever way up it lies.

The detector looks over the whole picture once, and then closely, at all four quarter turns,
wherever it had a hint. The mesh has the last word.
"""

import threading
from dataclasses import replace
from functools import cached_property

from painwatch.faces.fitter import CANDIDATE, CLEAR, CONFIRMED, SURELY_UPRIGHT, WELL_SEEN_PX, Fitter
from painwatch.faces.geometry import Window
from painwatch.faces.networks import SAME_FACE, Candidate, Detector, Face, Mesh
from painwatch.pyramid import Pyramid
from painwatch.region import Region

# Detector confidences. A small face on its side or upside down often raises only a hint.
_HINT, _LARGE_HINT = 0.07, 0.1
_MAX_HINTS = 3  # the strongest; a cluttered room raises more
_OWN_HINTS = 0.5  # a hint this many sides from a face is its neck or a hand
_OTHER_TURNS = (1, 3, 2)  # in quarters, likeliest first


class FaceFinder:
    def __init__(self, detector_model: bytes, mesh_model: bytes) -> None:
        self._detector = Detector(detector_model)
        self.mesh = Mesh(mesh_model)
        self._fitter = Fitter(self._detector, self.mesh)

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
            goes_on = _may_hide_more(picture, hints, faces, region) if faces else thorough
            if len(faces) > 1 or not goes_on:
                break
            turned = self._detector.detect(picture, whole.turned(quarters), CANDIDATE)
            faces = self._confirm(picture, turned, faces, region)
        return faces or (self._close_up(picture, whole) if region == Region() else [])

    def follow(self, picture: Pyramid, face: Face, region: Region) -> Face | None:
        moved = self._fitter.follow(picture, face)
        return moved if moved and _is_inside(moved.window, region, picture) else None

    def _close_up(self, picture: Pyramid, whole: Window) -> list[Face]:
        """The detector misses a face that fills the picture, as in a set of ready-made crops."""
        if whole.side > 1.5 * min(picture.width, picture.height):
            return []
        face = self._fitter.guess(picture, replace(whole, side=1.4 * whole.side))
        return [face] if face else []

    def _confirm(
        self, picture: Pyramid, candidates: list[Candidate], faces: list[Face], region: Region
    ) -> list[Face]:
        hints_left = _MAX_HINTS
        for candidate in candidates:
            if candidate.confidence < CANDIDATE:
                if len(faces) > 1 or not hints_left:
                    break
                if not _is_open(candidate, faces, region, picture):
                    continue
                hints_left -= 1
            elif _explains(faces, candidate.window, SAME_FACE):
                continue
            face = self._fitter.examine(picture, candidate)
            if face and _is_inside(face.window, region, picture):
                faces = _merged(faces, face)
        return faces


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
    large = (h for h in hints if h.seen_px > WELL_SEEN_PX and h.confidence >= _LARGE_HINT)
    return any(_is_open(hint, faces, region, picture) for hint in large) or picture.is_grey


def _explains(faces: list[Face], window: Window, reach: float) -> bool:
    return any(face.presence >= CLEAR and face.window.distance_to(window) < reach for face in faces)


def _are_one(a: Face, b: Face) -> bool:
    # A fit that is the wrong way up lands on the neck or the hair, well off the face's centre.
    reach = SAME_FACE if min(a.presence, b.presence) >= SURELY_UPRIGHT else 1.6 * SAME_FACE
    return a.window.distance_to(b.window) < reach


def _merged(faces: list[Face], new: Face) -> list[Face]:
    """Add a confirmed face. Of two fits to one face, the surer stays."""
    same = [face for face in faces if _are_one(face, new)]
    if new.presence < CONFIRMED or any(face.presence >= new.presence for face in same):
        return faces
    return [face for face in faces if face not in same] + [new]
