"""Metrics from per-subject sums, so that pooling, averaging and resampling are one computation.

A metric that the data leaves undefined is NaN here, and null in JSON.

A frame that was not scored counts as missed if it shows pain. Otherwise it counts only against
`scored`, since an unseen face is never a right answer of "no pain". Errors, AUC and calibration
need a value, and are of the scored frames.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from painwatch.arrays import Floats, Indices, Mask

Metrics: TypeAlias = dict[str, float]
_BOOTSTRAPS = 1000
_CALIBRATION_BINS = 10
_TINY_VARIANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Outcomes:
    subject: Indices  # numbered from 0, with none skipped
    label: Floats
    value: Floats  # a probability, a level or an intensity
    decision: Indices  # the predicted class
    scored: Mask  # where it is not, the value and the decision are 0
    classes: int  # 2 for pain or none, 4 for levels, 0 for intensities

    @cached_property
    def subjects(self) -> int:
        return int(self.subject.max()) + 1

    def take(self, rows: Indices) -> "Outcomes":
        subject = np.unique(self.subject[rows], return_inverse=True)[1]
        return replace(
            self,
            subject=subject,
            label=self.label[rows],
            value=self.value[rows],
            decision=self.decision[rows],
            scored=self.scored[rows],
        )

    def always_zero(self) -> "Outcomes":
        zeros = np.zeros_like(self.decision)
        return replace(self, value=zeros.astype(float), decision=zeros)

    def pooled(self, counts: Floats | None = None) -> Metrics:
        """Over all frames, with each subject counted this many times."""
        counts = np.ones(self.subjects) if counts is None else counts
        with np.errstate(divide="ignore", invalid="ignore"):
            metrics = _errors(sums := counts @ self._moments)
            metrics["scored"] = sums[0] / (counts @ np.bincount(self.subject))
            if self.classes:
                metrics |= _decisions(np.tensordot(counts, self._confusions, 1))
            if self.classes == 2:
                metrics["auc"] = _area(*self.roc(counts))
                metrics["flagged"] = counts @ self._confusions[:, :, 1].sum(axis=1) / sums[0]
        return {name: float(value) for name, value in metrics.items()}

    def subject_mean(self) -> Metrics:
        """Each metric's mean over the subjects for whom it is defined."""
        order = np.argsort(self.subject, kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(self.subject))[:-1])
        each = [self.take(rows).pooled() for rows in groups]
        means = {}
        for name in each[0]:
            defined = [metrics[name] for metrics in each if not np.isnan(metrics[name])]
            means[name] = float(np.mean(defined)) if defined else np.nan
        return means | {"subjects_left_out_of_pcc": sum(bool(np.isnan(m["pcc"])) for m in each)}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% percentile intervals of the pooled metrics, by resampling whole subjects."""
        if self.subjects < 2:
            return {}
        rng, evenly = np.random.default_rng(0), np.full(self.subjects, 1 / self.subjects)
        draws = [self.pooled(rng.multinomial(self.subjects, evenly)) for _ in range(_BOOTSTRAPS)]
        intervals = {}
        for name in draws[0]:
            if defined := [draw[name] for draw in draws if not np.isnan(draw[name])]:
                low, high = np.percentile(defined, [2.5, 97.5])
                intervals[name] = (float(low), float(high))
        return intervals

    def confusion(self) -> Indices:
        """Rows are true classes, columns predicted ones."""
        total: Indices = self._confusions.sum(axis=0)
        return total

    def per_class(self) -> list[Metrics]:
        with np.errstate(divide="ignore", invalid="ignore"):
            return [_one_against_rest(self.confusion(), c) for c in range(self.classes)]

    def roc(self, counts: Floats | None = None) -> tuple[Floats, Floats]:
        """False and true positive rates, from the strictest threshold down."""
        weights = self.scored * (1.0 if counts is None else counts[self.subject])
        false, true = (
            np.append(0, np.bincount(self._rank, weights * side).cumsum())
            for side in (1 - self.label, self.label)
        )
        return false / false[-1], true / true[-1]

    def calibration(self) -> list[Metrics]:
        bins = np.minimum((self.value * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
        bins[~self.scored] = -1
        return [
            {
                "predicted": float(self.value[bins == index].mean()),
                "observed": float(self.label[bins == index].mean()),
                "frames": int((bins == index).sum()),
            }
            for index in np.unique(bins[self.scored])
        ]

    @cached_property
    def _rank(self) -> Indices:
        return np.unique(-self.value, return_inverse=True)[1]  # ties share one

    @cached_property
    def _moments(self) -> Floats:
        """(subjects, 8). Shifted to the first row, so that a constant has no variance at all."""
        error = self.value - self.label
        first = self.scored.argmax()
        x, y = self.label - self.label[first], self.value - self.value[first]
        terms = (np.ones(len(x)), abs(error), error**2, x, y, x * x, y * y, x * y)
        return np.column_stack([np.bincount(self.subject, term * self.scored) for term in terms])

    @cached_property
    def _confusions(self) -> Indices:
        shape = (self.subjects, self.classes, self.classes)
        cells = np.ravel_multi_index((self.subject, self.label.astype(int), self.decision), shape)
        counted = cells[self.scored | (self.label > 0)]
        return np.bincount(counted, minlength=int(np.prod(shape))).reshape(shape)


def _errors(sums: Floats) -> Metrics:
    mae, mse, x, y, xx, yy, xy = sums[1:] / sums[0]
    label_variance, value_variance, covariance = xx - x * x, yy - y * y, xy - x * y
    if label_variance < _TINY_VARIANCE:
        pcc = icc = np.nan
    elif value_variance < _TINY_VARIANCE:
        pcc = icc = 0.0  # a flat answer to changing labels is a failure, not a case to leave out
    else:
        pcc = covariance / np.sqrt(label_variance * value_variance)
        icc = 2 * covariance / (label_variance + value_variance)  # ICC(3,1) for two raters
    return {"mae": mae, "mse": mse, "pcc": pcc, "icc": icc}


def _decisions(confusion: Floats) -> Metrics:
    """Of the pain class where there are two, else the mean over the classes that occur."""
    classes = [1] if len(confusion) == 2 else np.flatnonzero(confusion.sum(axis=1)).tolist() or [0]
    each = [_one_against_rest(confusion, index) for index in classes]
    means = {name: float(np.mean([metrics[name] for metrics in each])) for name in each[0]}
    return means | {"accuracy": np.trace(confusion) / confusion.sum()}


def _one_against_rest(confusion: Floats, index: int) -> Metrics:
    hits, total = confusion[index, index], confusion.sum()
    actual, predicted = confusion[index].sum(), confusion[:, index].sum()
    rejections = total - actual - predicted + hits
    sensitivity, specificity = hits / actual, rejections / (total - actual)
    return {
        "accuracy": float((hits + rejections) / total),
        "sensitivity": float(sensitivity),
        "specificity": float(specificity),
        "precision": float(hits / predicted),
        "f_measure": float(2 * hits / (actual + predicted)),
        "g_mean": float(np.sqrt(sensitivity * specificity)),
    }


def _area(false_rates: Floats, true_rates: Floats) -> float:
    return float(np.trapezoid(true_rates, false_rates))
