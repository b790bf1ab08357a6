"""A person's own expressions for synthetic video: from their photographs, or else drawn."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from painwatch.arrays import Floats
from painwatch.faces.portrait import Portrait
from painwatch_training.features.views import close_eyes
from painwatch_training.synthetic.transfer import Expression

# Action unit -> (vertex on the left, its twin, px inward, px down, reach in px).
_PAIN_UNITS = {
    "brow lowerer": [(107, 336, 5, 8, 11), (105, 334, 2, 6, 12)],
    "cheek raiser": [(145, 374, 0, -3, 5), (118, 347, 0, -5, 12)],
    "lip raiser": [(129, 358, 0, -6, 9), (39, 269, 0, -5, 8)],
}
_OTHER_UNITS = {
    "brow raiser": [(107, 336, 0, -8, 12), (63, 293, 0, -7, 12)],
    "lip corner puller": [(61, 291, -7, -6, 11)],
    "lip corner depressor": [(61, 291, 0, 6, 9)],
}


def drawn_pain(rest: Portrait, rng: Generator) -> Expression:
    """PSPI's action units, in this person's own random mix. No one else's face is borrowed."""
    motion = sum(rng.uniform(0.7, 1.3) * _motion(rest, unit) for unit in _PAIN_UNITS.values())
    if rng.random() < 0.6:
        return replace(_asleep(rest), motion=np.asarray(motion))
    return Expression(rest.landmarks, np.asarray(motion))


def drawn_other(rest: Portrait, rng: Generator) -> Expression:
    """A raised brow, a smile, a turned-down mouth or sleep."""
    units = list(_OTHER_UNITS.values())
    choice = int(rng.integers(len(units) + 1))
    if choice == len(units):
        return _asleep(rest)
    return Expression(rest.landmarks, _motion(rest, units[choice]))


def _asleep(rest: Portrait) -> Expression:
    return Expression.between(rest, replace(rest, rgb=close_eyes(rest)))


def _motion(face: Portrait, unit: list[tuple[int, int, int, int, int]]) -> Floats:
    """(468, 2): how far each vertex of the mesh moves."""
    motion = np.zeros_like(face.landmarks)
    for left, right, inward, down, reach in unit:
        for vertex, across in ((left, inward), (right, -inward)):
            squared = np.square(face.landmarks - face.landmarks[vertex]).sum(axis=1, keepdims=True)
            motion += np.exp(-squared / (2 * reach**2)) * np.array((across, down), np.float32)
    return motion
