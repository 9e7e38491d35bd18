"""What the labels in another program's table stand for: which are no class, and which are one class."""

import re
from collections import Counter
from collections.abc import Collection
from decimal import Decimal

# What pandas, R, databases and spreadsheets in several languages write for a missing value. Letter case counts, since
# Na and Nan can be classes, and so can None.
_MISSING = re.compile(
    r"nan|NaN|NAN|NaT|NA|<NA>|N/A|n/a|NULL|null|\\N|\[\]"
    r"|#(N/A|NA|NV|N/D|N/B|\u041d/\u0414|NAME\?|NULL!|NUM!|REF!|VALUE!|DIV/0!|SPILL!|WERT!|BEZUG!|VALEUR!)|Err:\d{3}"
)
# Not 1.000, which is a thousand in much of the world, and not 1e5 without a sign, which is as likely a well or a code.
_WHOLE = re.compile(r"-?\d+([.,](00?|0{4,})|([.,]\d+)?[eE]\+\d\d?)")
_WIDE_DIGITS = {0xFF10 + digit: str(digit) for digit in range(10)}  # as Japanese and Chinese keyboards type them
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_NESTED = re.compile(r"""(\{\s*["']|\[\s*(["'{]|[\d.]+,)).*[]}]""", re.DOTALL)
_DITTO = ('"', "''", "\u3003", "\u201d", '-"-')


def is_missing(label: str) -> bool:
    """Whether this is a program's way to write that there is no value."""
    return bool(_MISSING.fullmatch(label))


def fault_of(label: str) -> str | None:
    """Why this cell stands for something else than one class of that name, if it does."""
    if label in _DITTO:
        return "its label is a ditto mark; write the label out"
    return "its label is a list or a record, but a picture has one label" if _NESTED.fullmatch(label) else None


def one_spelling(labels: Counter[str], existing: Collection[str]) -> dict[str, str]:
    """The class for each label: Gull and gull are one, and so are 1 and 1.0.

    The collection's spelling is used, or else the commonest. Spellings that the collection has both of stay apart, and
    so do single letters. Whole numbers lose their ".0", unless the table has fractions too.
    """
    fractions = any(_FRACTION.fullmatch(label) and not _WHOLE.fullmatch(label) for label in labels)
    usual = {
        _key(label): " ".join((label if fractions else _whole(label)).split())
        for label, _ in reversed(labels.most_common())
    }
    usual |= {_key(name): name for name in existing}
    return {label: label if label in existing else usual[_key(label)] for label in labels}


def _whole(label: str) -> str:
    """A whole number in plain digits, and any other label as it is."""
    if _WHOLE.fullmatch(label) and (number := Decimal(label.replace(",", "."))) == int(number):
        return str(int(number))
    return label.translate(_WIDE_DIGITS) if label.isdecimal() else label


def _key(label: str) -> str:
    return _whole(label) if len(label) == 1 else " ".join(_whole(label).casefold().split())
