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


class GrimaceError(BaselineError):
    """The face looks pained. It serves as a resting face only once someone confirms it."""


class DatasetError(PainwatchError):
    """A dataset or a table of predictions cannot be used as it is."""


class StoppedError(PainwatchError):
    """A training was asked to stop, and has saved its place."""


class StayError(PainwatchError):
    """The request does not fit the present state of the stay or the bed."""


class StaleError(PainwatchError):
    """The stay has changed since the person who is acting on it last looked."""


class NotFoundError(PainwatchError):
    """No such stay, alert, camera or model is stored."""


class StoreError(PainwatchError):
    """AWS did not do all that was asked. Trying again may succeed."""
