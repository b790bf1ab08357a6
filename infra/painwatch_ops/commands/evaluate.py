"""`painwatch evaluate`."""

import sys
from argparse import Namespace
from itertools import chain, count
from pathlib import Path

from painwatch_ops.commands.report import HTML, show
from painwatch_ops.output.files import check_output
from painwatch_ops.sagemaker.options import PREDICTIONS_FILE
from painwatch_ops.training import open_job
from painwatch_training.datasets.manifest import MANIFEST_NAME
from painwatch_training.folds import FIVE_FOLDS_OF_PEOPLE, LOSO, paper_kfold
from painwatch_training.jobs import write_dropped
from painwatch_training.reports.predictions import PredictionTable
from painwatch_training.reports.summary import Summary, checked_columns


def run(args: Namespace) -> int:
    saved = args.predictions or _free_name()
    inputs = [path for data in args.data for path in (Path(data), Path(data, MANIFEST_NAME))]
    check_output(saved, inputs)
    if args.report:
        check_output(args.report, [*inputs, saved], HTML)
    if result := _on_sagemaker(args) if args.sagemaker else _here(args, saved):
        predictions, facts = result
        predictions.write(saved)
        print(f"Saved the predictions to {saved}", file=sys.stderr)
        show(predictions, args, {"preset": args.preset, **facts})
    return 0


def _here(args: Namespace, saved: Path) -> tuple[PredictionTable, Summary] | None:
    kfold = paper_kfold(args.repeats, "images" if args.kind == "elm" else "sequences")
    protocol = {"loso": LOSO, "people": FIVE_FOLDS_OF_PEOPLE, "kfold": kfold}[args.protocol]
    with open_job(args) as (job, leads):
        frames = job.prepare()
        columns = {name: None for sample in frames.samples for name in sample.groups}
        checked_columns(args.by or [], [*columns, "source"])  # before the folds, which take long
        predictions = job.evaluate(frames, protocol)
    if not leads:
        return None
    write_dropped(frames.dropped, saved.with_suffix(".dropped.csv"))
    return predictions, {"dropped": frames.dropped_counts()}


def _on_sagemaker(args: Namespace) -> tuple[PredictionTable, Summary]:
    from painwatch_ops.sagemaker.launcher import run_jobs

    with run_jobs(args) as folders:
        return PredictionTable.read(*(folder / PREDICTIONS_FILE for folder in folders)), {}


def _free_name() -> Path:
    names = chain(["predictions.csv"], (f"predictions-{number}.csv" for number in count(2)))
    return next(path for path in map(Path, names) if not path.exists())
