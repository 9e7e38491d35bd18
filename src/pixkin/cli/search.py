"""`pixkin search`: the images most like some examples, or a text."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.image_arguments import files_to_draw, is_plain_text, parse_images
from pixkin.cli.output import (
    command_line,
    quoted,
    say,
    say_skipped,
    say_what_was_not_compared,
    show_json,
    show_paths,
    show_table,
    write_drawing,
)
from pixkin.cli.progress_bar import progress_bar
from pixkin.errors import InputError
from pixkin.text import spelled, with_commas

if TYPE_CHECKING:
    from pixkin.results import Match
    from pixkin.selection import Filters


@click.command()
@click.argument("images", nargs=-1, metavar="[IMAGE]...")
@click.option("--text", metavar="WORDS", help="What the pictures show. Needs the descriptor siglip.")
@click.option("-k", type=click.IntRange(1), default=20, show_default=True, help="How many matches.")
@click.option(
    "--by",
    type=click.Choice(["auto", "look", "class", "tree", "source"]),
    default="auto",
    show_default=True,
    help="The ranking. source lists only the pictures that IMAGE was made from.",
)
@click.option("--unlike", multiple=True, metavar="IMAGE", help="A counter-example. Repeat for more.")
@click.option(
    "--region", callback=options.whole_numbers, metavar="X,Y,W,H", help="A part of the first image, in pixels."
)
@click.option("--best-tile", is_flag=True, help="List only the best tile of each tiled picture.")
@options.filters
@click.option("--out", metavar="FILE.png", help="Also draw the query and its matches as a contact sheet.")
@click.option("--export", metavar="FOLDER", help="Also fill a new folder with links to the matches.")
@click.option("--copy", is_flag=True, help="With --export: copies instead of links.")
@click.option("--replace", is_flag=True, help="With --export: replace an earlier export, unless you have changed it.")
@options.null
@options.collection
@options.as_json
def search(
    images: tuple[str, ...],
    text: str | None,
    k: int,
    by: str,
    unlike: tuple[str, ...],
    region: tuple[int, ...] | None,
    best_tile: bool,
    filters: "Filters",
    out: str | None,
    export: str | None,
    copy: bool,
    replace: bool,
    null: bool,
    path: str | None,
    as_json: bool,
) -> None:
    """List the images most like these, or that best fit a text, best first.

    An IMAGE is a file, a folder of them, a tile as FILE#X,Y,W,H, an id, or - for paths on stdin.
    """
    if not images and text is None:
        raise click.UsageError("Give an IMAGE to search for, or words with --text.")
    _refuse_words_as_images(images, text)
    examples, counter_examples = parse_images(images, unlike)
    collection = options.opened(path)
    with progress_bar() as progress:
        matches = collection.search(
            examples, k, by, counter_examples, region, text=text, best_tile=best_tile, progress=progress, **filters
        )
    if out:
        from pixkin.drawing.sheets import search_sheet

        like, against = files_to_draw(collection, examples), files_to_draw(collection, counter_examples)
        write_drawing(search_sheet(like, matches, against, region, sources=by == "source", text=text), out)
    if export:
        done = collection.export(matches, export, copy=copy, replace=replace)
        say_skipped(done.skipped, "run: pixkin index")
        say(f"Wrote {done.path}")
    if by == "source":
        if not matches:
            say(f"No source was found among the {'pictures that pass the filters' if filters else 'indexed pictures'}.")
        say_what_was_not_compared(collection, matches.skipped, "sources")
    elif not matches:
        image = "other image" if images else "image"
        say(f"No {image} passes the filters." if filters else f"There is no {image} to match.")
    elif text is not None:
        say("These fit the words best. Something always comes first, even if no picture shows the thing.")
    if as_json:
        show_json(matches)
    elif null or not sys.stdout.isatty():
        show_paths([match.path if by == "source" else spelled(match.path, match.region) for match in matches], null)
        for match in matches if by == "source" else ():
            say(f"The image shows the region {_region(match)} of {match.path}")
    elif matches:
        show_matches(matches, "similarity" if text is None else "cosine", sources=by == "source")


def _refuse_words_as_images(images: Sequence[str], text: str | None) -> None:
    """Words that lack --text, or their quotes, would be taken for files."""
    if words := [word for word in images if is_plain_text(word)]:
        meant = command_line(f"search --text {quoted(' '.join([text, *words] if text else words))}")
        raise InputError(f"There is no file {words[0]!r}. Check the path. To search by words, run: {meant}")


def _region(match: "Match") -> str:
    return with_commas(match.region or ())


def show_matches(matches: Sequence["Match"], score: str = "similarity", *, sources: bool = False) -> None:
    """A table of ranks, similarities, labels and paths, and of the regions of `sources` as --region takes them."""
    header = [">", f">{score}", "label" if any(match.label for match in matches) else "", "path"]
    rows = [
        [rank, f"{match.similarity:.3f}", match.label or "", spelled(match.path, None if sources else match.region)]
        for rank, match in enumerate(matches, 1)
    ]
    if sources:
        header.insert(2, "region")
        for row, match in zip(rows, matches, strict=True):
            row.insert(2, _region(match))
    show_table(header, rows)
