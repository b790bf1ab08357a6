"""The job that `train` and `evaluate` run, from their arguments."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from painwatch.errors import PainwatchError
from painwatch_ops.output.terminal import progress_bars
from painwatch_training.jobs import Job
from painwatch_training.progress import silent

_LSTM_ONLY = ("epochs", "attention", "batches", "sequence_fps", "checkpoints")


def check_options(args: Namespace) -> None:
    if args.kind == "elm" and (given := given_options(args, *_LSTM_ONLY)):
        raise PainwatchError(f"--{next(iter(given)).replace('_', '-')} is for lstm, not for elm")
    if args.kind == "elm" and args.command == "train" and args.fold:
        raise PainwatchError("`train elm` fits everyone, so it takes no --fold")


@contextmanager
def open_job(args: Namespace) -> Iterator[tuple[Job[Any], bool]]:
    """Also whether this process reports the results: under torchrun only the first does."""
    check_options(args)
    if instance := getattr(args, "gpu_instance", None):  # only a SageMaker container sets it
        from painwatch_training.gpu import require_cuda

        require_cuda(instance)
    common = given_options(args, "data", "task", "fold", "fps", "workers", "seed")
    if args.kind == "elm":
        from painwatch_training.elm.job import ElmJob
        from painwatch_training.elm.presets import PRESETS

        with progress_bars() as progress:
            yield ElmJob(preset=PRESETS[args.preset], progress=progress, **common), True
        return

    from painwatch_training.lstm import presets
    from painwatch_training.lstm.job import LstmJob
    from painwatch_training.lstm.team import join_team

    with join_team() as team, progress_bars() as progress:
        logging.getLogger("painwatch_training").setLevel("INFO" if team.leads else "ERROR")
        preset = replace(presets.PRESETS[args.preset], **given_options(args, "epochs", "attention"))
        job = LstmJob(
            preset=preset.in_windows() if args.batches == "windows" else preset,
            team=team,
            progress=progress if team.leads else silent,
            **common,
            **given_options(args, "sequence_fps", "checkpoints"),
        )
        yield job, team.leads


def given_options(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}
