"""Checks on an output path, made before the work rather than after it."""

from collections.abc import Collection, Iterable
from pathlib import Path

from painwatch.errors import PainwatchError


def check_output(path: Path, inputs: Iterable[Path], suffixes: Collection[str] = ()) -> None:
    if suffixes and path.suffix.lower() not in suffixes:
        raise PainwatchError(f"{path} must end in one of {', '.join(suffixes)}")
    if path.is_dir():
        raise PainwatchError(f"{path} is a folder; name a file")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise PainwatchError(f"{path} is one of the inputs, and would be overwritten")
    path.parent.mkdir(parents=True, exist_ok=True)
