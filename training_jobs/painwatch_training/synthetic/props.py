"""Drawings of what lies on a patient's face. None is a photograph, and each comes out differently.

A cover may hide the mouth or the eyes, or miss them. A face with an accessory is always scored.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from painwatch.arrays import Floats, Pixels
from painwatch.faces.networks import CHIN, FOREHEAD, LEFT_CHEEK, RIGHT_CHEEK
from painwatch_training.synthetic.canvas import Canvas

Prop: TypeAlias = Callable[[Canvas], None]

# Mesh vertices. Left and right are the picture's.
_JAW = [93, 132, 58, 172, 136, 150, 149, 176, 148, 152, 377, 400, 378, 379, 365, 397, 288, 361, 323]
_LIPS = [61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91]
_EYES = ([33, 160, 158, 133, 153, 144], [362, 385, 387, 263, 373, 380])
_BRIDGE, _NOSE_TIP, _UNDER_NOSE, _MOUTH = 168, 4, 2, 13


def drawn(rgb: Pixels, landmarks: Floats, props: Sequence[Prop], rng: Generator) -> Canvas:
    """The picture with one of these props on its face."""
    canvas = Canvas(rgb, landmarks, rng)
    props[int(rng.integers(len(props)))](canvas)
    return canvas


def hidden_share(canvas: Canvas) -> float:
    """Of the mouth or of the two eyes, whichever is more hidden."""
    mouth = canvas.stroke(canvas.mesh[_LIPS], 0.05)
    eyes = sum(canvas.stroke(canvas.mesh[eye], 0.05) for eye in _EYES)
    return max(float((canvas.hidden * part).sum() / (np.sum(part) + 1)) for part in (mouth, eyes))


def mask(canvas: Canvas, pulled_down: bool = False) -> None:
    """Of paper, cloth or cloudy plastic, from the nose or from under it to the chin."""
    rng = canvas.rng
    if pulled_down:
        top, jaw = [canvas.at(17, 0, rng.uniform(0.03, 0.1))], canvas.mesh[_JAW[4:-4]]
    else:
        peak = int(rng.choice([6, 197, 195, 5, _NOSE_TIP, _UNDER_NOSE]))
        sag, skipped = rng.uniform(0, 0.12), int(rng.integers(4))
        top = [canvas.at(peak, 0.25, sag), canvas.at(peak), canvas.at(peak, -0.25, sag)]
        jaw = canvas.mesh[_JAW[skipped : len(_JAW) - skipped]]
    middle = canvas.at(_MOUTH)
    outline = middle + (np.vstack([jaw, top]) - middle) * rng.uniform(
        0.75 + 0.25 * pulled_down, 1.1
    )
    colour = _cloth_colour(canvas)
    if rng.random() < 0.6:
        for end, ear in ((outline[0], LEFT_CHEEK), (outline[len(jaw) - 1], RIGHT_CHEEK)):
            canvas.paint(canvas.stroke([end, canvas.at(ear, 0, -0.1)], 0.015), colour)
    shape = canvas.polygon(outline)
    opacity = rng.uniform(0.75, 1) if rng.random() < 0.15 else 1
    canvas.paint(shape, colour, _cloth(canvas), opacity, _roundness(canvas))
    for pleat in range(rng.integers(5) * (rng.random() < 0.6)):
        down = -0.14 + 0.09 * pleat + rng.normal(0, 0.02)
        ends = [
            canvas.at(_MOUTH, side, down) for side in rng.uniform(0.25, 0.6) * np.array([-1, 1])
        ]
        line = shape * canvas.stroke(ends, rng.uniform(0.005, 0.025))
        canvas.paint(line, colour * rng.uniform(0.5, 1.2))


def lowered_mask(canvas: Canvas) -> None:
    mask(canvas, pulled_down=True)


def sheet(canvas: Canvas) -> None:
    """Drawn up from below, or a cloth or a cap that comes down from above."""
    rng, across = canvas.rng, np.linspace(-1.2, 1.2, 13)
    vertex, low, high, onward = (
        (_MOUTH, -0.35, 0.25, 2) if rng.random() < 0.65 else (_BRIDGE, -0.3, 0.25, -2)
    )
    edge = rng.uniform(low, high) + rng.normal(0, 0.12) * across
    edge += rng.uniform(0, 0.03) * rng.standard_normal(len(across))
    outline = [canvas.at(vertex, x, y) for x, y in zip(across, edge, strict=True)]
    outline += [canvas.at(vertex, 1.2, onward), canvas.at(vertex, -1.2, onward)]
    colour, texture = _cloth_colour(canvas), _cloth(canvas)
    canvas.paint(canvas.polygon(outline), colour, texture, roundness=_roundness(canvas))


def eye_cover(canvas: Canvas) -> None:
    """A sleeping mask, a bandage or two pads."""
    rng, colour = canvas.rng, _cloth_colour(canvas)
    reach, height, down = rng.uniform(0.2, 0.55), rng.uniform(0.16, 0.4), rng.normal(0, 0.03)
    ends = [canvas.at(_BRIDGE, -reach, down), canvas.at(_BRIDGE, reach, down)]
    shape = canvas.stroke(ends, height)
    if (style := rng.random()) < 0.3:
        shape = canvas.polygon(
            [
                end + y * height / 2 * canvas.down
                for end, y in zip(np.repeat(ends, 2, 0), (-1, 1, 1, -1), strict=True)
            ]
        )
    elif style < 0.45:
        shape = np.maximum(*(canvas.stroke(canvas.mesh[eye], 0.14) for eye in _EYES))
        colour = np.full(3, rng.uniform(150, 250))
    canvas.paint(shape, colour, _cloth(canvas), roundness=_roundness(canvas))


def hand(canvas: Canvas) -> None:
    """In the face's own colour, from below or from a side, on the mouth, the eyes or elsewhere."""
    rng = canvas.rng
    vertex = int(rng.choice([_MOUTH, _MOUTH, _MOUTH, _BRIDGE, _BRIDGE, CHIN, FOREHEAD, 205, 425]))
    angle = rng.uniform(-2, 2) if vertex != _BRIDGE else rng.choice([-1, 1]) * rng.normal(1.5, 0.25)
    along = np.sin(angle) * canvas.right - np.cos(angle) * canvas.down  # wrist to fingertips
    beside = along[::-1] * (-1, 1)
    tips = canvas.at(vertex, *rng.normal(0, 0.05, 2)) + rng.uniform(0.15, 0.55) * along
    finger, length = rng.uniform(0.09, 0.14), rng.uniform(0.35, 0.65)
    colour = canvas.skin_colour() * rng.uniform(0.75, 1.25)
    roundness, spread = _roundness(canvas), rng.uniform(0.85, 1.25)
    texture = rng.uniform(0, 0.07) * (canvas.folds(6, 6) + canvas.folds(30, 30) / 2)
    knuckles = tips - length * along
    palm = canvas.stroke([knuckles - finger * along, knuckles - 1.5 * along], 4.2 * finger)
    canvas.paint(palm, colour, texture, roundness=roundness)
    for place in rng.permutation([-1.5, -0.5, 0.5, 1.5]):
        root = knuckles + place * finger * beside
        tip = tips + place * finger * spread * beside - abs(place) * rng.uniform(0, 0.1) * along
        joint = (root + tip) / 2 + rng.normal(0, 0.02) * beside
        shape = canvas.stroke([root, joint, tip], finger)
        canvas.paint(shape, colour * rng.uniform(0.93, 1.07), texture, roundness=roundness)


def blot(canvas: Canvas) -> None:
    """Anything else, of any shape: a tissue, a cup, a toy."""
    rng, count = canvas.rng, int(canvas.rng.integers(4, 24))
    middle = canvas.at(
        int(rng.choice([_MOUTH, _MOUTH, _BRIDGE, CHIN, 205, 425])), *rng.normal(0, 0.07, 2)
    )
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False) + rng.uniform(0, np.pi)
    radii = rng.uniform((0.15, 0.1), (0.55, 0.35)) * (
        1 + rng.uniform(0, 0.15) * rng.standard_normal((count, 1))
    )
    outline = middle + (np.column_stack([np.cos(angles), np.sin(angles)]) * radii) @ [
        canvas.right,
        canvas.down,
    ]
    colour = canvas.skin_colour() if rng.random() < 0.4 else _cloth_colour(canvas)
    canvas.paint(canvas.polygon(outline), colour, _cloth(canvas), roundness=_roundness(canvas))


def cannula(canvas: Canvas) -> None:
    rng = canvas.rng
    under = [canvas.at(_UNDER_NOSE, side, rng.uniform(0.01, 0.04)) for side in (-0.1, 0.1)]
    cheeks = [
        canvas.at(vertex, 0, rng.normal(0, 0.03)) for vertex in (LEFT_CHEEK, 205, 425, RIGHT_CHEEK)
    ]
    _tube(canvas, [*cheeks[:2], *under, *cheeks[2:]], rng.uniform(0.015, 0.04))
    for side in (-0.04, 0.04):
        _tube(canvas, [canvas.at(_UNDER_NOSE, side, down) for down in (0.02, -0.03)], 0.025)


def taped_tube(canvas: Canvas) -> None:
    """A breathing tube in the mouth, or a feeding tube in the nose."""
    rng, side = canvas.rng, canvas.rng.choice([-1, 1])
    if rng.random() < 0.7:
        start, thickness = canvas.at(_MOUTH, side * rng.uniform(0, 0.16)), rng.uniform(0.05, 0.11)
        reach, down = rng.uniform(0.15, 0.5), rng.uniform(-0.08, -0.02)
        tape = [
            canvas.at(_MOUTH, x * reach, down - abs(x) * rng.uniform(0, 0.08)) for x in (-1, 0, 1)
        ]
        tape = tape if rng.random() < 0.6 else [start, start + side * reach * canvas.right]
    else:
        start, thickness = canvas.at(_UNDER_NOSE, side * 0.05, -0.02), rng.uniform(0.02, 0.04)
        tape = [canvas.at(_NOSE_TIP, side * 0.3 * (rng.random() < 0.5), y) for y in (-0.08, 0.02)]
    angle = side * rng.uniform(0, 1.7)
    end = start + np.sin(angle) * canvas.right + np.cos(angle) * canvas.down
    _tube(canvas, [start, (start + end) / 2 + rng.normal(0, 0.08) * canvas.down, end], thickness)
    colour = rng.uniform(180, 250) * np.array([1, 0.98, 0.92])
    canvas.paint(canvas.stroke(tape, rng.uniform(0.04, 0.1)), colour, roundness=0.05)


def glasses(canvas: Canvas) -> None:
    rng = canvas.rng
    angles, squareness = np.linspace(0, 2 * np.pi, 24), rng.uniform(0.4, 1)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = np.sign(ring) * np.abs(ring) ** squareness * rng.uniform((0.15, 0.08), (0.2, 0.16))
    colour, thickness = np.full(3, 200 * rng.random() ** 3), rng.uniform(0.008, 0.035)
    tint, opacity = np.full(3, rng.uniform(0, 255)), rng.uniform(0, 0.3)
    left, right = (
        canvas.mesh[eye].mean(axis=0) + ring @ [canvas.right, canvas.down] for eye in _EYES
    )
    for lens in (left, right):
        canvas.paint(canvas.polygon(lens), tint, opacity=opacity)
    for line in (
        left,
        right,
        [left[0], right[12]],
        [left[12], canvas.at(127)],
        [right[0], canvas.at(356)],
    ):
        canvas.paint(canvas.stroke(line, thickness), colour)


def beard(canvas: Canvas) -> None:
    rng = canvas.rng
    jaw = canvas.mesh[_JAW[1:-1]] + rng.uniform(0, 0.15) * canvas.down
    shape = canvas.polygon(
        [*jaw, canvas.at(425, 0, 0.05), canvas.at(_UNDER_NOSE), canvas.at(205, 0, 0.05)]
    )
    shape = canvas.blurred(shape, 0.05) * (
        1 - canvas.blurred(canvas.polygon(canvas.mesh[_LIPS]), 0.015)
    )
    hair = rng.uniform(0.1, 0.3) * canvas.folds(120, 30)
    canvas.paint(shape, np.full(3, rng.uniform(15, 220)), hair, opacity=rng.uniform(0.6, 1))


def _tube(canvas: Canvas, points: list[Floats], thickness: float) -> None:
    colour = canvas.rng.uniform(170, 250) * np.array([0.9, 1, 1])
    canvas.paint(canvas.stroke(points, thickness), colour, 0, canvas.rng.uniform(0.6, 1), 0.1)


def _cloth_colour(canvas: Canvas) -> Floats:
    return canvas.rng.uniform(10, 250) * canvas.rng.uniform(0.7, 1.1, 3)


def _cloth(canvas: Canvas) -> Floats:
    """Plain, folded or patterned."""
    rng = canvas.rng
    folds, pattern = canvas.folds(*rng.integers(2, 24, 2)), canvas.folds(*rng.integers(8, 60, 2))
    strengths = rng.uniform(0, (0.2, 0.25)) * (rng.random(2) < (0.7, 0.3))
    return np.asarray(strengths[0] * folds + strengths[1] * np.tanh(3 * pattern), np.float32)


def _roundness(canvas: Canvas) -> float:
    return max(canvas.rng.uniform(-0.1, 0.45), 0)


COVERS = (mask, sheet, eye_cover, hand, blot)
ACCESSORIES = (cannula, taped_tube, glasses, beard, lowered_mask)
