"""The words that branches may be named with. `vocabulary.txt` holds them, and explains its own form."""

import functools
import re
from importlib.resources import files
from typing import NamedTuple

_HEADING = re.compile(r"\[(?P<kind>.+)\] (?P<text>.+)")
_WORD = re.compile(r"(?P<mark>[?~])?(?P<word>[^(]+)(?:\((?P<irregular>=)?(?P<plural>.+)\))?")


class Word(NamedTuple):
    """`text` is what the model reads. `name` is None for a decoy. `kind` is a broader name that is true too.

    A word `overlaps` if it is often true together with another of its kind.
    """

    text: str
    name: str | None
    kind: str | None = None
    singular: str | None = None
    overlaps: bool = False


@functools.cache
def vocabulary() -> tuple[Word, ...]:
    """All the words, in the order of the file."""
    words, kind, text = [], None, "{}"
    for line in files(__package__).joinpath("vocabulary.txt").read_text("utf-8").splitlines():
        if heading := _HEADING.fullmatch(line):
            kind, text = None if heading["kind"] == "-" else heading["kind"], heading["text"]
        elif not line.startswith("#"):
            words += [_word(entry, text, kind) for entry in line.split(", ") if entry]
    return tuple(words)


def _word(entry: str, text: str, kind: str | None) -> Word:
    parts = _WORD.fullmatch(entry)
    assert parts, entry
    read = name = parts["word"]
    if plural := parts["plural"]:
        read = f"{'an' if re.match('[aeiou]|X-|MRI', name) else 'a'} {name}"
        name = plural if parts["irregular"] else name + plural
    if parts["mark"] == "?":
        return Word(text.format(read), None, kind, overlaps=True)
    return Word(text.format(read), name, kind, parts["word"], overlaps=bool(parts["mark"]) or name == kind)
