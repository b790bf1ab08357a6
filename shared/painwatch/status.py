"""What became of a frame. Only `ok` has a score: cannot see is not no pain."""

from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    NO_FACE = "no_face"
    MULTIPLE_FACES = "multiple_faces"
    POOR_QUALITY = "poor_quality"
    UNREADABLE = "unreadable"
