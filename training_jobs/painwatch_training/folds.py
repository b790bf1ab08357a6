"""Assigns rows to folds."""

import numpy as np

from painwatch.arrays import Indices, Mask


def grouped_folds(groups: Indices, pain: Mask, count: int, rng: np.random.Generator) -> Indices:
    """Each row's fold, from 0. A group stays together, and groups with pain are spread evenly."""
    _, group_of = np.unique(groups, return_inverse=True)
    has_pain = np.bincount(group_of, pain) > 0
    order = rng.permutation(len(has_pain))
    order = order[np.argsort(~has_pain[order], kind="stable")]
    fold_of = np.empty(len(order), int)
    fold_of[order] = np.arange(len(order)) % count
    folds: Indices = fold_of[group_of]
    return folds
