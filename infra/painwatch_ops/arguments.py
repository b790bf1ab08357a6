"""The command line's commands and options."""

import argparse
import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from painwatch.errors import PainwatchError
from painwatch.region import Region
from painwatch_ops.sagemaker.options import DEFAULT_INSTANCE

Add: TypeAlias = Callable[..., Any]
_TASKS = ("pain", "level", "intensity")
KINDS = ("elm", "lstm")
_KIND_HELP = "elm scores each frame alone; lstm follows video"
_DATA_HELP = "a manifest, class folders or UNBC; or s3://..."
_ROLES = ("nurse", "charge-nurse", "physician")


class _RaisingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PainwatchError(message)


def build_parser(exit_on_error: bool = True) -> argparse.ArgumentParser:
    parser = (argparse.ArgumentParser if exit_on_error else _RaisingParser)(
        prog="painwatch",
        description="Scores faces for pain. Research software, not a medical device.",
    )
    parser.add_argument("--version", action="store_true", help="print it and stop")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for add_commands in (_scoring, _training, _deployment, _cameras, _people, _models):
        add_commands(commands)
    return parser


def _scoring(commands: Any) -> None:
    add = _command(
        commands, "demo", "a ward of sample clips and its dashboard, with no AWS"
    ).add_argument
    add("--source", metavar="FILE|WEBCAM", help="add a bed with your video, or a webcam's number")
    add("--port", type=_port, metavar="N", help="serve the dashboard here, until Ctrl-C")
    add("--headless", action="store_true", help="no live display, and end without a key press")
    add("--json", action="store_true", help="print the beds, alerts and notices as JSON")

    add = _command(
        commands, "score", "score images, folders and videos, one row a frame"
    ).add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="an image, a folder or a video")
    add("--model", metavar="DIR", help="a model bundle (default: starter)")
    add("--baseline", type=Path, action="append", metavar="IMAGE",
        help="the person's face at rest; repeat it to average several")  # fmt: skip
    add("--confirm-baseline", action="store_true",
        help="the baseline looks pained, but is how the person rests")  # fmt: skip
    add("--region", type=_region, metavar="L,T,R,B",
        help="score only a face within these fractions of the picture")  # fmt: skip
    add("--fps", type=_rate, metavar="N", help="frames a second of video (default: every frame)")
    add("--workers", type=_count, metavar="N", help="threads (default: the cores, up to 8)")
    add("--format", choices=("table", "csv", "jsonl"), default="table", help="default: table")
    add("--plot", type=Path, metavar="FILE", help="draw a timeline (.png, .svg or .pdf)")
    add(
        "--annotate",
        type=Path,
        metavar="FILE",
        help="where to write a marked copy; a folder for several inputs",
    )

    add = _command(commands, "replay", "the alerts that a video's scores would raise").add_argument
    add("scores", type=Path, metavar="SCORES.csv", help="from `score --format csv`")
    add("--sensitivity", choices=("low", "normal", "high"), default="normal")
    add("--threshold", type=_share, metavar="P", help="flag from this probability, not the model's")
    add(
        "--join",
        action=argparse.BooleanOptionalAction,
        help="play the files end to end (default: only if they look like a recorder's parts)",
    )
    add("--json", action="store_true")

    _command(commands, "download", "fetch the third-party files now, and print their folder")


def _training(commands: Any) -> None:
    train = _command(commands, "train", "train a model and write its bundle")
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the bundle's folder")
    train.add_argument("--overwrite", action="store_true", help="replace a model in that folder")
    train.add_argument("--name", help="the start of the model's id (default: the folder's name)")
    train.add_argument("kind", choices=KINDS, help=_KIND_HELP)
    train.add_argument("data", nargs="+", metavar="DATA", help=_DATA_HELP)
    _job_arguments(train)

    evaluate = _command(
        commands, "evaluate", "cross-validate a recipe on held-out people, or measure a model"
    )
    add = evaluate.add_argument
    add("kind", metavar="[elm|lstm]", help=f"{_KIND_HELP}; neither with --model")
    # With --model, `kind` takes the first dataset. nargs="*" would bar options between the two.
    add("data", nargs="+", metavar="DATA", help=_DATA_HELP).required = False
    add("--model", metavar="BUNDLE", help="measure this model, or `starter`, and fit nothing")
    add("--protocol", choices=("loso", "people", "kfold"), default="loso",
        help="leave one out (default), five folds of people, or ten-fold")  # fmt: skip
    add("--repeats", type=_count, default=10, metavar="N", help="of the ten-fold (default: 10)")
    add("--predictions", type=Path, metavar="FILE",
        help="where to save them (default: predictions.csv, or the next free name)")  # fmt: skip
    add("--overwrite", action="store_true", help="replace that file if it exists")
    _report_arguments(add)
    add = _job_arguments(evaluate)
    add("--jobs", type=_count, default=1, metavar="N", help="share the folds among parallel jobs")

    add = _command(
        commands, "report", "metrics for CSVs of predictions, or of `score`'s rows"
    ).add_argument
    add("predictions", nargs="+", type=Path, metavar="PREDICTIONS.csv")
    add("--labels", action="append", metavar="DATA", help="the dataset that `score` was run on")
    add("--threshold", type=_share, metavar="P", help="flag from this probability, not the model's")
    add("--task", choices=_TASKS, help="default: what the values fit")
    _report_arguments(add)

    add = _command(
        commands, "synthesize", "warp photographs into synthetic video, to try lstm"
    ).add_argument
    add("data", nargs="+", metavar="DATA", help="photographs, with a `baseline` for each person")
    add("--out", type=Path, required=True, metavar="DIR")


def _job_arguments(parser: argparse.ArgumentParser) -> Add:
    add = parser.add_argument
    add("--preset", choices=("default", "paper"), default="default")
    add("--task", choices=_TASKS, help="what is measured (elm: pain; lstm: the finest label)")
    add("--fps", type=_rate, metavar="N", help="frames a second to use (elm: 5; lstm: 25)")
    add("--fold", type=_fold, metavar="K[/N]", help="only fold K, from 1; or every Nth from there")
    add("--workers", type=_count, metavar="N", help="threads that find faces")
    add("--seed", type=_whole, default=0)
    add = parser.add_argument_group("lstm").add_argument
    add("--epochs", type=_count, metavar="N", help="default: 40, or the paper's 20")
    add("--attention", choices=("local", "swapped", "none"), help="the last two are ablations")
    add("--batches", choices=("runs", "windows"), help="windows are the paper's, and far slower")
    add("--sequence-fps", type=_rate, metavar="N", help="of sequences of images (default: 25)")
    add("--checkpoints", type=Path, metavar="DIR", help="default: in the cache")
    add = parser.add_argument_group("SageMaker").add_argument
    add("--sagemaker", action="store_true", help="run it there, with the stack's role and bucket")
    _stack_argument(add)
    add("--instance", default=DEFAULT_INSTANCE, metavar="TYPE", help="default: %(default)s")
    add("--hosts", type=_count, default=1, metavar="N", help="instances that train together (lstm)")
    add("--spot", action="store_true", help="cheaper; an interrupted job resumes")
    add("--max-hours", type=_rate, default=24.0, metavar="N", help="default: 24")
    return add


def _deployment(commands: Any) -> None:
    add = _on_stack(commands, "deploy", "build the stack, preview its changes and deploy it to AWS")
    add("--dry-run", action="store_true", help="only build, which needs no AWS account")
    add("--json", action="store_true", help="print the functions' sizes as JSON")
    add("--yes", action="store_true", help="do not ask")
    add(
        "--alarm-email",
        dest="AlarmEmail",
        type=_email,
        metavar="ADDRESS",
        help="told if the service is unwell; a first deployment needs it",
    )
    add("--bed-in-notices", dest="BedInNotices", choices=("true", "false"), help="at first false")
    add("--score-concurrency", dest="ScoreConcurrency", type=_count, metavar="N", help="at first 3")
    add("--reserve", dest="ReservedConcurrency", type=_whole, metavar="N",
        help="concurrency set aside for each of notify, watchdog and api")  # fmt: skip
    add = _on_stack(commands, "doctor", "check credentials, quotas, scoring, users and cameras")
    add("--smoke-test", action="store_true", help="only have the score function run its model")
    _on_stack(commands, "redrive", "score again the uploads that kept failing")
    add = _on_stack(commands, "destroy", "take the stack down, keeping patient data")
    add("--delete-data", action="store_true", help="delete the buckets, tables and key too")
    add("--yes", action="store_true", help="do not ask")


def _cameras(commands: Any) -> None:
    actions = _actions(commands, "camera", "add, check, run or revoke a camera")
    sources = "a webcam's number, rtsp://, http://, pipe:COMMAND, - or a video file"
    add = _on_stack(actions, "add", "register a camera and its bed, and write the device's folder")
    add("name", metavar="NAME")
    add("--ward", required=True)
    add("--bed", metavar="LABEL", help="as the board shows it (default: the camera's name)")
    add("--source", default="0", help=f"{sources} (default: 0)")
    add("--fps", type=_rate, default=1.0, metavar="N", help="default: 1")
    add("--out", type=Path, metavar="DIR", help="default: the camera's name")
    add = _command(
        actions, "check", "help to aim: is a face found, how large, how well lit"
    ).add_argument
    add("folders", nargs="*", type=Path, metavar="FOLDER")
    add("--source", help=f"instead of a folder: {sources}")
    add("--seconds", type=_count, default=5, metavar="N", help="default: 5")
    add("--picture", type=Path, metavar="FILE.jpg", help="save what it sees")
    add("--overwrite", action="store_true", help="replace that file if it exists")
    add = _command(actions, "run", "capture and upload, until stopped").add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="a camera's, or a folder of them")
    _on_stack(actions, "revoke", "remove a camera's certificate and its bed")(
        "name", metavar="NAME"
    )


def _people(commands: Any) -> None:
    actions = _actions(commands, "user", "add, list or remove people")
    add = _on_stack(actions, "add", "set up or replace a person's login, role, wards and notices")
    add("name", metavar="NAME")
    add("--email", required=True, metavar="ADDRESS")
    add("--role", required=True, choices=(*_ROLES, "viewer"))
    add("--ward", required=True, action="append", help="repeat it for several")
    add("--notify", action="append", metavar="TO",
        help="an email, +phone, https:// address or none (default: --email)")  # fmt: skip
    _on_stack(actions, "list", "everyone, with their role, wards and notices")
    _on_stack(actions, "remove", "remove a person's login and notices")("name", metavar="NAME")

    add = _on_stack(
        _actions(commands, "alert", "test the notices"), "test", "send a ward a test notice"
    )
    add("--ward", help="default: every ward that has a user")
    add("--role", choices=_ROLES, help="default: all three")


def _models(commands: Any) -> None:
    actions = _actions(commands, "model", "list, promote or roll back what the stack serves")
    _on_stack(actions, "list", "registered models, with their held-out metrics")
    _on_stack(actions, "history", "who promoted or rolled back which model, and when")
    add = _on_stack(actions, "promote", "serve a model, unless it is worse than the current one")
    add("model", metavar="MODEL", help="a registered id, a bundle's folder, or starter")
    add("--data", nargs="+", metavar="DATA", help="labelled people to compare the two on")
    add("--if-none", action="store_true", help="do nothing if an elm model is served already")
    add("--force", action="store_true", help="skip the comparison")
    add = _on_stack(actions, "rollback", "serve the model before the current one")
    add("--kind", choices=KINDS, default="elm")
    add = _on_stack(commands, "export", "clinicians' verdicts and their frames, as a dataset")
    add("--out", type=Path, required=True, metavar="DIR")


def _command(commands: Any, name: str, text: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=text, description=text)
    return parser


def _actions(commands: Any, name: str, text: str) -> Any:
    return _command(commands, name, text).add_subparsers(
        dest="action", required=True, metavar="ACTION"
    )


def _on_stack(commands: Any, name: str, text: str) -> Add:
    _stack_argument(add := _command(commands, name, text).add_argument)
    return add


def _stack_argument(add: Add) -> None:
    default = os.environ.get("PAINWATCH_STACK", "painwatch")
    add("--stack", default=default, metavar="NAME", help="default: $PAINWATCH_STACK, or painwatch")


def _report_arguments(add: Add) -> None:
    add("--json", action="store_true", help="print the metrics as JSON")
    add("--report", type=Path, metavar="FILE", help="write an HTML report")
    add("--by", action="append", metavar="COLUMN", help="break results down by this column")


def _rate(text: str) -> float:
    return _number(text, float, 1e-6, 2**31, "a number above 0")


def _share(text: str) -> float:
    return _number(text, float, 0, 1, "a number from 0 to 1")


def _count(text: str) -> int:
    return int(_number(text, int, 1, 2**31, "a whole number of 1 or more"))


def _whole(text: str) -> int:
    return int(_number(text, int, 0, 2**31, "a whole number of 0 or more"))


def _port(text: str) -> int:
    return int(_number(text, int, 0, 65535, "a port from 0 to 65535"))


def _region(text: str) -> Region:
    try:
        left, top, right, bottom = map(float, text.split(","))
        return Region(left, top, right, bottom)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not left,top,right,bottom from 0 to 1, such as 0.2,0,0.7,1"
        ) from None


def _email(text: str) -> str:
    if text and "@" not in text:  # an empty one turns the alarms' email off
        raise argparse.ArgumentTypeError(f"{text!r} is not an email address")
    return text


def _fold(text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,5}(/[1-9][0-9]{0,5})?", text):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a fold such as 3, or a share such as 3/5"
        )
    return text


def _number(text: str, kind: type[float], least: float, most: float, need: str) -> float:
    try:
        value = kind(text)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise argparse.ArgumentTypeError(f"{text!r} is not {need}")
    return value
