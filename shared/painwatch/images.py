"""Turns image files into upright RGB pixels, within stated limits."""

import io
import os
import warnings
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from painwatch.arrays import Pixels
from painwatch.errors import UnreadableError

Picture: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Pixels

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff"})
MAX_PIXELS = 64_000_000
MAX_IMAGE_BYTES = 128 * 2**20

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")
_TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
# A JPEG decodes far faster at a fraction of its size. A face that the detector can find in a
# picture this long is still wider than the crop that is scored.
_ENOUGH_SIDE_PX = 1920
_REDUCTIONS = ((4, cv2.IMREAD_REDUCED_GRAYSCALE_4), (2, cv2.IMREAD_REDUCED_GRAYSCALE_2))
# EXIF orientation -> (transpose first, then cv2.flip's code)
_UPRIGHT = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1),
            7: (True, -1), 8: (True, 0)}  # fmt: skip

# MAX_PIXELS is the stricter limit, and its error says more than Pillow's warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def pixels_of(picture: Picture) -> Pixels:
    if isinstance(picture, str | os.PathLike):
        return read_image(Path(picture))
    if isinstance(picture, bytes | bytearray | memoryview):
        return decode_image(bytes(picture))
    if isinstance(picture, Image.Image):
        picture = _from_pillow(picture)
    array = np.atleast_3d(np.asarray(picture))
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] not in (1, 3, 4):
        raise ValueError(f"image is {array.dtype} {array.shape}; need uint8 (height, width, 3) RGB")
    if array.size == 0:
        raise UnreadableError("empty image")
    check_size(array.shape[1], array.shape[0])
    return np.ascontiguousarray(np.broadcast_to(array[..., :3], (*array.shape[:2], 3)))


def read_image(path: Path) -> Pixels:
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise UnreadableError(f"file is over the limit of {MAX_IMAGE_BYTES // 2**20} MiB")
        return decode_image(path.read_bytes())
    except OSError as error:
        raise UnreadableError(f"cannot read the file: {error.strerror}") from error


def decode_image(data: bytes) -> Pixels:
    """Pillow reads the header, so that limits hold before OpenCV decodes a single pixel."""
    if not data:
        raise UnreadableError("empty file")
    try:
        header = Image.open(io.BytesIO(data), formats=_FORMATS)
        # The base method: PNG's own decodes the whole picture to look for more chunks.
        orientation = Image.Image.getexif(header).get(ExifTags.Base.Orientation, 1)
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"image is {_TOO_MANY_PIXELS}") from error
    except UnidentifiedImageError as error:
        raise UnreadableError("not a JPEG, PNG, WebP, BMP or TIFF image") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableError("truncated or damaged image header") from error
    check_size(*header.size)

    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    if header.format in ("JPEG", "MPO"):
        flags |= next((f for by, f in _REDUCTIONS if max(header.size) >= by * _ENOUGH_SIDE_PX), 0)
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error as error:
        raise UnreadableError(f"unsupported {header.format} image") from error
    if pixels is None:
        raise UnreadableError(f"truncated or damaged {header.format} image")
    # OpenCV's TIFF decoder turns the picture upright whatever the flags say.
    return pixels if header.format == "TIFF" else _upright(pixels, orientation)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(f"{width} x {height} pixels is {_TOO_MANY_PIXELS}")


def encode_image(pixels: Pixels, suffix: str = ".jpg") -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def _upright(pixels: Pixels, orientation: int) -> Pixels:
    transpose, flip = _UPRIGHT.get(orientation, (False, None))
    if transpose:
        pixels = cv2.transpose(pixels)
    return pixels if flip is None else cv2.flip(pixels, flip)


def _from_pillow(image: Image.Image) -> Pixels:
    check_size(*image.size)
    try:
        upright = ImageOps.exif_transpose(image)
    except OSError as error:  # an opened image is decoded only now
        raise UnreadableError("truncated or damaged image") from error
    if upright.mode.startswith("I;16"):  # which `convert` would clip to white
        return np.asarray(np.asarray(upright) >> 8, np.uint8)
    return np.asarray(upright.convert("RGB"))
