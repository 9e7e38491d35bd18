"""`pixkin undo`: take a change back."""

from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import command_line, say, say_how_to_undo, show, show_json
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted

if TYPE_CHECKING:
    from pixkin.results import Change, UndoReport

# What a report counts, in the singular and the plural, by the kind of the change.
_COUNTED = {"different": ("mark", "marks"), "forget": ("label or mark", "labels or marks")}


@click.command()
@click.argument("change", type=click.IntRange(1), required=False)
@options.collection
@options.as_json
def undo(change: int | None, path: str | None, as_json: bool) -> None:
    """Take back a change of labels, marks or class names.

    CHANGE is a number from `pixkin history`. By default it is the latest, even if that is an undo: a
    second undo puts the change back. To go further back, give a number.
    """
    collection = options.opened(path)
    with progress_bar() as progress:
        report = collection.undo(change, progress=progress)
    changes = {each.id: each for each in collection.history()}
    origin, redone = changes[report.undid], False  # the act that this is, or at the end of a chain of undos
    while origin.undoes in changes:
        origin, redone = changes[origin.undoes], not redone
    if as_json:
        show_json(report)
    else:
        _show_report(report, origin, redone)
    if redone and change is None and report.change is not None:
        say("With no number, undo takes back the latest change, and that was an undo.")
    say_how_to_undo(report.change)
    earlier = [each for each in changes.values() if each.id < origin.id and each.undoes is None and not each.undone]
    if change is None and earlier:
        first = f"{command_line(f'undo {report.change}')} and then " if redone and report.change is not None else ""
        say(f"To go further back, run: {first}{command_line(f'undo {earlier[0].id}')}")
        say(f"Change {earlier[0].id} is: {earlier[0].summary}")


def _show_report(report: "UndoReport", origin: "Change", redone: bool) -> None:
    one, many = _COUNTED.get(origin.kind, ("label", "labels"))

    def amount(count: int) -> str:
        return f"{count:,} {one if count == 1 else many}"

    kept = f"Left {amount(report.kept)} alone that later changes had set."
    if report.change is None:
        show(f"Nothing is left to take back of change {report.undid}: {report.summary}")
        if report.kept:
            show(kept)
        return
    replaced = f", replacing {counted(report.replaced, 'label')}" if report.replaced else ""
    if redone:
        show(f"Took back an undo, so change {origin.id} holds again: {origin.summary}")
    else:
        show(f"Took back change {report.undid}: {report.summary}")
    if origin.kind != "names":
        state = "that undo" if redone else "it"
        show(f"Restored {amount(report.restored)} to the state before {state}{replaced}. {kept}")
    if origin.kind == "forget" and not redone:
        show("Of the missing files, only those with labels or marks are listed again. A scan finds any that come back.")
    if report.waiting:
        show(
            f"{counted(report.waiting, 'label')} will wait, for pictures that are in no indexed file. See: pixkin info"
        )
