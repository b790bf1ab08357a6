"""All that `evaluate` and `report` say about a table of predictions, as plain JSON values."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from painwatch.errors import DatasetError
from painwatch.model.elm import LEVELS
from painwatch_training.reports.metrics import Outcomes
from painwatch_training.reports.predictions import Guess, Prediction, PredictionTable

Summary: TypeAlias = dict[str, Any]

# Key -> name, of the metrics that tables show.
CLASS_METRICS = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f_measure": "F-measure",
    "g_mean": "G-mean",
}
_ERROR_METRICS = {"mae": "MAE", "mse": "MSE", "pcc": "PCC", "icc": "ICC"}
METRICS = {
    "pain": {"auc": "AUC", **CLASS_METRICS, "mse": "Brier score"},
    "level": CLASS_METRICS | _ERROR_METRICS,
    "intensity": _ERROR_METRICS,
}
GROUP_METRICS = {
    "pain": {"flagged": "Flagged", "auc": "AUC", "sensitivity": "Sensitivity",
             "specificity": "Specificity"},
    "level": {"accuracy": "Accuracy", **_ERROR_METRICS},
    "intensity": _ERROR_METRICS,
}  # fmt: skip

_CLASSES = {"pain": 2, "level": LEVELS, "intensity": 0}
_MAX_GROUPS = 20  # a column with more values is broken down only on request


def summarise(table: PredictionTable, by: Sequence[str] | None = None) -> Summary:
    """Results without a baseline are at the top; `with_baseline` has the same shape."""
    columns = _breakdown_columns(table, by)
    summary: Summary = {"task": table.task, "protocol": table.protocol}
    for name, pairs in heads_of(table).items():
        results = _results(pairs, table.task, columns)
        summary |= results if name == "plain" else {name: results}
    cleaned: Summary = _json_ready(summary)
    return cleaned


def sections(summary: Summary) -> dict[str, Summary]:
    if "with_baseline" not in summary:
        return {"Results": summary}
    return {"Without a baseline": summary, "With a baseline": summary["with_baseline"]}


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def heads_of(table: PredictionTable) -> dict[str, list[tuple[Prediction, Guess]]]:
    heads = {
        "plain": [(row, row.plain) for row in table.rows],
        "with_baseline": [(row, row.with_baseline) for row in table.rows if row.with_baseline],
    }
    return {name: pairs for name, pairs in heads.items() if pairs}


def outcomes_of(pairs: Sequence[tuple[Prediction, Guess]], task: str) -> Outcomes:
    value = np.array([guess.value for _, guess in pairs], float)
    decision = value.round().astype(int)
    if task == "pain":
        flags = [g.value >= 0.5 if g.flagged is None else g.flagged for _, g in pairs]
        decision = np.array(flags, int)
    subject = np.unique([row.subject for row, _ in pairs], return_inverse=True)[1]
    label = np.array([row.label for row, _ in pairs], float)
    return Outcomes(subject, label, value, decision, _CLASSES[task])


def _results(pairs: list[tuple[Prediction, Guess]], task: str, columns: list[str]) -> Summary:
    outcomes = outcomes_of(pairs, task)
    results: Summary = {
        "frames": len(pairs),
        "subjects": outcomes.subjects,
        "pooled": outcomes.pooled(),
        "subject_mean": outcomes.subject_mean(),
        "intervals": outcomes.intervals(),
        "always_zero": outcomes.always_zero().pooled(),
    }
    if outcomes.classes:
        results["confusion"] = outcomes.confusion().tolist()
        results["per_class"] = outcomes.per_class()
    if task == "pain":
        results["calibration"] = outcomes.calibration()
    if columns:
        results["groups"] = {column: _groups(pairs, outcomes, column) for column in columns}
    return results


def _groups(pairs: list[tuple[Prediction, Guess]], outcomes: Outcomes, column: str) -> Summary:
    rows_with = defaultdict(list)
    for index, (row, _) in enumerate(pairs):
        rows_with[_value(row, column)].append(index)
    groups = {}
    for value in sorted(rows_with):
        group = outcomes.take(np.array(rows_with[value]))
        flagged = {"flagged": float(group.decision.mean())} if group.classes == 2 else {}
        size = {"frames": len(group.label), "subjects": group.subjects}
        groups[value] = size | flagged | group.pooled()
    return groups


def _value(row: Prediction, column: str) -> str:
    return row.subject if column == "subject" else row.columns.get(column) or "(blank)"


def _breakdown_columns(table: PredictionTable, by: Sequence[str] | None) -> list[str]:
    known = table.column_names()
    if by is None:
        sizes = {c: len({_value(row, c) for row in table.rows}) for c in known}
        return [c for c in known if 1 < sizes[c] <= _MAX_GROUPS and c not in ("source", "frame")]
    return checked_columns(by, known)


def checked_columns(by: Sequence[str], known: Sequence[str]) -> list[str]:
    wanted, known = [column.strip().lower() for column in by], ["subject", *known]
    if unknown := [column for column in wanted if column not in known]:
        raise DatasetError(f"no column `{unknown[0]}` to group by; there are: {', '.join(known)}")
    return wanted


def _json_ready(value: Any) -> Any:
    match value:
        case dict():
            return {key: _json_ready(inner) for key, inner in value.items()}
        case list() | tuple():
            return [_json_ready(inner) for inner in value]
        case float():
            return None if math.isnan(value) else round(value, 10)
    return value
