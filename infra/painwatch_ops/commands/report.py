"""`painwatch report`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from painwatch_ops.output.files import check_output, refuse_to_replace
from painwatch_ops.output.metrics import print_summary
from painwatch_training.datasets import load_samples
from painwatch_training.reports.html import is_report, render_report
from painwatch_training.reports.predictions import PredictionTable
from painwatch_training.reports.score_rows import joined_to_labels
from painwatch_training.reports.summary import Summary, summarise


def run(args: Namespace) -> int:
    if args.report:
        check_report(args.report, args.predictions)
    if args.labels:
        samples = load_samples(args.labels, args.task)
        table = joined_to_labels(args.predictions, samples, args.task or "pain")
    else:
        table = PredictionTable.read(*args.predictions, task=args.task)
    show(table if args.threshold is None else table.cut_at(args.threshold), args, {})
    return 0


def check_report(path: Path, inputs: Iterable[Path]) -> None:
    """A report is quickly made again, so it may replace another, but no other page."""
    check_output(path, inputs, (".html", ".htm"))
    if path.is_file() and not is_report(path):
        refuse_to_replace(path, "--report")


def show(table: PredictionTable, args: Namespace, facts: Summary) -> None:
    summary = facts | summarise(table, args.by)
    if args.json:
        print(json.dumps(summary, indent=2))
    else:
        print_summary(summary, groups=bool(args.by))
    if args.report:
        args.report.write_text(render_report(table, summary), "utf-8", "backslashreplace")
        print(f"Wrote the report to {args.report}", file=sys.stderr)
