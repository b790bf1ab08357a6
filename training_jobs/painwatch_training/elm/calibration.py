"""Turns held-out margins into probabilities, and chooses the threshold on them."""

import numpy as np

from painwatch.arrays import Floats, Mask
from painwatch.model.elm import sigmoid

_RESOLUTION = 1e-4  # of a reported probability


def platt(margins: Floats, pain: Mask) -> tuple[float, float]:
    """Slope and intercept of the logistic fit, with Platt's (1999) softened targets."""
    positives, negatives = pain.sum(), (~pain).sum()
    targets = np.where(pain, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    design = np.column_stack([margins, np.ones(len(margins))])
    fit = np.zeros(2)
    for _ in range(25):  # Newton's method
        p = sigmoid(design @ fit)
        curvature = (design.T * (p * (1 - p))) @ design + 1e-6 * np.eye(2)
        fit += np.linalg.solve(curvature, design.T @ (targets - p))
    if fit[0] <= 0:  # no better than chance on held-out rows: say so, rather than invert it
        return 1e-3, float(np.log(targets.mean() / (1 - targets.mean())))
    return float(fit[0]), float(fit[1])


def quiet_threshold(probabilities: Floats, pain: Mask, false_positive_rate: float) -> float:
    """The lowest that flags at most this share of no-pain rows.

    Never below the share of pain itself, where a face is no evidence for pain.
    """
    limit = np.quantile(probabilities[~pain], 1 - false_positive_rate, method="higher")
    return usable_threshold(max(limit + _RESOLUTION, pain.mean()))


def usable_threshold(probability: float) -> float:
    return round(float(np.clip(probability, _RESOLUTION, 1 - _RESOLUTION)), 4)
