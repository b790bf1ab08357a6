"""How much each frame and each feature counts, and where on the face a feature lies."""

import numpy as np

from painwatch.arrays import Floats, Indices
from painwatch_training.features.table import LabelledFrames

# SFCM's weight against the backbone's 1. It says much of who a person is, and so is worth more
# once their resting face is taken away.
_HANDCRAFTED_WEIGHT, _HANDCRAFTED_WEIGHT_AGAINST_REST = 0.45, 0.8
_FULL_WEIGHT_FRAMES = 400


def frame_weights(table: LabelledFrames, frames: Indices, pain_weight: float) -> Floats:
    """A large dataset with no pain in it counts by the root of its size, or it would drown pain."""
    names = [table.samples[frame].groups["dataset"] for frame in frames]
    _, dataset, sizes = np.unique(names, return_inverse=True, return_counts=True)
    has_pain = np.bincount(dataset, table.pain[frames]) > 0
    each = np.where(has_pain, 1, np.sqrt(np.minimum(_FULL_WEIGHT_FRAMES / sizes, 1)))
    return np.where(table.pain[frames], pain_weight, each[dataset])


def feature_weights(features: Floats, handcrafted: int, against_rest: bool) -> Floats:
    """From a sample of (frames, features)."""
    spread = features.std(axis=0, dtype=np.float32)
    weights, deep = np.ones(len(spread), np.float32), slice(handcrafted, None)
    # The backbone's channels differ widely in size, so they are evened out, though not so far as
    # to blow up the dead ones.
    weights[deep] = 1 / (spread[deep] + 0.3 * spread[deep].mean() + 1e-6)
    share = _HANDCRAFTED_WEIGHT_AGAINST_REST if against_rest else _HANDCRAFTED_WEIGHT
    for block, total in ((slice(handcrafted), share), (deep, 1.0)):
        weights[block] *= total / (np.linalg.norm(spread[block] * weights[block]) + 1e-9)
    return weights


def cell_matrix(weights: Floats, handcrafted: int, codes: int, map_cells: int) -> Floats:
    """(features, cells): SFCM's cells and then the backbone's, with each feature's squared weight.

    SFCM runs (cell, code) and the backbone (channel, cell).
    """
    of_sfcm = np.arange(handcrafted) // codes
    of_backbone = of_sfcm[-1] + 1 + np.arange(len(weights) - handcrafted) % map_cells
    cell_of = np.concatenate([of_sfcm, of_backbone])
    cells = np.zeros((len(weights), cell_of.max() + 1), np.float32)
    cells[np.arange(len(weights)), cell_of] = weights**2
    return cells
