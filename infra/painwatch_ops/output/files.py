"""Checks on output paths, made before the work rather than after it."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from painwatch.errors import PainwatchError


def check_output(path: Path, inputs: Iterable[Path], suffixes: Collection[str] = ()) -> None:
    check_outputs({path: suffixes}, inputs)


def check_outputs(suffixes_of: Mapping[Path, Collection[str]], inputs: Iterable[Path]) -> None:
    """Each input is looked at once, however many outputs there are."""
    taken = {_identity(path) for path in inputs if path.exists()}
    for path, suffixes in suffixes_of.items():
        if suffixes and path.suffix.lower() not in suffixes:
            raise PainwatchError(f"{path} must end in one of {', '.join(suffixes)}")
        if path.is_dir():
            raise PainwatchError(f"{path} is a folder; name a file")
        if path.exists() and _identity(path) in taken:
            raise PainwatchError(f"{path} is one of the inputs, and would be overwritten")
        path.parent.mkdir(parents=True, exist_ok=True)


def refuse_to_replace(path: Path, option: str, overwrite: bool | None = None) -> None:
    """For a file that took long to make, or may be an original named by a slip.

    `overwrite` is the command's --overwrite, if it has one.
    """
    if not overwrite and path.is_file() and path.stat().st_size:
        way = "delete it" if overwrite is None else "add --overwrite"
        raise PainwatchError(
            f"{option} names the file to write, and {path} exists. Name another, or {way}."
        )


def _identity(path: Path) -> tuple[int, int]:
    """Equal for every name and link of one file."""
    stat = path.stat()
    return stat.st_dev, stat.st_ino
