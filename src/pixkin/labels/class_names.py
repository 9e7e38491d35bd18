"""The names of classes: their stored form, and those that pictures are sorted by before they have labels.

Each of the latter has a text, which the model reads.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from typing import TypeAlias

import numpy as np

from pixkin import checks
from pixkin.bounds import LONGEST_LABEL, MOST_CLASSES
from pixkin.errors import InputError
from pixkin.name_lists import entries
from pixkin.store.catalog import Catalog

Names: TypeAlias = str | Iterable[str] | Mapping[str, str | None]

_NAMES_SHOWN = 5  # in the history
_RESPELT = 0.75  # the share of letters that a name has in common with its misspelling
_LONGEST_MERGED = 120  # characters in the joined text of two classes: well within what a model reads


def clean_label(label: object) -> str:
    """A label in the form in which it is stored. A whole number counts as its digits."""
    if not (isinstance(label, str) or checks.is_whole(label)):
        raise checks.refusal("A label", "text", label)
    try:
        # Bytes that are not UTF-8, from a folder's name or the command line, are spelled out.
        text = str(label).encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:
        raise checks.refusal("A label", "valid text", label) from None
    text = re.sub(r"[\t\r\n]+", " ", unicodedata.normalize("NFC", text)).strip()
    if not text or len(text) > LONGEST_LABEL or "\0" in text:
        raise InputError(f"A label has 1 to {LONGEST_LABEL} characters, so {text[:40]!r} cannot be one.")
    return text


def checked(names: Names) -> dict[str, str]:
    """Each name with its text, in the order of the names.

    An entry is "name" or "name=description". One string may hold them all.
    """
    if isinstance(names, str):
        names = entries(names)
    if not np.iterable(names) or isinstance(names, bytes):
        raise checks.refusal("names", "a list of names, or a mapping from names to descriptions", names)
    pairs = names.items() if isinstance(names, Mapping) else map(_parted, names)
    found: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for given, description in pairs:
        name = clean_label(given)
        if (key := _key(name)) in spellings:
            raise InputError(f"The names {spellings[key]} and {name} are the same. Give each class once.")
        text = "" if description is None else checks.text("A description", description).strip()
        spellings[key], found[name] = name, text or as_words(name)
        if len(found) > MOST_CLASSES:
            raise InputError(f"There may be at most {MOST_CLASSES:,} names.")
    return dict(sorted(found.items()))


def as_words(name: str) -> str:
    """A name as people would write it in a sentence: "AnnualCrop" and "annual_crop" become two words."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|[\s_-]+", " ", name).strip() or name


def spelt_as_labels(catalog: Catalog, names: Mapping[str, str]) -> dict[str, str]:
    """The names, with one that differs from a label only by case or spaces spelt as that label."""
    labels = catalog.annotations.class_names() if names else []
    spelt = {_key(label): label for label in labels} | {_key(name): name for name in labels if name in names}
    return {name if name in labels else spelt.get(_key(name), name): text for name, text in names.items()}


def rename(catalog: Catalog, old: str, new: str) -> list[dict[str, str]] | None:
    """Rename one of the stored names, if it is one. Returns the names before and after, for `put_back`.

    The class keeps its pictures: the model goes on reading the old text, unless only its spelling was mended.
    """
    before = spelt_as_labels(catalog, catalog.settings.names)
    if old not in before or old == new:
        return None
    after = dict(before)
    text = after.pop(old)
    if text == as_words(old) and SequenceMatcher(None, _key(old), _key(new)).ratio() >= _RESPELT:
        text = after.get(new, as_words(new))
    both = " or ".join(dict.fromkeys([after.get(new, text), text]))
    after[new] = both if len(both) <= _LONGEST_MERGED else after.get(new, text)
    catalog.settings.names = after = dict(sorted(after.items()))
    return [before, after]


def store(catalog: Catalog, names: dict[str, str]) -> None:
    """Sort by these names from now on, as a change of the history. Call it inside a transaction."""
    if (before := catalog.settings.names) == names:
        return
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    summary = (
        f"Set the class names {', '.join(list(names)[:_NAMES_SHOWN])}{more}" if names else "Dropped the class names"
    )
    catalog.log.record("names", summary, 0, [], details=[before, names])
    catalog.settings.names = names


def put_back(catalog: Catalog, renamed: list[dict[str, str]] | None, *, again: bool) -> bool:
    """Undo what `store` or `rename` did, or do it `again`, unless the names were set since. Says whether it did."""
    if renamed is None or catalog.settings.names != renamed[not again]:
        return False
    catalog.settings.names = renamed[again]
    return True


def lookalikes(before: Iterable[str], after: Iterable[str]) -> list[str]:
    """A note on each new class that differs from another only by case, spaces or a plural ending."""
    old, seen, notes = list(before), dict[str, str](), []
    for name in dict.fromkeys([*old, *after]):
        other = seen.setdefault(re.sub("(?<=..)(e?s|e)+$", "", _key(name).replace(" ", "")), name)
        if other != name and name not in old:
            notes.append(f"{name} is a new class, beside {other}. If they are one, rename it: that merges them.")
    return notes


def _parted(entry: object) -> tuple[object, str | None]:
    if not isinstance(entry, str):
        return entry, None
    name, _, description = entry.partition("=")
    return name, description


def _key(name: str) -> str:
    return as_words(name).casefold()
