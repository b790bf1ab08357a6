"""Names for the array types that pass between stages."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[Any]  # uint8; (height, width, 3) in RGB order, or (height, width)
Floats: TypeAlias = NDArray[Any]  # float32 unless a comment says otherwise
Indices: TypeAlias = NDArray[Any]  # integers
Mask: TypeAlias = NDArray[Any]  # booleans
