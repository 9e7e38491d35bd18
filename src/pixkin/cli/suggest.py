"""`pixkin suggest`: what to label next."""

from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import say, show_paths, write_drawing
from pixkin.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from pixkin.selection import Filters


@click.command()
@click.option("-k", "-n", "count", type=click.IntRange(1), default=10, show_default=True, help="How many.")
@options.filters
@click.option("--out", metavar="FILE.png", help="Also draw them as a contact sheet.")
@options.null
@options.collection
@options.as_json
def suggest(count: int, filters: "Filters", out: str | None, null: bool, path: str | None, as_json: bool) -> None:
    """List the images most worth labelling next."""
    with progress_bar() as progress:
        paths = options.opened(path).suggest(count, progress=progress, **filters)
    if out:
        from pixkin.drawing.sheets import Section, Tile, contact_sheet, short_name

        write_drawing(contact_sheet([Section("Worth labelling", [Tile(p, [short_name(p)]) for p in paths])]), out)
    show_paths(paths, null, as_json)
    if not paths:
        say("No unlabelled picture passes the filters." if filters else "There is no unlabelled picture.")
