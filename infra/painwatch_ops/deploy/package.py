"""The functions' code and layers, built as `sam build` builds them but without the SAM CLI."""

import hashlib
import shutil
import subprocess
import zipfile
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from painwatch.errors import PainwatchError
from painwatch_ops.deploy.layers.build_layer import LayerError, build_layer, compile_bytecode
from painwatch_ops.deploy.template import load_template, properties_of

MAX_FUNCTION_MIB = 235  # Lambda allows 250
CODE, CORE, LIBRARIES, VISION = "Function", "CoreLayer", "LibrariesLayer", "VisionLayer"


@dataclass(frozen=True)
class Package:
    folders: dict[str, Path]  # by the name that the template gives each
    has_bytecode: bool

    def function_mib(self) -> dict[str, float]:
        """Unzipped, with layers, which is what Lambda limits."""
        sizes = {
            name: sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 2**20
            for name, folder in self.folders.items()
        }
        template, totals = load_template(), {}
        shared = template["Globals"]["Function"]["Layers"]  # SAM adds a function's own to these
        for name, function in properties_of(template, "Function").items():
            layers = sum(sizes[layer["Ref"]] for layer in [*shared, *function.get("Layers", [])])
            totals[name.removesuffix("Function").lower()] = round(sizes[CODE] + layers, 1)
        return totals

    def zipped(self, name: str) -> Path:
        """Named by its content, so that what has not changed is not deployed again."""
        folder = self.folders[name]
        with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w") as archive:
            for file in sorted(file for file in folder.rglob("*") if file.is_file()):
                member = zipfile.ZipInfo(file.relative_to(folder).as_posix())
                member.external_attr = 0o100755 << 16
                archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)
        return path.rename(path.with_stem(hashlib.sha256(path.read_bytes()).hexdigest()[:32]))


def build_package(scratch: Path, machine: str = "aarch64") -> Package:
    folders = {name: scratch / name for name in (CODE, CORE, LIBRARIES, VISION)}
    copy_package("painwatch_functions", folders[CODE])
    copy_package("painwatch", folders[CORE] / "python")
    try:
        for name, requirements in ((LIBRARIES, "libraries"), (VISION, "vision")):
            build_layer(requirements, folders[name], machine)
    except subprocess.CalledProcessError as error:
        raise PainwatchError(f"cannot build the layers: {str(error.stderr)[-600:]}") from error
    except LayerError as error:
        raise PainwatchError(f"cannot build the layers: {error}") from error
    compiled = compile_bytecode(folders[CODE]) and compile_bytecode(folders[CORE] / "python")
    return Package(folders, compiled)


def template_with(urls: dict[str, str]) -> dict[str, Any]:
    """The template, with the address of an uploaded zip in place of each local folder."""
    template = load_template()
    layers, functions = (properties_of(template, kind) for kind in ("LayerVersion", "Function"))
    unbuilt = [*(layers.keys() - urls), *(n for n, f in functions.items() if "CodeUri" in f)]
    if unbuilt:
        raise PainwatchError(f"template.yaml has code that `deploy` does not build: {unbuilt}")
    template["Globals"]["Function"]["CodeUri"] = urls[CODE]
    for name, layer in layers.items():
        layer["ContentUri"] = urls[name]
    return template


def copy_package(name: str, into: Path) -> None:
    source = Path(str(files(name)))
    shutil.copytree(source, into / name, ignore=shutil.ignore_patterns("__pycache__"))
