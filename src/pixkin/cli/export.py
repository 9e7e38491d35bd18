"""`pixkin export`: tables, vectors and class folders for other programs."""

import io
import os
import re
import sys
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.audit import KINDS
from pixkin.cli.output import say, say_skipped, say_some, show, show_json
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted, spelled

if TYPE_CHECKING:
    from pixkin.selection import Filters

_TABLES = ("pictures", "labels", "predictions", "tree", "factors", "layout", "duplicates", "audit", "split")
_OTHERS = {"vectors": "a .npy file", "model": "a file", "classes": "a new folder"}  # with what each is written to
_STDOUT = "-"


@click.command()
@click.argument("what", type=click.Choice([*_TABLES, *_OTHERS]))
@click.argument("target", default=_STDOUT)
@click.option("--format", type=click.Choice(["csv", "jsonl"]), help="For a table on stdout.  [default: csv]")
@click.option("--replace", is_flag=True, help="Replace an earlier export at TARGET, unless you have changed it.")
@click.option("--copy", is_flag=True, help="For folders: copy the files instead of linking to them.")
@click.option("--min-confidence", type=click.FloatRange(0, 1), default=0, help="For classes: leave out the less sure.")
@click.option("--unknown", is_flag=True, help="For classes: include images that are like no taught class.")
@click.option("--factors", type=float, default=4, help="For factors: how many.  [default: 4]")
@click.option("--shares", metavar="A,B,C", help="For split: of train, val and test.  [default: 0.8,0.1,0.1]")
@click.option("--seed", type=click.IntRange(0), help="For split: another seed gives another split.  [default: 0]")
@click.option("--related", is_flag=True, help="For duplicates: related pictures instead of copies.")
@click.option("--clusters", type=click.IntRange(1), help="For tree: add the branch, of so many, and its name.")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, help="For audit: only this. May be repeated.")
@options.filters
@options.collection
@options.as_json
def export(
    what: str,
    target: str,
    format: str | None,
    replace: bool,
    copy: bool,
    min_confidence: float,
    unknown: bool,
    factors: float,
    shares: str | None,
    seed: int | None,
    related: bool,
    clusters: int | None,
    kinds: tuple[str, ...],
    filters: "Filters",
    path: str | None,
    as_json: bool,
) -> None:
    """Write a table, the vectors, the model, or a folder for each class.

    TARGET is a .csv or .jsonl file, a .npy file for vectors, any file for the model, or a new folder for classes.
    A split is a table, or in a new folder train/CLASS, val/CLASS and test/CLASS. With - or no TARGET, a table goes
    to stdout. To export a search's results, use `pixkin search --export FOLDER`.
    """
    _check_target(what, target, format, as_json)
    table = io.StringIO(newline="") if target == _STDOUT else None
    with progress_bar() as progress:
        done = options.opened(path).export(
            what,
            table or target,
            format=format or "csv",
            copy=copy,
            replace=replace,
            min_confidence=min_confidence,
            unknown=unknown,
            factors=factors,
            shares=None if shares is None else _numbers(shares),
            seed=seed,
            related=related,
            clusters=clusters,
            kinds=kinds or None,
            progress=progress,
            **filters,
        )
    in_folders = done.path is not None and done.path.is_dir()
    if what == "split" and done.skipped and not in_folders:
        say(f"{counted(len(done.skipped), 'file')} could not be compared, so a copy of one may be in another part.")
        say("If files have been moved or deleted, run pixkin index and export again.")
        say_some([f"  {spelled(each.path)}: {each.reason}" for each in done.skipped], "add --json to list them")
    else:
        say_skipped(done.skipped, "add --json to list them")
    if table:
        _show_text(table.getvalue())
        say(f"Wrote {counted(done.count, 'row')}.")
    elif as_json:
        show_json(done)
    elif what == "model":
        show(f"Wrote a model of {counted(done.count, 'class')} to {done.path}")
    else:
        show(f"Wrote {counted(done.count, 'file' if in_folders else 'row')} to {done.path}")


def _numbers(shares: str) -> list[float]:
    try:
        return [float(share.removesuffix("%")) for share in re.split(r"\s*[,/: ]\s*", shares.strip())]
    except ValueError:
        raise click.UsageError(f"--shares takes numbers such as 0.8,0.1,0.1 or 70/30, not {shares!r}.") from None


def _check_target(what: str, target: str, format: str | None, as_json: bool) -> None:
    if what in _OTHERS and (target == _STDOUT or format):
        raise click.UsageError(f"{what} is not a table. Give {_OTHERS[what]} as TARGET, and no --format.")
    if target == _STDOUT and as_json:
        raise click.UsageError("For a table in JSON on stdout, use --format jsonl instead of --json.")
    if target != _STDOUT and format and os.path.splitext(target)[1].lower() != f".{format}":
        raise click.UsageError(f"A file's format goes by its ending. End TARGET with .{format}, or leave out --format.")


def _show_text(text: str) -> None:
    """As UTF-8 for another program, and made safe for a terminal."""
    if sys.stdout.isatty():
        for line in re.split(r"\r?\n", text)[:-1]:
            show(line)
    else:
        click.echo(text.encode(), nl=False)
