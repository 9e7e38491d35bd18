"""Storing labels: all that were asked for, or none."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pixkin.errors import InputError
from pixkin.indexing.finding import class_files, named_as_image
from pixkin.indexing.reading import content_hash
from pixkin.paths import absolute, as_path, resolve, same_file
from pixkin.results import LabelReport
from pixkin.store.catalog import Catalog

MOST_CLASSES = 2000
LONGEST_LABEL = 200
_PROBLEMS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Entry:
    """A wish to label a content, or to clear its label with None. `source` names it in messages."""

    source: str
    content: int
    label: str | None


def clean_label(label: object) -> str:
    if isinstance(label, bool) or not (isinstance(label, str) or hasattr(label, "__index__")):
        raise InputError(f"A label is text, not {label!r}.")
    # Bytes that are not UTF-8, from a folder's name or the command line, are spelled out.
    text = str(label).encode(errors="surrogateescape").decode(errors="backslashreplace")
    text = re.sub(r"[\t\r\n]+", " ", unicodedata.normalize("NFC", text)).strip()
    if not text or len(text) > LONGEST_LABEL or "\0" in text:
        raise InputError(f"A label has 1 to {LONGEST_LABEL} characters, so {text[:40]!r} cannot be one.")
    return text


def locate(catalog: Catalog, path: str | os.PathLike[str]) -> int | None:
    """The content of this file: by its recorded name, or else by its bytes, which finds links and copies."""
    folder, name = os.path.split(os.fsencode(absolute(path)))
    content = catalog.files.content_at(folder, name) or catalog.files.content_at(resolve(os.fsdecode(folder)), name)
    if content or not os.path.isfile(whole := os.path.join(folder, name)):
        return content
    try:
        with open(whole, "rb") as file:
            return catalog.files.content_with(content_hash(file))
    except OSError:
        return None


def from_mapping(
    catalog: Catalog, labels: Mapping[str | os.PathLike[str], str | None]
) -> tuple[list[Entry], list[str]]:
    entries, problems = [], []
    for path, label in labels.items():
        if content := locate(catalog, path):
            entries.append(Entry(os.fspath(path), content, None if label is None else clean_label(label)))
        else:
            problems.append(f"{path} is not an image of the collection; check the path, or index its folder")
    return entries, problems


def from_folders(catalog: Catalog, top: bytes) -> tuple[list[Entry], list[str]]:
    """Each image below `top` gets the name of the subfolder that it is in."""
    entries, problems = [], []
    for path, name in class_files(top):
        if content := locate(catalog, as_path(path)):
            entries.append(Entry(os.fsdecode(path), content, clean_label(name)))
        elif named_as_image(path):
            problems.append(f"{as_path(path)} is not in the collection")
    if not entries:
        raise InputError(
            f"No image in the subfolders of {as_path(top)} is in the collection. Run pixkin index on it first."
        )
    return entries, problems


def store(catalog: Catalog, entries: Iterable[Entry], problems: Sequence[str], *, skip: bool) -> LabelReport:
    """With `skip`, problems and conflicts are reported and the rest is stored. Without, they stop everything."""
    first: dict[int, Entry] = {}
    problems, disputed = list(problems), set()
    for entry in entries:
        earlier = first.setdefault(entry.content, entry)
        if earlier.label != entry.label:
            disputed.add(entry.content)
            relation = "the same file" if same_file(earlier.source, entry.source) else "the same picture"
            problems.append(
                f"{earlier.source} and {entry.source} are {relation}, but labelled {earlier.label} and {entry.label}"
            )
    if problems and not skip:
        more = [f"and {len(problems) - _PROBLEMS_SHOWN:,} more"] if len(problems) > _PROBLEMS_SHOWN else []
        raise InputError("\n  ".join(["No label was changed:", *problems[:_PROBLEMS_SHOWN], *more]))
    wanted = {content: entry.label for content, entry in first.items() if content not in disputed}
    given = {content: label for content, label in wanted.items() if label is not None}
    with catalog.database.transaction():
        catalog.labels.clear(wanted.keys() - given.keys())
        catalog.labels.put(given)
        if (classes := len(catalog.labels.names())) > MOST_CLASSES:
            raise InputError(
                f"That would make {classes:,} classes, past the limit of {MOST_CLASSES:,}. No label was changed."
            )
    return LabelReport(len(given), len(wanted) - len(given), problems)


def mark_different(catalog: Catalog, first: str | os.PathLike[str], second: str | os.PathLike[str]) -> None:
    entries, problems = from_mapping(catalog, dict.fromkeys((first, second)))
    if problems:
        raise InputError(f"{problems[0]}.")
    if entries[0].content == entries[-1].content:
        raise InputError(f"{first} and {second} are the same to the byte, so they cannot be marked as different.")
    catalog.labels.mark_different([(entries[0].content, entries[1].content)])
