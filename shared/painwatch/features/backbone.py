"""The pretrained network, cut at the recipe's layer, on OpenCV's `dnn`."""

import hashlib
import tempfile
from pathlib import Path

import cv2
import numpy as np

from painwatch.arrays import Floats
from painwatch.downloads import Asset, cache_folder, fetch


class Backbone:
    """Must not be shared between threads: a shared Net gives wrong results silently."""

    def __init__(self, onnx_model: bytes) -> None:
        self._net = cv2.dnn.readNetFromONNX(np.frombuffer(onnx_model, np.uint8))

    def __call__(self, crop: Floats) -> Floats:
        self._net.setInput(np.ascontiguousarray(np.broadcast_to(crop, (1, 3, *crop.shape[1:]))))
        return self._net.forward().ravel()


def with_weights(graph: bytes, weights: Asset) -> bytes:
    """Fill a weight-free ONNX graph by tensor name. The result is cached under its own hash."""
    prefix = f"backbone-{hashlib.sha256(graph + weights.sha256.encode()).hexdigest()[:16]}"

    def name_of(model: bytes) -> str:
        return f"{prefix}-{hashlib.sha256(model).hexdigest()[:16]}.onnx"

    for path in cache_folder().glob(f"{prefix}-*.onnx"):
        if path.name == name_of(cached := path.read_bytes()):
            return cached

    import onnx  # slow to import, and not in Lambda, whose bundles are complete
    from safetensors import safe_open

    model = onnx.load_model_from_string(graph)
    with safe_open(fetch(weights), framework="numpy") as tensors:
        for tensor in model.graph.initializer:
            tensor.raw_data = tensors.get_tensor(tensor.name).astype("<f4").tobytes()
    filled: bytes = model.SerializeToString()
    name = name_of(filled)
    with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
        Path(scratch, name).write_bytes(filled)
        Path(scratch, name).replace(cache_folder() / name)
    return filled
