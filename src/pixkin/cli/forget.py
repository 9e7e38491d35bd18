"""`pixkin forget`: drop records, or the history."""

import sys
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import (
    say,
    say_how_to_undo,
    show,
    show_json,
)
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted

if TYPE_CHECKING:
    from pixkin.results import Forgotten


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@click.option("--missing", is_flag=True, help="Forget only the files that the last scan did not find.")
@click.option("--history", is_flag=True, help="Erase the history, so that nothing can be undone.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@options.collection
@options.as_json
def forget(
    folders: tuple[str, ...], missing: bool, history: bool, yes: bool, dry_run: bool, path: str | None, as_json: bool
) -> None:
    """Drop folders, missing files or the history from the collection. No image is touched."""
    drops_files = bool(folders) or missing
    if not drops_files and not history:
        raise click.UsageError("Give a FOLDER, --missing or --history.")
    collection = options.opened(path)
    result = collection.forget(folders, missing=missing, history=history, dry_run=True)
    changes = counted(collection.history(limit=0).total, "change")
    # A script is stopped only where the user's own work would go.
    asks = not yes and (history or result.labels or (result.files and sys.stdin.isatty()))
    if drops_files and (dry_run or asks):
        say(f"This would forget {_losses(result)}.")
    if history and (dry_run or asks):
        say(f"This would erase the history, of {changes}. Nothing done so far could be undone afterwards.")
    if not dry_run:
        if asks:
            try:
                click.confirm("Go on?", abort=True, err=True)
            except click.Abort:
                raise click.ClickException("Nothing was forgotten. Answer y, or add --yes.") from None
        with progress_bar() as progress:
            result = collection.forget(folders, missing=missing, history=history, progress=progress)
    if as_json:
        show_json(result)
    elif not dry_run:
        if drops_files:
            show(f"Forgot {_losses(result)}.")
        if history:
            show(f"Erased the history, of {changes}.")
    say_how_to_undo(result.change)


def _losses(result: "Forgotten") -> str:
    marks = f", with {counted(result.marks, 'mark')} of different pictures" if result.marks else ""
    return f"{counted(result.files, 'file')} and {counted(result.labels, 'label')}{marks}"
