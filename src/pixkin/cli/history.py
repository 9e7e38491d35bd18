"""`pixkin history`: the changes of labels and marks."""

import click

from pixkin.cli import options
from pixkin.cli.output import say, show_json, show_table
from pixkin.text import counted


@click.command()
@click.option("--limit", type=click.IntRange(1), metavar="N", help="List only the latest N.  [default: all]")
@options.collection
@options.as_json
def history(limit: int | None, path: str | None, as_json: bool) -> None:
    """List the changes of labels and marks, the newest first."""
    changes = options.opened(path).history(limit=limit)
    if as_json:
        show_json(changes)
    elif changes:
        rows = [
            (each.id, f"{each.time:%Y-%m-%d %H:%M:%S}", "yes" if each.undone else "no", each.summary)
            for each in changes
        ]
        show_table((">change", "time", "undone", "summary"), rows)
    if not changes:
        say("The history is empty.")
    elif len(changes) < changes.total:
        say(f"The latest {len(changes):,} of {counted(changes.total, 'change')}.")
