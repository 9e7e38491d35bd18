"""`search`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import say, show_json, show_paths, show_table, write_drawing
from pixkin.cli.progress import progress_bar

if TYPE_CHECKING:
    from pixkin.collection.results import Match


@click.command()
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@click.option("-k", type=click.IntRange(1), default=20, show_default=True, help="How many matches.")
@click.option(
    "--by", type=click.Choice(["auto", "look", "class", "tree"]), default="auto", show_default=True, help="The ranking."
)
@click.option("--out", metavar="FILE.png", help="Also draw the query and its matches as a contact sheet.")
@options.null
@options.collection
@options.as_json
def search(
    images: tuple[str, ...], k: int, by: str, out: str | None, null: bool, path: str | None, as_json: bool
) -> None:
    """List the images most like these, best first."""
    with progress_bar() as progress:
        matches = options.opened(path).search(images, k, by, progress=progress)
    if out:
        from pixkin.drawing.sheets import search_sheet

        write_drawing(search_sheet(images, matches), out)
    if not matches:
        say("The collection has no other image to match. Add some with: pixkin index FOLDER")
    if as_json:
        show_json(matches)
    elif null or not sys.stdout.isatty():
        show_paths([match.path for match in matches], null)
    elif matches:
        show_matches(matches)


def show_matches(matches: Sequence["Match"]) -> None:
    rows = [(rank, f"{match.similarity:.3f}", match.label or "", match.path) for rank, match in enumerate(matches, 1)]
    show_table((">", ">similarity", "label" if any(match.label for match in matches) else "", "path"), rows)
