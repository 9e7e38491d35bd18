"""`search`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from pixkin.cli import options
from pixkin.cli.output import say, show_json, show_paths, show_table, write_drawing
from pixkin.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from pixkin.results import Match


@click.command()
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@click.option("-k", type=click.IntRange(1), default=20, show_default=True, help="How many matches.")
@click.option(
    "--by", type=click.Choice(["auto", "look", "class", "tree"]), default="auto", show_default=True, help="The ranking."
)
@click.option("--unlike", multiple=True, metavar="IMAGE", help="A counter-example. Repeat for more.")
@click.option(
    "--region", callback=options.whole_numbers, metavar="X,Y,W,H", help="A part of the first image, in pixels."
)
@click.option("--under", metavar="FOLDER", help="Only images below this folder.")
@click.option("--label", metavar="NAME", help="Only images with this label.")
@click.option("--predicted", is_flag=True, help="With --label: predicted labels count too.")
@click.option("--out", metavar="FILE.png", help="Also draw the query and its matches as a contact sheet.")
@click.option("--export", metavar="FOLDER", help="Also fill a new folder with links to the matches.")
@click.option("--copy", is_flag=True, help="With --export: copies instead of links.")
@options.null
@options.collection
@options.as_json
def search(
    images: tuple[str, ...],
    out: str | None,
    export: str | None,
    copy: bool,
    null: bool,
    path: str | None,
    as_json: bool,
    **asked: Any,
) -> None:
    """List the images most like these, best first."""
    collection = options.opened(path)
    with progress_bar() as progress:
        matches = collection.search(images, progress=progress, **asked)
    if out:
        from pixkin.drawing.sheets import search_sheet

        write_drawing(search_sheet(images, matches, asked["unlike"], asked["region"]), out)
    if export:
        say(f"Wrote {collection.export(matches, export, copy=copy).path}")
    if not matches:
        say("There is no other image to match.")
    if as_json:
        show_json(matches)
    elif null or not sys.stdout.isatty():
        show_paths([match.path for match in matches], null)
    elif matches:
        show_matches(matches)


def show_matches(matches: Sequence["Match"]) -> None:
    rows = [(rank, f"{match.similarity:.3f}", match.label or "", match.path) for rank, match in enumerate(matches, 1)]
    show_table((">", ">similarity", "label" if any(match.label for match in matches) else "", "path"), rows)
