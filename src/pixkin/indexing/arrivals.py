"""Files that may still be arriving, as a download that has stalled is.

Such a file cannot be told from a truncated one, except by waiting. So a failure that a half-written file would explain
is recorded in weaker words, until a scan finds that the file has not been written to for some minutes.
"""

import os
import re
import time

from pixkin.paths import reachable

PATIENCE = 300  # seconds, to outlast a connection that drops and comes back

_ARRIVING = "it may be an incomplete file that is still being written"
_CLAIMS_DAMAGE = re.compile("damaged|truncated|cut short")
_LACKS_ITS_START = re.compile("is empty|not an image|has no pixels|OpenSlide does not know")


def is_recent(path: bytes) -> bool:
    """Whether a file was written to in the last minutes. The clock of a network drive may be ahead of this one."""
    try:
        return abs(time.time() - os.stat(reachable(path)).st_mtime) < PATIENCE
    except OSError:
        return False


def as_known_now(path: bytes, reason: str) -> str:
    """What can be said of a file that has just failed for this reason."""
    if _CLAIMS_DAMAGE.search(reason) and is_recent(path):
        return f"{_ARRIVING}; if it stays so, {reason}"
    if _LACKS_ITS_START.search(reason) and is_recent(path):
        return f"{reason}, but {_ARRIVING}"
    return reason


def as_known_later(reason: str, mtime: int) -> str:
    """What can be said without a look at the disk, of a file that had this time of writing, in nanoseconds.

    It may have been completed since it was read, so only a scan can call it damaged.
    """
    if not is_provisional(reason) or time.time() - mtime / 1e9 < PATIENCE:
        return reason
    plain = reason.replace(f"{_ARRIVING}; if it stays so, ", "").replace(f", but {_ARRIVING}", "")
    return f"{plain}, unless it has been completed since it was read"


def is_provisional(reason: str) -> bool:
    """Whether a reason holds only while its file is recent."""
    return _ARRIVING in reason
