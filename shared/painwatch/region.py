"""The part of a camera's picture that shows the bed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Region:
    """A rectangle in fractions of the upright picture's width and height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def __post_init__(self) -> None:
        if not (0 <= self.left < self.right <= 1 and 0 <= self.top < self.bottom <= 1):
            raise ValueError(f"{self} needs 0 <= left < right <= 1 and 0 <= top < bottom <= 1")

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom
