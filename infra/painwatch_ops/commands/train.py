"""`painwatch train`."""

import re
import sys
from argparse import Namespace

from painwatch.model.bundle import check_destination
from painwatch_ops.output.metrics import print_summary
from painwatch_ops.output.terminal import progress_bars
from painwatch_training.jobs import Job, write_dropped
from painwatch_training.presets import PRESETS
from painwatch_training.progress import Progress


def run(args: Namespace) -> int:
    check_destination(args.out)
    with progress_bars() as progress:
        job = job_from(args, progress)
        table = job.features()
        # The name goes into every reading, and into S3 keys.
        name = re.sub(r"[^A-Za-z0-9_]+", "-", args.out.resolve().name).strip("-")[:40] or "elm"
        bundle = job.train(table, name)
    bundle.save(args.out)
    # Beside the bundle and not in it: file names can name patients, and bundles get shared.
    write_dropped(table.dropped, args.out.resolve().with_name(f"{name}.dropped.csv"))
    if held_out := bundle.training["held_out"]:
        print_summary(held_out)
    print(f"Wrote model {bundle.id} to {args.out}", file=sys.stderr)
    return 0


def job_from(args: Namespace, progress: Progress) -> Job:
    return Job(
        data=args.data,
        preset=PRESETS[args.preset],
        task=args.task,
        fps=args.fps,
        workers=args.workers,
        seed=args.seed,
        progress=progress,
    )
