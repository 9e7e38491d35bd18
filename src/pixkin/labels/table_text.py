"""From a table's file to its text."""

from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from pixkin.errors import InputError, reason_for

LARGEST_BYTES = 250_000_000  # a million rows of 250 bytes; the text is held in memory, and the rows are not
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_WESTERN = "windows-1252"
_NO_FIT = "latin-1"  # decodes any bytes, so the library never goes on to guess by statistics


class TableText(NamedTuple):
    """`guessed` says that the file is not Unicode, and was read as Western Windows for want of a named encoding."""

    text: str
    guessed: bool


def read_text(path: Path, encoding: str | None) -> TableText:
    """Decode with `encoding`. Without one, go by the byte order mark, then UTF-8, then Western Windows."""
    data = _read_bytes(path)
    if encoding:
        try:
            text, used = data.decode(encoding), None
        except UnicodeError:
            raise InputError(f"{path} is not text in {encoding}. Give another --encoding, or none.") from None
        except (LookupError, ValueError):
            raise InputError(
                f"There is no encoding called {encoding}. Give --encoding a name such as cp1251, shift_jis or gbk."
            ) from None
    else:
        decoded = UnicodeDammit(data, user_encodings=["utf-8", _WESTERN, _NO_FIT])
        text, used = decoded.unicode_markup or "", decoded.original_encoding
    if "\0" in text:
        raise InputError(
            f"{path} holds NUL characters, so it is damaged or no text. If it is UTF-16, give --encoding utf-16-le."
        )
    if used == _NO_FIT:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Western Windows. Save it as CSV UTF-8, or name its encoding, as"
            " in --encoding cp1251 or shift_jis."
        )
    return TableText(text.lstrip("\ufeff"), used == _WESTERN)


def _read_bytes(path: Path) -> bytes:
    too_large = InputError(f"{path} is past the limit of {LARGEST_BYTES // 10**6} MB for a table of labels. Split it.")
    try:
        if (size := path.stat().st_size) > LARGEST_BYTES:
            raise too_large
        with open(path, "rb") as file:
            data = file.read() if size and path.is_file() else file.read(LARGEST_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"Cannot read {path}: {reason_for(error)}.") from error
    if len(data) > LARGEST_BYTES:
        raise too_large
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{path} is a workbook. Save it as CSV first.")
    if data in (b"", "\ufeff".encode()):
        raise InputError(f"{path} is empty.")
    return data
