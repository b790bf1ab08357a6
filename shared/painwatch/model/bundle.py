"""A model is a folder: a JSON manifest, and the files whose hashes it lists. Never pickle.

As trained, a bundle holds no third-party weights. A complete one holds all that scoring needs.
"""

import hashlib
import io
import json
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from painwatch.downloads import DETECTOR, MESH, fetch
from painwatch.errors import BundleError
from painwatch.features.backbone import with_weights
from painwatch.features.recipe import BACKBONE_WEIGHTS, Recipe
from painwatch.model.elm import Head

BUNDLE_FORMAT = 1
STARTER = Path(__file__).parents[1] / "starter"
MANIFEST, HEADS, GRAPH = "manifest.json", "heads.npz", "graph.onnx"
DETECTOR_FILE, MESH_FILE, BACKBONE_FILE = "detector.tflite", "mesh.tflite", "backbone.onnx"
PLAIN, RESTING = "plain", "resting"  # the heads

_THIRD_PARTY = (DETECTOR_FILE, MESH_FILE, BACKBONE_FILE)
_ARRAYS = ("cells", "mean", "scale", "projection", "centres", "beta", "direct")
_NUMBERS = ("gamma", "slope", "intercept", "threshold")


@dataclass(frozen=True, kw_only=True, eq=False)
class Bundle:
    name: str
    recipe: Recipe
    heads: dict[str, Head]
    graph: bytes  # the backbone, without its weights
    training: dict[str, Any]  # data, settings and held-out metrics; for people, not for scoring
    third_party: dict[str, bytes] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """The name and a hash of all that decides a score. Completing a bundle keeps it."""
        digest = hashlib.sha256(json.dumps(self._scoring_settings(), sort_keys=True).encode())
        digest.update(self.graph)
        for _, array in sorted(self._arrays().items()):
            digest.update(array.tobytes())
        return f"{self.name}-{digest.hexdigest()[:8]}"

    @property
    def is_complete(self) -> bool:
        return set(self.third_party) == set(_THIRD_PARTY)

    def completed(self) -> "Bundle":
        if self.is_complete:
            return self
        files = {
            DETECTOR_FILE: fetch(DETECTOR).read_bytes(),
            MESH_FILE: fetch(MESH).read_bytes(),
            BACKBONE_FILE: with_weights(self.graph, BACKBONE_WEIGHTS[self.recipe.backbone]),
        }
        return replace(self, third_party=files)

    def save(self, folder: Path) -> None:
        check_destination(folder)
        arrays = io.BytesIO()
        np.savez_compressed(arrays, allow_pickle=False, **self._arrays())
        files = {HEADS: arrays.getvalue(), GRAPH: self.graph, **self.third_party}
        manifest = {
            "format": BUNDLE_FORMAT,
            "kind": "elm",
            "name": self.name,
            "frame_rate": None,  # an ELM scores each frame alone
            **self._scoring_settings(),
            "training": self.training,
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        }
        files[MANIFEST] = json.dumps(manifest, indent=2).encode() + b"\n"
        folder.mkdir(parents=True, exist_ok=True)
        # All is written before anything is replaced, so a full disk leaves the old bundle whole.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            for name, data in files.items():
                Path(scratch, name).write_bytes(data)
            for name in files:
                Path(scratch, name).replace(folder / name)

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        if not (folder / MANIFEST).is_file():
            raise BundleError(f"{folder} is not a model bundle: it has no {MANIFEST}")
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if (manifest["format"], manifest["kind"]) != (BUNDLE_FORMAT, "elm"):
                raise BundleError(
                    f"{folder} is a format {manifest['format']} {manifest['kind']} bundle, and "
                    f"this painwatch reads format {BUNDLE_FORMAT} elm bundles. Upgrade painwatch."
                )
            hashes = manifest["sha256"]
            arrays = np.load(io.BytesIO(_checked(folder / HEADS, hashes)), allow_pickle=False)
            return cls(
                name=manifest["name"],
                recipe=Recipe(**manifest["recipe"]),
                heads={
                    head: Head(**{a: arrays[f"{head}.{a}"] for a in _ARRAYS}, **numbers)
                    for head, numbers in {PLAIN: {}, **manifest["heads"]}.items()
                },
                graph=_checked(folder / GRAPH, hashes),
                training=manifest["training"],
                third_party={n: _checked(folder / n, hashes) for n in _THIRD_PARTY if n in hashes},
            )
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise BundleError(f"the bundle in {folder} is damaged: {error!r}") from error

    def _scoring_settings(self) -> dict[str, Any]:
        heads = {name: {n: getattr(h, n) for n in _NUMBERS} for name, h in self.heads.items()}
        return {"recipe": asdict(self.recipe), "heads": heads}

    def _arrays(self) -> dict[str, Any]:
        return {f"{name}.{a}": getattr(h, a) for name, h in self.heads.items() for a in _ARRAYS}


def check_destination(folder: Path) -> None:
    """A bundle replaces only an earlier bundle, never someone's other files."""
    if folder.exists() and not folder.is_dir():
        raise BundleError(f"{folder} is a file; a bundle needs a folder")
    if (folder / MANIFEST).exists() and not (folder / HEADS).exists():
        raise BundleError(f"{folder} holds a {MANIFEST} that is not a model's; choose another")


def _checked(path: Path, hashes: dict[str, str]) -> bytes:
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != hashes[path.name]:
        raise BundleError(f"{path} does not match the hash in {MANIFEST}. Copy the bundle again.")
    return data
