"""`pixkin audit`: wrong labels, odd and spoilt pictures, and leaks between train and test."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import say, say_skipped, say_some, show_json, show_paths, show_table
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted, spelled

if TYPE_CHECKING:
    from pixkin.selection import Filters

KINDS = ("leak", "conflict", "mislabelled", "odd", "blurred", "dark", "bright", "blank")
_HEADER = ("kind", ">score", "path", "reason", "suggested", "other")


@click.command()
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, help="Look only for this. May be repeated.")
@click.option("--min-score", type=click.FloatRange(0, 1), default=0.5, show_default=True, help="Lower it to list more.")
@options.filters
@click.option("--report", metavar="FILE.html", help="Also write a page that shows the pictures.")
@click.option("--paths", is_flag=True, help="Print only the paths.")
@options.null
@options.collection
@options.as_json
def audit(
    kinds: tuple[str, ...],
    min_score: float,
    filters: "Filters",
    report: str | None,
    paths: bool,
    null: bool,
    path: str | None,
    as_json: bool,
) -> None:
    """List wrong labels, odd and spoilt pictures, and leaks.

    Within each kind, the worst come first. Nothing is changed. For a table, use `pixkin export audit FILE.csv`.
    """
    collection = options.opened(path)
    with progress_bar() as progress:
        found = collection.audit(kinds=kinds or None, min_score=min_score, report=report, progress=progress, **filters)
    if paths or null:
        show_paths(list(dict.fromkeys(spelled(each.path, each.region) for each in found)), null, as_json)
    elif as_json:
        show_json(found)
    elif found:
        rows = (
            (f.kind, f"{f.score:.2f}", spelled(f.path, f.region), f.reason, f.suggested or "", f.other or "")
            for f in found
        )
        show_table(_HEADER, rows)
    say_skipped(found.skipped, "--report lists them")
    counts = ", ".join(f"{count:,} {kind}" for kind, count in Counter(each.kind for each in found).items())
    say(f"{counted(len(found), 'finding')} in {found.audited}{counts and ': '}{counts}.")
    for reason in dict.fromkeys(found.unchecked.values()):
        say(f"Not checked for {' or '.join(k for k, why in found.unchecked.items() if why == reason)}: {reason}.")
    say_some(
        [f"Not checked for leak: {each}, whose name says no part of the split." for each in found.outside_split],
        "--report lists them",
    )
    if report:
        say(f"Wrote {report}")
