"""`duplicates` and `export`."""

from typing import Any

import click

from pixkin.cli import options
from pixkin.cli.output import say, say_some, show, show_json, write_drawing
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted

_DRAWN_GROUPS = 100


@click.command()
@click.option("--different", nargs=2, metavar="A B", help="Remember that these two are not copies.")
@click.option("--out", metavar="FILE.png", help=f"Also draw the first {_DRAWN_GROUPS} groups as a contact sheet.")
@options.collection
@options.as_json
def duplicates(different: tuple[str, str] | None, out: str | None, path: str | None, as_json: bool) -> None:
    """List groups of exact and of near copies, the best copy first. Nothing is deleted."""
    collection = options.opened(path)
    if different:
        collection.mark_different(*different)
        say("These two will not be grouped again.")
        if not as_json:
            return
    with progress_bar() as progress:
        groups = collection.duplicates(progress=progress)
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


@click.command()
@click.argument(
    "what", type=click.Choice(["labels", "predictions", "tree", "factors", "duplicates", "vectors", "classes"])
)
@click.argument("target")
@click.option("--copy", is_flag=True, help="For classes: copy the files instead of linking to them.")
@click.option("--min-confidence", type=click.FloatRange(0, 1), default=0, help="For classes: leave out the less sure.")
@click.option("--unknown", is_flag=True, help="For classes: include images that are like no taught class.")
@click.option("--factors", type=float, default=4, help="For factors: how many.  [default: 4]")
@options.collection
@options.as_json
def export(what: str, target: str, path: str | None, as_json: bool, **chosen: Any) -> None:
    """Write a table, the vectors, or a folder for each class.

    TARGET is a .csv or .jsonl file, a .npy file for vectors, or a new folder for classes. To export
    a search's results, use `pixkin search --export FOLDER`.
    """
    with progress_bar() as progress:
        done = options.opened(path).export(what, target, progress=progress, **chosen)
    say_some([f"Skipped {each.path}: {each.reason}" for each in done.skipped], "add --json to list them")
    if as_json:
        show_json(done)
    else:
        show(f"Wrote {counted(done.count, 'file' if what == 'classes' else 'row')} to {done.path}")
