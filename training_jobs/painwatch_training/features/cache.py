"""Each file's features on disk, keyed by its content, the settings, and the code that made them."""

import hashlib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np

from painwatch.arrays import Floats
from painwatch_training.features.code_version import code_version
from painwatch_training.private import private_folder


@dataclass(frozen=True)
class FileFeatures:
    features: Floats  # (usable frames, views, features), float16
    frames: list[int]
    dropped: list[tuple[int, str]]  # frame, and why


def cache_path(maker: str, contents: str, settings: str) -> Path:
    """`maker` is the name of the module that computes the entry."""
    key = hashlib.sha256(f"{contents} {settings} {code_version(maker)}".encode()).hexdigest()
    return private_folder() / "features" / key[:2] / f"{key}.npz"


def load(path: Path) -> FileFeatures | None:
    try:
        with np.load(path, allow_pickle=False) as stored:
            dropped = [(int(frame), str(why)) for frame, why in stored["dropped"]]
            return FileFeatures(stored["features"], stored["frames"].tolist(), dropped)
    except (FileNotFoundError, zipfile.BadZipFile, EOFError):  # a damaged entry is made again
        return None


def save(path: Path, entry: FileFeatures) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid4().hex}.npz")
    dropped = np.array(entry.dropped, dtype=str)
    np.savez(partial, features=entry.features, frames=np.array(entry.frames, int), dropped=dropped)
    partial.replace(path)
