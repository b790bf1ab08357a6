"""The `painwatch` command. Heavy libraries load only when a command needs them."""

import argparse
import io
import logging
import math
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from painwatch.errors import PainwatchError

# The extra that installs each optional library.
_EXTRAS = {
    "aws_lambda_powertools": "demo", "boto3": "demo", "moto": "demo", "samtranslator": "demo",
    "torch": "train", "torchvision": "train",
}  # fmt: skip
_TASKS = ("pain", "level", "intensity")


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name must not end a long run
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    # Rows and errors name the cause; OpenCV's and FFmpeg's own chatter would only bury them.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Frames run side by side, which beats spreading one small frame over the cores.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        status: int = import_module(f"painwatch_ops.commands.{args.command}").run(args)
        sys.stdout.flush()
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise
        return _fail(f'this needs the `{extra}` extra. In the checkout: pip install ".[{extra}]"')
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (PainwatchError, OSError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 130
    return status


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="painwatch",
        description="Scores faces for pain. Research software, not a medical device.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text)

    add = command("demo", "play sample clips through the real handlers, with no AWS").add_argument
    add("--source", metavar="FILE|WEBCAM", help="add a bed with your video, or a webcam's number")
    add("--headless", action="store_true", help="no live display, and end without a key press")
    add("--json", action="store_true", help="print the beds, alerts and notices as JSON")

    add = command("score", "score images, folders and videos, one row a frame").add_argument
    add("paths", nargs="+", type=Path, metavar="PATH")
    add("--model", type=Path, metavar="DIR", help="a model bundle (default: the starter)")
    add("--baseline", type=Path, action="append", metavar="IMAGE", help="the person's face at rest")
    add("--fps", type=_rate, metavar="N", help="frames a second of video (default: every frame)")
    add("--workers", type=_count, metavar="N", help="threads (default: the cores, up to 8)")
    add("--format", choices=("table", "csv", "jsonl"), default="table")
    add("--plot", type=Path, metavar="FILE", help="draw a timeline (.png, .svg or .pdf)")
    add("--annotate", type=Path, metavar="FILE", help="a marked copy; a folder for several inputs")

    train = command("train", "train a model and write its bundle")
    _add_data_arguments(train)
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the bundle's folder")

    evaluate = command("evaluate", "cross-validate a recipe, by default on held-out people")
    _add_data_arguments(evaluate)
    add = evaluate.add_argument
    add("--protocol", choices=("loso", "kfold"), default="loso",
        help="leave one subject out (default), or the paper's ten-fold over images")  # fmt: skip
    add("--repeats", type=_count, default=10, metavar="N", help="of the ten-fold (default: 10)")
    add("--predictions", type=Path, metavar="FILE",
        help="where to save them (default: predictions.csv, or the next free name)")  # fmt: skip
    _add_report_arguments(evaluate)

    report = command("report", "metrics for a CSV with subject, label and prediction columns")
    report.add_argument("predictions", type=Path, metavar="PREDICTIONS.csv")
    report.add_argument("--task", choices=_TASKS, help="default: what the values fit")
    _add_report_arguments(report)

    command("download", "fetch the third-party files now, for use offline, and print their folder")
    return parser


def _add_data_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=("elm",))
    add("data", nargs="+", metavar="DATA", help="a manifest, class folders or UNBC; or s3://...")
    add("--preset", choices=("default", "paper"), default="default")
    add("--task", choices=_TASKS, default="pain", help="default: pain")
    add("--fps", type=_rate, default=5.0, metavar="N", help="frames a second of video (default: 5)")
    add("--workers", type=_count, metavar="N", help="threads that find faces")
    add("--seed", type=_whole, default=0)


def _add_report_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print the metrics as JSON")
    add("--report", type=Path, metavar="FILE", help="write an HTML report")
    add("--by", action="append", metavar="COLUMN", help="break results down by this column")


def _rate(text: str) -> float:
    return _number(text, float, 1e-6, "a number above 0")


def _count(text: str) -> int:
    return int(_number(text, int, 1, "a whole number of 1 or more"))


def _whole(text: str) -> int:
    return int(_number(text, int, 0, "a whole number of 0 or more"))


def _number(text: str, kind: type[float], least: float, need: str) -> float:
    try:
        value = kind(text)
    except ValueError:
        value = math.nan
    if not least <= value < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not {need}")
    return value


def _fail(message: str) -> int:
    print(f"painwatch: {message}", file=sys.stderr)
    return 2
