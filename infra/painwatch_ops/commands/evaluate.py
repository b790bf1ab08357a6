"""`painwatch evaluate`."""

import sys
from argparse import Namespace
from itertools import chain, count
from pathlib import Path

from painwatch_ops.commands.report import show
from painwatch_ops.commands.train import job_from
from painwatch_ops.output.files import check_output
from painwatch_ops.output.terminal import progress_bars
from painwatch_training.datasets.manifest import MANIFEST_NAME
from painwatch_training.evaluation import LOSO, paper_kfold
from painwatch_training.jobs import write_dropped
from painwatch_training.reports.summary import checked_columns


def run(args: Namespace) -> int:
    saved = args.predictions or _free_name()
    inputs = [path for data in args.data for path in (Path(data), Path(data, MANIFEST_NAME))]
    check_output(saved, inputs)
    if args.report:
        check_output(args.report, [*inputs, saved])
    with progress_bars() as progress:
        job = job_from(args, progress)
        table = job.features()
        columns = {name: None for sample in table.samples for name in sample.groups}
        checked_columns(args.by or [], [*columns, "source"])  # before the folds, which take long
        protocol = LOSO if args.protocol == "loso" else paper_kfold(args.repeats)
        predictions = job.evaluate(table, protocol)
    predictions.write(saved)
    print(f"Saved the predictions to {saved}", file=sys.stderr)
    write_dropped(table.dropped, saved.with_suffix(".dropped.csv"))
    show(predictions, args, {"preset": args.preset, "dropped": table.dropped_counts()})
    return 0


def _free_name() -> Path:
    names = chain(["predictions.csv"], (f"predictions-{number}.csv" for number in count(2)))
    return next(path for path in map(Path, names) if not path.exists())
