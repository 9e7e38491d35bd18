"""Results for stdout, and messages for stderr."""

import dataclasses
import json
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pixkin.paths import WINDOWS
from pixkin.text import counted, printable, spelled

if TYPE_CHECKING:
    from PIL.Image import Image

    from pixkin.collection import Collection
    from pixkin.results import Failure

_MESSAGES_SHOWN = 20


def say(message: str) -> None:
    """A line for the user that is no part of the results."""
    print(printable(message), file=sys.stderr, flush=True)


def say_some(messages: Sequence[str], where: str) -> None:
    """The first messages, and `where` to find the rest."""
    for message in messages[:_MESSAGES_SHOWN]:
        say(message)
    if len(messages) > _MESSAGES_SHOWN:
        say(f"And {len(messages) - _MESSAGES_SHOWN:,} more; {where}.")


def say_skipped(skipped: Sequence["Failure"], where: str) -> None:
    """The first files that were left out, each with the reason, and `where` to find the rest."""
    say_some([f"Skipped {spelled(each.path)}: {each.reason}" for each in skipped], where)


def say_what_was_not_compared(collection: "Collection", skipped: Sequence["Failure"], sought: str) -> None:
    """Name the files that were out of reach, among which there may be more of what was `sought`."""
    if skipped:
        say(f"{counted(len(skipped), 'file')} could not be compared, so there may be more {sought}.")
        say_some([f"  {each.path}: {each.reason}" for each in skipped], "plug in their drive, or run: pixkin index")
    if sought != "sources" and collection.has_tiles:
        say("Tiled pictures were compared only byte for byte.")
    if missing := collection.info().missing:
        say(f"Not compared: {counted(missing, 'file')} missing at the last scan.")


def noun_for(collection: "Collection") -> str:
    """What to call the things that a collection searches, when they are counted."""
    if not collection.has_tiles:
        return "picture"
    return "tile" if collection.info().tiles == collection.pictures(limit=0, distinct=True).total else "tile or picture"


def command_line(words: str) -> str:
    """A command for the user to type next, on the collection that the running one was given."""
    path = click.get_current_context().params.get("path")
    return f"pixkin {words}" if path is None else f"pixkin {words} -c {quoted(path)}"


def quoted(word: str) -> str:
    """A word as it is typed in this system's shell."""
    safe = shlex.quote(word)
    return f'"{word}"' if WINDOWS and safe != word else safe  # cmd.exe knows no single quotes


def say_how_to_undo(change: int | None) -> None:
    """Name the command that takes this change back, if there was a change."""
    if change is not None:
        say(f"To take this back, run: {command_line(f'undo {change}')}")


def show(line: str = "") -> None:
    """A line of results for a person to read."""
    click.echo(printable(line).encode(sys.stdout.encoding or "utf-8", "backslashreplace"))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if fields.get("region") and fields.get("path"):  # the region has a field of its own
            fields["path"] = os.fspath(fields["path"])
        return fields
    if isinstance(value, datetime):
        return value.isoformat()
    return spelled(value) if isinstance(value, Path) else value.tolist()


def show_json(result: object) -> None:
    """A result's fields as JSON, with paths as text and times in ISO 8601."""
    click.echo(json.dumps(result, default=_plain, allow_nan=False, indent=2 if sys.stdout.isatty() else None))


def show_paths(paths: Sequence[Path | str], null: bool, as_json: bool = False) -> None:
    """One path a line: byte for byte for another program, and made safe for a terminal. Tiles are spelled."""
    if as_json:
        show_json(paths)
    elif null or not sys.stdout.isatty():
        click.echo(b"".join(os.fsencode(spelled(path)) + (b"\0" if null else b"\n") for path in paths), nl=False)
    else:
        for path in paths:
            show(spelled(path))


def write_drawing(drawing: "Image", path: str) -> None:
    """Save a drawing, and say where."""
    from pixkin.drawing.saving import save_png

    say(f"Wrote {save_png(drawing, path)}")


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, right-aligned under a heading that starts with >. A pipe gets tabs."""
    lines = [[name.lstrip(">") for name in header], *([printable(str(cell)) for cell in row] for row in rows)]
    if not sys.stdout.isatty():
        click.echo("\n".join(map("\t".join, lines)).encode())
        return
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, header, strict=True)
        show("  ".join(cell.rjust(n) if name[:1] == ">" else cell.ljust(n) for cell, n, name in cells).rstrip())
