"""`pixkin duplicates`: groups of copies, and marking pictures as different."""

from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.image_arguments import parse_images
from pixkin.cli.output import (
    say,
    say_how_to_undo,
    show,
    show_json,
    write_drawing,
)
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted

if TYPE_CHECKING:
    from pixkin.collection import Collection
    from pixkin.selection import Filters

_DRAWN_GROUPS = 100


@click.command()
@click.option("--different", nargs=2, metavar="A B", help="Remember that these are not copies.")
@options.filters
@click.option("--out", metavar="FILE.png", help=f"Also draw the first {_DRAWN_GROUPS} groups as a contact sheet.")
@options.collection
@options.as_json
def duplicates(
    different: tuple[str, str] | None, filters: "Filters", out: str | None, path: str | None, as_json: bool
) -> None:
    """List groups of exact and of near copies, the best copy first. Nothing is deleted."""
    collection = options.opened(path)
    if different and (out or filters) and not as_json:
        raise click.UsageError("--different takes no filter and no --out.")
    if different:
        _mark_different(collection, *different)
        if not as_json:
            return
    with progress_bar() as progress:
        groups = collection.duplicates(progress=progress, **filters)
    if out and groups:
        from pixkin.drawing.sheets import duplicates_sheet

        write_drawing(duplicates_sheet(groups[:_DRAWN_GROUPS]), out)
    if as_json:
        show_json(groups)
    for group in [] if as_json else groups:
        show(f"{len(group.paths)} {'exact' if group.exact else 'near'} copies")
        for each in group.paths:
            show(f"  {'best' if each == group.best else '    '}  {each}")
    exact = sum(group.exact for group in groups)
    say(f"{counted(exact, 'group')} of exact copies, and {len(groups) - exact:,} of near ones.")


def _mark_different(collection: "Collection", first: str, second: str) -> None:
    """Either word may be -, and every picture on stdin is then marked as different from the other one."""
    (one,), others = sorted(parse_images([first], [second]), key=len)
    report = collection.mark_different(one, others)
    if report.marked:
        say(f"Marked {counted(report.marked, 'pair')} as different, which will not be grouped again.")
    else:
        say("Nothing changed: they are marked as different already.")
    say_how_to_undo(report.change)
