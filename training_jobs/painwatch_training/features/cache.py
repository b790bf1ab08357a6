"""Each file's features on disk, keyed by its content, the settings, and the code that made them."""

import hashlib
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from uuid import uuid4

import numpy as np

import painwatch
from painwatch.arrays import Floats
from painwatch.downloads import cache_folder


@dataclass(frozen=True)
class FileFeatures:
    features: Floats  # (usable frames, views, features), float16
    frames: list[int]
    dropped: list[tuple[int, str]]  # frame, and why


def cache_path(contents: str, settings: str) -> Path:
    key = hashlib.sha256(f"{contents} {settings} {_code_digest()}".encode()).hexdigest()
    return cache_folder() / "features" / key[:2] / f"{key}.npz"


def load(path: Path) -> FileFeatures | None:
    try:
        with np.load(path, allow_pickle=False) as stored:
            dropped = [(int(frame), str(why)) for frame, why in stored["dropped"]]
            return FileFeatures(stored["features"], stored["frames"].tolist(), dropped)
    except (FileNotFoundError, zipfile.BadZipFile, EOFError):  # a damaged entry is made again
        return None


def make_room(path: Path) -> None:
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # these describe faces
    path.parent.mkdir(exist_ok=True)


def save(path: Path, entry: FileFeatures) -> None:
    make_room(path)
    partial = path.with_name(f"{uuid4().hex}.npz")
    dropped = np.array(entry.dropped, dtype=str)
    np.savez(partial, features=entry.features, frames=np.array(entry.frames, int), dropped=dropped)
    partial.replace(path)


@cache
def _code_digest() -> str:
    core = Path(painwatch.__file__).parent
    folders = (core / "faces", core / "features", Path(__file__).parent)
    files = [core / f"{name}.py" for name in ("images", "pyramid", "videos")]
    files += (file for folder in folders for file in folder.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
