"""Puts all that a job needs in S3, since the job itself has no network."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from painwatch.downloads import DENSENET, DETECTOR, MESH, fetch
from painwatch.errors import DatasetError, PainwatchError
from painwatch.parallel import ordered_map
from painwatch.store.pictures import Objects
from painwatch_ops.deploy.layers.build_layer import PLATFORMS
from painwatch_ops.deploy.package import copy_package
from painwatch_ops.sagemaker.options import PRETRAINED_CHANNEL
from painwatch_training.datasets import load_samples
from painwatch_training.datasets.manifest import MANIFEST_NAME
from painwatch_training.datasets.unbc import SYNTHETIC_MARK, is_unbc

ENTRY_SCRIPT, REQUIREMENTS = "train.py", "requirements.txt"
IMAGE_VERSION, _IMAGE_PYTHON = "2.13", "3.12"
# The image has torch, torchvision, numpy and onnx. Of these, pip adds what it lacks.
_WHEELS = (
    "ai-edge-litert", "backports.strenum", "flatbuffers", "jinja2", "markupsafe", "ml-dtypes",
    "opencv-python-headless", "pillow", "safetensors", "scipy", "tqdm",
)  # fmt: skip
_MAX_DATASETS = 16  # SageMaker allows 20 channels


def stage_code(folder: Path) -> None:
    for name in ("painwatch", "painwatch_training", "painwatch_ops"):
        copy_package(name, folder)
    entry = "from painwatch_ops.sagemaker.container import main\n\nraise SystemExit(main())\n"
    (folder / ENTRY_SCRIPT).write_text(entry)
    (folder / REQUIREMENTS).write_text(
        "--no-index\n--find-links wheels\n" + "\n".join(_WHEELS) + "\n"
    )
    download_wheels(folder / "wheels")


def download_wheels(folder: Path) -> None:
    command = [
        sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check",
        "--no-deps", "--only-binary=:all:", f"--python-version={_IMAGE_PYTHON}",
        *(f"--platform={platform}_x86_64" for platform in PLATFORMS),
        "--dest", str(folder), *(f"{name}=={version(name)}" for name in _WHEELS),
    ]  # fmt: skip
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise PainwatchError(f"cannot fetch the job's wheels: {result.stderr.strip()[-400:]}")


def stage_inputs(
    bucket: Objects, prefix: str, kind: str, data: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """Each channel's S3 folder, and each dataset's place among the channels."""
    if len(data) > _MAX_DATASETS:
        raise DatasetError(f"a job takes up to {_MAX_DATASETS} datasets")
    channels, places = {}, []
    for number, location in enumerate(data, start=1):
        manifest = location.rstrip("/").rpartition("/")[2] if _is_manifest(location) else ""
        if location.startswith("s3://"):
            url = _readable_folder(bucket, location.removesuffix(manifest).rstrip("/") + "/")
            channel = _channel(number, url.rstrip("/").rpartition("/")[2])
        else:
            root = Path(location).absolute().parent if manifest else Path(location).absolute()
            channel, manifest = (
                _channel(number, root.resolve().name),
                manifest and Path(location).name,
            )
            url = _upload(bucket, f"{prefix}/{channel}", root, _files_of(location, root))
        channels[channel] = url
        places.append(f"{channel}/{manifest}".rstrip("/"))
    files = [fetch(asset) for asset in (DETECTOR, MESH, *([DENSENET] if kind == "elm" else []))]
    channels[PRETRAINED_CHANNEL] = _upload(bucket, f"{prefix}/pretrained", files[0].parent, files)
    return channels, places


def _is_manifest(location: str) -> bool:
    if location.startswith("s3://"):
        return location.lower().endswith((".csv", ".tsv", ".txt"))
    return Path(location).is_file()


def _channel(number: int, name: str) -> str:
    return f"{number}-{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:40]}"


def _readable_folder(bucket: Objects, url: str) -> str:
    start = f"s3://{bucket.bucket}/"
    if not url.startswith(start):
        raise DatasetError(
            f"the job's role reads only the stack's training bucket. Copy {url} under {start}data/"
        )
    if next(bucket.keys(url.removeprefix(start)), None) is None:
        raise DatasetError(f"{url} holds nothing")
    return url


def _files_of(location: str, root: Path) -> set[Path]:
    """Only what training reads: the folder may hold other files about patients."""
    files = set()
    for sample in load_samples([location]):
        files.add(path := Path(os.path.normpath(sample.path.absolute())))
        if not path.is_relative_to(os.path.normpath(root)):
            raise DatasetError(
                f"{sample.source} is outside {root}, and only that folder is sent to the job"
            )
    labels = [Path(location).absolute(), root / MANIFEST_NAME, root / SYNTHETIC_MARK]
    if is_unbc(root):
        labels += (root / "Frame_Labels").glob("**/PSPI/*/*/*.txt")
    return files | {path for path in labels if path.is_file()}


def _upload(bucket: Objects, prefix: str, root: Path, files: Iterable[Path]) -> str:
    def send(file: Path) -> None:
        key = f"{prefix}/{Path(os.path.relpath(file, root)).as_posix()}"
        bucket.s3.upload_file(str(file), bucket.bucket, key)

    for _ in ordered_map(send, files, workers=8):
        pass
    return f"s3://{bucket.bucket}/{prefix}/"
