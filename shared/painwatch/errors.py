"""Failures that the user can put right. Anything else that is raised is a bug."""


class PainwatchError(Exception):
    """The message names the cause and is fit to show as it is."""


class UnreadableError(PainwatchError):
    """The bytes are not a picture, video or upload within the stated limits."""


class DownloadError(PainwatchError):
    """A third-party file could not be fetched, or is not the expected one."""


class BundleError(PainwatchError):
    """A model bundle is missing, damaged or of an unknown format."""


class BaselineError(PainwatchError):
    """The pictures cannot serve as a resting face."""


class DatasetError(PainwatchError):
    """A dataset or a table of predictions cannot be used as it is."""


class StayError(PainwatchError):
    """An admission or discharge conflicts with the camera's other stays."""
