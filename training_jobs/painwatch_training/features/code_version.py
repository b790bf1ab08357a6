"""A hash of all the code that can shape what a module computes.

It follows the module's imports, so there is no list of files for anyone to keep up to date.
"""

import ast
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

import ai_edge_litert
import cv2
import numpy as np

_PACKAGES = ("painwatch", "painwatch_training")


@cache
def code_version(module: str) -> str:
    libraries = (ai_edge_litert, cv2, np)
    digest = hashlib.sha256(repr([library.__version__ for library in libraries]).encode())
    for file in files_behind(module):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def version_of_function(function: Callable[..., object]) -> str:
    """That of the module which defines it, also if that is run with `python -m`."""
    module = sys.modules[getattr(function, "func", function).__module__]  # it may be a partial
    return code_version(module.__spec__.name if module.__spec__ else module.__name__)


def files_behind(module: str) -> list[Path]:
    """Its source, that of each of our modules that it leads to, and the networks beside them."""
    found: dict[str, Path] = {}
    names = [module]
    while names:
        if (name := names.pop()) not in found and (source := _source_of(name)):
            found[name] = source
            names.append(name.rpartition(".")[0])  # importing it runs its package's file too
            for node in ast.walk(ast.parse(source.read_bytes())):
                if isinstance(node, ast.Import):
                    names += (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module:
                    names += (node.module, *(f"{node.module}.{a.name}" for a in node.names))
    networks = {file for source in found.values() for file in source.parent.glob("*.tflite")}
    return [*(found[name] for name in sorted(found)), *sorted(networks)]


def _source_of(name: str) -> Path | None:
    package, *parts = name.split(".")
    if package not in _PACKAGES:
        return None
    path = Path(str(files(package)), *parts)
    return next((p for p in (path.with_suffix(".py"), path / "__init__.py") if p.is_file()), None)
