"""`pixkin layout`: a map with like pictures together."""

from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import say, show_json, write_drawing
from pixkin.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from pixkin.selection import Filters

_USUAL_FILE = "pixkin-layout.png"


@click.command()
@click.option("--out", metavar="FILE.png", help=f"The map.  [default: {_USUAL_FILE}, or none with --json]")
@options.filters
@options.collection
@options.as_json
def layout(out: str | None, filters: "Filters", path: str | None, as_json: bool) -> None:
    """Draw a map with like pictures together.

    For its coordinates as a table, use `pixkin export layout`.
    """
    with progress_bar() as progress:
        points = options.opened(path).layout(progress=progress, **filters)
    if not points:
        say("There is no picture to draw.")
    elif out or not as_json:
        from pixkin.drawing.layout_map import layout_map

        write_drawing(layout_map(points), out or _USUAL_FILE)
    if as_json:
        show_json(points)
