"""Every error that pixkin raises on purpose."""

import errno


class PixkinError(Exception):
    """Base of every error raised on purpose. Its message is written for the user."""


class InputError(PixkinError, ValueError):
    """An argument, option or table that cannot be used."""


class ImageError(PixkinError):
    """A picture that cannot be read."""


class NotAnImageError(ImageError):
    """Bytes of no image format that pixkin reads."""


class NoPictureError(NotAnImageError):
    """A sound file that holds no picture to index, such as a DICOM report."""


class ReadError(OSError):
    """The system failed to give bytes that a file has. It is an OSError, like a failure to open the file."""


class MissingExtraError(ImageError):
    """A picture whose decoder is in an extra that is not installed."""


class NotFoundError(PixkinError):
    """An id that names nothing, or a picture whose file is gone."""


class NotReadyError(PixkinError):
    """A result that is still being worked out."""


class ModelError(PixkinError):
    """A neural model that cannot be had or run."""


class WorkerError(PixkinError):
    """A cluster or an executor that cannot do the work."""


class CollectionError(PixkinError):
    """A collection that is absent, damaged, read-only, too new or on a full disk."""


class BusyError(CollectionError):
    """Another writer holds the collection."""


class StaleError(CollectionError):
    """What the caller saw has changed since, so nothing was done."""


def install_hint(extra: str) -> str:
    """The end of a sentence that says which extra is needed, and how to install it."""
    return f'the {extra} extra: in pixkin\'s source folder, run pip install ".[{extra}]"'


def reason_for(error: OSError) -> str:
    """The cause of a failure of the operating system, to stand inside a sentence."""
    return (error.strerror or str(error)).lower()


def is_disk_error(error: Exception) -> bool:
    """Whether the system is at fault, and not the file. Outside a read, EINVAL comes from seeking a bad offset."""
    return isinstance(error, ReadError) or (isinstance(error, OSError) and error.errno not in (None, 0, errno.EINVAL))
