"""`index`, `info`, `check` and `forget`."""

import sys
from typing import Any

import click

from pixkin.cli import options
from pixkin.cli.output import say, say_some, show, show_json
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@options.descriptor
@click.option("--change-descriptor", "change", metavar="NAME", help="Describe the collection anew. Labels stay.")
@click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="For neural descriptors.  [default: cpu]"
)
@click.option("--scheduler", metavar="tcp://HOST:PORT", help="Read the images on this Dask cluster.")
@options.workers
@options.collection
@options.as_json
def index(
    folders: tuple[str, ...],
    descriptor: str | None,
    change: str | None,
    device: str,
    path: str | None,
    as_json: bool,
    **where: Any,
) -> None:
    """Add folders to the collection, or rescan the known ones."""
    if change and (folders or descriptor):
        raise click.UsageError("--change-descriptor works on the known folders, and takes no FOLDER or --descriptor.")
    collection = options.opened(path, descriptor, "cpu" if change else device)
    with progress_bar() as progress:
        if change:
            report = collection.change_descriptor(change, device=device, progress=progress, **where)
        else:
            report = collection.index(folders, progress=progress, **where)
    say_some([f"Skipped {each.path}: {each.reason}" for each in report.failed], "`pixkin info` lists them")
    if as_json:
        show_json(report)
        return
    counts = {name: getattr(report, name) for name in ("added", "changed", "moved", "missing", "unchanged")}
    told = ", ".join(f"{count:,} {name}" for name, count in (counts | {"failed": len(report.failed)}).items() if count)
    show(f"{told or 'No images found'}. {counted(len(collection), 'image')} in {collection.path}")


@click.command()
@options.collection
@options.as_json
def info(path: str | None, as_json: bool) -> None:
    """Show what the collection holds, and the files that failed."""
    state = options.opened(path).info()
    if as_json:
        show_json(state)
        return
    fields = {
        "Collection": [f"{state.path} ({state.bytes / 1e6:,.1f} MB, format {state.format})"],
        "Descriptor": [state.descriptor],
        "Folders": [str(folder) for folder in state.folders],
        "Images": [f"{state.images:,}" + (f", and {state.missing:,} missing" if state.missing else "")],
        "Labels": [f"{name}: {count:,}" for name, count in state.labels.items()],
        "Failed": [f"{failure.path}: {failure.reason}" for failure in state.failed],
    }
    for name, lines in fields.items():
        for number, line in enumerate(lines or ["none"]):
            show(f"{'' if number else name:<12}{line}")


@click.command()
@options.collection
@options.as_json
def check(path: str | None, as_json: bool) -> None:
    """Look for damage, and rebuild what can be rebuilt."""
    with progress_bar() as progress:
        report = options.opened(path).check(progress)
    if as_json:
        show_json(report)
    else:
        for line in [*report.repaired, *report.problems] or ["The collection is sound."]:
            show(line)
    if not report.ok:
        raise click.ClickException("The collection is damaged. Restore it from a backup, or index into a new one.")


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@click.option("--missing", is_flag=True, help="Forget only the files that the last scan did not find.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@options.collection
@options.as_json
def forget(folders: tuple[str, ...], missing: bool, yes: bool, dry_run: bool, path: str | None, as_json: bool) -> None:
    """Drop folders, or missing files, from the collection. No image is touched."""
    if not folders and not missing:
        raise click.UsageError("Give a FOLDER, or --missing.")
    collection = options.opened(path)
    result = collection.forget(folders, missing=missing, dry_run=True)
    say(f"This would forget {counted(result.files, 'file')} and {counted(result.labels, 'label')}.")
    if not dry_run:
        # A script is stopped only where work that cannot be redone would go.
        if not yes and (result.labels or (result.files and sys.stdin.isatty())):
            try:
                click.confirm("Go on?", abort=True, err=True)
            except click.Abort:
                raise click.ClickException("Nothing was forgotten. Answer y, or add --yes.") from None
        with progress_bar() as progress:
            result = collection.forget(folders, missing=missing, progress=progress)
    if as_json:
        show_json(result)
    elif not dry_run:
        show(f"Forgot {counted(result.files, 'file')} and {counted(result.labels, 'label')}.")
