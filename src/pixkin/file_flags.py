"""What Windows and macOS say of a file besides its size and times."""

import os
import stat

# FILE_ATTRIBUTE_OFFLINE, _RECALL_ON_OPEN and _RECALL_ON_DATA_ACCESS, and SF_DATALESS. Python 3.11 lacks most of them.
_WINDOWS_ELSEWHERE = 0x1000 | 0x4_0000 | 0x40_0000
_MACOS_ELSEWHERE = 0x4000_0000


def is_placeholder(status: os.stat_result) -> bool:
    """Whether the file's data are in the cloud, so that reading it would download it."""
    return _has(status, _WINDOWS_ELSEWHERE, _MACOS_ELSEWHERE)


def is_hidden(status: os.stat_result) -> bool:
    """Whether the system marks this file or folder as hidden."""
    return _has(status, stat.FILE_ATTRIBUTE_HIDDEN, stat.UF_HIDDEN)


def _has(status: os.stat_result, attributes: int, flags: int) -> bool:
    return bool(getattr(status, "st_file_attributes", 0) & attributes or getattr(status, "st_flags", 0) & flags)
