"""Paints shaded, textured shapes over a face, and keeps track of what they hide."""

import cv2
import numpy as np
from numpy.random import Generator

from painwatch.arrays import Floats, Pixels
from painwatch.faces.networks import LEFT_CHEEK, LEFT_EYE_OUTER, RIGHT_CHEEK, RIGHT_EYE_OUTER


class Canvas:
    """Lengths are in face widths, so that a drawing fits a face of any size and tilt."""

    def __init__(self, rgb: Pixels, landmarks: Floats, rng: Generator) -> None:
        self.rng, self.mesh = rng, landmarks[:, :2]
        self.width_px = float(np.linalg.norm(self.mesh[RIGHT_CHEEK] - self.mesh[LEFT_CHEEK]))
        eye_line = self.mesh[RIGHT_EYE_OUTER] - self.mesh[LEFT_EYE_OUTER]
        self.right = eye_line / np.linalg.norm(eye_line) * self.width_px
        self.down = self.right[::-1] * (-1, 1)
        self.hidden: Floats = np.zeros(rgb.shape[:2], np.float32)  # from 0 to 1
        self._rgb = rgb.astype(np.float32)

    @property
    def pixels(self) -> Pixels:
        pixels: Pixels = self._rgb.clip(0, 255).astype(np.uint8)
        return pixels

    def at(self, vertex: int, right: float = 0, down: float = 0) -> Floats:
        point: Floats = self.mesh[vertex] + right * self.right + down * self.down
        return point

    def skin_colour(self) -> Floats:
        x, y = self.mesh[[50, 280, 151, 195]].clip(0, np.subtract(self.hidden.shape[::-1], 1)).T
        return np.asarray(self._rgb[y.astype(int), x.astype(int)].mean(axis=0))

    def polygon(self, points: Floats | list[Floats]) -> Floats:
        return cv2.fillPoly(np.zeros_like(self.hidden), [np.array(points, np.int32)], (1,))

    def stroke(self, points: Floats | list[Floats], thickness: float) -> Floats:
        line, px = np.array(points, np.int32), max(round(thickness * self.width_px), 1)
        return cv2.polylines(np.zeros_like(self.hidden), [line], False, (1,), px)

    def blurred(self, values: Floats, reach: float) -> Floats:
        box = (round(reach * self.width_px) | 1,) * 2
        return cv2.blur(cv2.blur(values, box), box)

    def folds(self, across: int, down: int) -> Floats:
        """Smooth noise about 0, with about this many ups and downs over the picture, aslant."""
        height, width = self.hidden.shape
        noise: Floats = self.rng.standard_normal((down, across), np.float32)
        noise = cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), self.rng.normal(0, 20), 1)
        return cv2.warpAffine(noise, turn, (width, height), borderMode=cv2.BORDER_REFLECT)

    def paint(
        self,
        shape: Floats,
        colour: Floats,
        texture: Floats | float = 0.0,
        opacity: float = 1.0,
        roundness: float = 0.0,
    ) -> None:
        """`texture` brightens or darkens it by a share. A round shape darkens towards its edge,
        and casts a shadow."""
        near = self.blurred(shape, 0.05)
        light = 1 + texture - 2 * roundness * (1 - near)
        share = opacity * cv2.blur(shape, (2, 2))
        kept = (1 - share) * (1 - roundness * near)
        self._rgb *= kept[..., np.newaxis]
        self._rgb += (share * light)[..., np.newaxis] * colour.astype(np.float32)
        self.hidden = np.maximum(self.hidden, shape)
