"""`pixkin suggest`: what to label next."""

from typing import TYPE_CHECKING

import click

from pixkin.bounds import MOST_SUGGESTIONS
from pixkin.cli import options
from pixkin.cli.output import say, show_paths, write_drawing
from pixkin.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from pixkin.selection import Filters


@click.command()
@click.option("-k", "-n", "count", type=click.IntRange(1), default=10, show_default=True, help="How many.")
@click.option("--diverse", is_flag=True, help="Pick a varied subset of all the pictures, labelled or not.")
@options.filters
@click.option("--out", metavar="FILE.png", help=f"Also draw the first {MOST_SUGGESTIONS:,} as a contact sheet.")
@options.null
@options.collection
@options.as_json
def suggest(
    count: int, diverse: bool, filters: "Filters", out: str | None, null: bool, path: str | None, as_json: bool
) -> None:
    """List the images most worth labelling next, or a diverse subset."""
    diverse = diverse or ("label" in filters and not filters.get("predicted"))
    with progress_bar() as progress:
        paths = options.opened(path).suggest(count, diverse=diverse, progress=progress, **filters)
    if out:
        from pixkin.drawing.sheets import Section, Tile, contact_sheet, name_lines

        tiles = [Tile(each, name_lines(each)) for each in paths[:MOST_SUGGESTIONS]]
        write_drawing(contact_sheet([Section("A diverse subset" if diverse else "Worth labelling", tiles)]), out)
    show_paths(paths, null, as_json)
    if not paths and diverse:
        say("No picture passes the filters." if filters else "There is no picture.")
    elif not paths:
        none = "No unlabelled picture passes the filters." if filters else "There is no unlabelled picture."
        say(f"{none} To choose among labelled ones, add --diverse.")
