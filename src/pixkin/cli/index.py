"""`pixkin index`: add folders, or rescan them."""

import click

from pixkin.cli import options
from pixkin.cli.output import say, say_some, show, show_json
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted


def _bands(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    return () if value == "auto" else options.whole_numbers(ctx, param, value)


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave out what fits. Remembered; '' clears.")
@click.option("--bands", callback=_bands, metavar="R,G,B", help="The bands or channels to use. Remembered; or auto.")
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
    exclude: tuple[str, ...],
    bands: tuple[int, ...] | None,
    descriptor: str | None,
    change: str | None,
    device: str,
    scheduler: str | None,
    workers: int | None,
    path: str | None,
    as_json: bool,
) -> None:
    """Add folders to the collection, or rescan the known ones."""
    if change and (folders or descriptor or exclude or bands is not None):
        raise click.UsageError(
            "--change-descriptor works on the known folders, as they are, and takes no other choice."
        )
    collection = options.opened(path, descriptor, "cpu" if change else device)
    with progress_bar() as progress:
        if change:
            report = collection.change_descriptor(
                change, device=device, workers=workers, scheduler=scheduler, progress=progress
            )
        else:
            report = collection.index(
                folders, exclude=exclude or None, bands=bands, workers=workers, scheduler=scheduler, progress=progress
            )
    say_some([f"Skipped {each.path}: {each.reason}" for each in report.failed], "`pixkin info` lists them")
    changed = [f"A label could not follow {each.path}: {each.reason}" for each in report.not_followed]
    say_some(changed, "`pixkin info` lists the labels that wait")
    if report.labels_missing:
        say(f"{counted(report.labels_missing, 'labelled picture')} cannot be found. See: pixkin list --missing")
    if report.placeholders:
        say(f"Left {counted(report.placeholders, 'image')} in the cloud. Download them to have them indexed.")
    if report.unread:
        say(f"Not read: {', '.join(f'{count:,} {kind}' for kind, count in report.unread.items())}.")
    if as_json:
        show_json(report)
        return
    counts = {name: getattr(report, name) for name in ("added", "changed", "moved", "missing", "unchanged", "excluded")}
    told = ", ".join(f"{count:,} {name}" for name, count in (counts | {"failed": len(report.failed)}).items() if count)
    show(f"{told or 'No images found'}. {counted(len(collection), 'image')} in {collection.path}")
    if report.described_anew:
        show(f"Described {counted(report.described_anew, 'unchanged file')} anew, for other bands or after an upgrade.")
    if report.followed:
        show(f"{counted(report.followed, 'edited picture')} kept the label.")
