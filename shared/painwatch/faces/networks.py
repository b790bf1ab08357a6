"""Google's full-range face detector and 468-point face mesh, on LiteRT."""

import math
import struct
from dataclasses import dataclass
from functools import cache, cached_property, partial

import cv2
import numpy as np

from painwatch.arrays import Floats, Pixels
from painwatch.faces.geometry import Window, rotation, transform
from painwatch.litert import Network
from painwatch.pyramid import Pyramid

_INPUT_PX = 192
_STRIDE_PX = 4  # the detector has one anchor in each cell
_COARSEST_STRIDE_PX = 32
_MARGIN = 1.5  # the mesh expects a window this many times the face's box
_MAX_GAIN = 8.0
SAME_FACE = 0.3  # windows closer than this show one face

# Mesh vertices. Left and right are the picture's.
LEFT_EYE_OUTER, RIGHT_EYE_OUTER = 33, 263
LEFT_CHEEK, RIGHT_CHEEK, FOREHEAD, CHIN = 234, 454, 10, 152


@dataclass(frozen=True)
class Candidate:
    window: Window
    confidence: float
    seen_at: float  # the angle of the view that it was found in


@dataclass(frozen=True, eq=False)
class Face:
    landmarks: Floats  # (468, 3): x and y in picture px, and depth on the same scale
    presence: float  # the mesh's logit that this is a face

    @cached_property
    def window(self) -> Window:
        """Where the mesh would best look at this face."""
        points = self.landmarks[:, :2]
        dx, dy = points[RIGHT_EYE_OUTER] - points[LEFT_EYE_OUTER]
        angle = math.atan2(dy, dx)
        turn = rotation(angle)
        upright = turn.T @ points.T  # (2, 468)
        low, high = upright.min(axis=1), upright.max(axis=1)
        x, y = turn @ ((low + high) / 2)
        return Window(x, y, _MARGIN * float((high - low).max()), angle)


def _brightened(view: Pixels, metered: Pixels, black: float = 0.0) -> Floats:
    """Values from `black` to 1. Both networks lose faces in dim light, so that is amplified."""
    highlight = float(np.sort(metered[::4, ::4, 1], axis=None, kind="stable")[-20])
    gain = min(max(160 / max(highlight, 1), 1), _MAX_GAIN)
    amplified = cv2.convertScaleAbs(view, alpha=gain) if gain > 1 else view
    return cv2.addWeighted(amplified, (1 - black) / 255, amplified, 0, black, dtype=cv2.CV_32F)


class Detector:
    """Its time goes by the size of its view, so it has a network for each size that is used."""

    def __init__(self, model: bytes) -> None:
        self._network = cache(partial(_resized_detector, model))

    def detect(
        self, picture: Pyramid, window: Window, min_confidence: float, side_px: int = _INPUT_PX
    ) -> list[Candidate]:
        """Places that may hold a face that is upright in the window, likeliest first."""
        to_picture, width, height = _trimmed_view(picture, window, side_px)
        view = picture.sample(to_picture, width, height, cv2.BORDER_CONSTANT)
        # (anchors, 16) and (anchors, 1)
        boxes, logits = self._network(width, height).run(_brightened(view, view, black=-1))
        anchors = np.flatnonzero(logits > math.log(min_confidence / (1 - min_confidence)))
        if not anchors.size:
            return []
        confidences = 1 / (1 + np.exp(-logits[anchors, 0]))
        cells = np.column_stack(np.divmod(anchors, width // _STRIDE_PX)[::-1])
        centres = transform(boxes[anchors, :2] + (cells + 0.5) * _STRIDE_PX - 0.5, to_picture)
        sides = boxes[anchors, 2:4].max(axis=1) * (_MARGIN * window.side / side_px)
        eye_lines = boxes[anchors, 6:8] - boxes[anchors, 4:6]

        # Neighbouring anchors see the same face; their weighted mean is steadier than the best.
        candidates = []
        left = np.flatnonzero(sides > 1)
        while left.size:
            best = left[confidences[left].argmax()]
            near = np.hypot(*(centres[left] - centres[best]).T) < SAME_FACE * sides[best]
            group, left = left[near], left[~near]
            weights = confidences[group] ** 4 / (confidences[group] ** 4).sum()
            (x, y), (dx, dy) = weights @ centres[group], weights @ eye_lines[group]
            found = Window(x, y, weights @ sides[group], window.angle + math.atan2(dy, dx))
            candidates.append(Candidate(found, float(confidences[best]), window.angle))
        return candidates


def _trimmed_view(picture: Pyramid, window: Window, side_px: int) -> tuple[Floats, int, int]:
    """The window's map to the picture, width and height, less the bands that lie outside it."""
    right, bottom = picture.width - 1, picture.height - 1
    corners = np.array([(0, 0), (right, 0), (0, bottom), (right, bottom)]) - (window.x, window.y)
    needed = 2 * np.abs(corners @ rotation(window.angle)).max(axis=0) * side_px / window.side
    width, height = (
        min((int(px) // _COARSEST_STRIDE_PX + 1) * _COARSEST_STRIDE_PX, side_px) for px in needed
    )
    to_picture = window.to_picture(side_px)
    to_picture[:, 2] += to_picture[:, :2] @ ((side_px - width) / 2, (side_px - height) / 2)
    return to_picture, width, height


def _resized_detector(model: bytes, width: int, height: int) -> Network:
    """It is all convolutions but for three upsamplings, whose sizes are constants in the file."""
    resized = bytearray(model)
    for stride in (16, 8, 4):
        side = _INPUT_PX // stride
        at = model.index(struct.pack("<3i", 8, side, side))  # a buffer's length, then its data
        struct.pack_into("<3i", resized, at, 8, height // stride, width // stride)
    return Network(bytes(resized), (height, width, 3))


class Mesh(Network):
    def fit(self, picture: Pyramid, window: Window) -> Face:
        to_picture = window.to_picture(_INPUT_PX)
        view = picture.sample(to_picture, _INPUT_PX, _INPUT_PX)
        points, presence = self.run(_brightened(view, view[48:144, 48:144]))
        points = points.reshape(-1, 3)
        depth = points[:, 2] * (window.side / _INPUT_PX)
        flat = transform(points[:, :2] - 0.5, to_picture)
        return Face(np.column_stack([flat, depth]), presence.item())
