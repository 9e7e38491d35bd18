"""`pixkin index`: add folders, or rescan them."""

from collections import Counter
from collections.abc import Container
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from pixkin.cli import options
from pixkin.cli.output import say, say_some, show, show_json
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted

if TYPE_CHECKING:
    from pixkin.collection import Collection
    from pixkin.results import Failure, IndexReport


def _bands(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    return () if value == "auto" else options.whole_numbers(ctx, param, value)


def _side(ctx: click.Context, param: click.Parameter, value: str | None) -> int | None:
    return 0 if value == "off" else click.INT(value, param, ctx)


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave out what fits. Remembered; '' clears.")
@click.option("--bands", callback=_bands, metavar="R,G,B", help="The bands or channels to use. Remembered; or auto.")
@click.option("--tiles", callback=_side, metavar="SIDE", help="Search large pictures tile by tile. Remembered; or off.")
@click.option("--level", type=int, metavar="N", help="Take the tiles from this level of a pyramid. 0 is the largest.")
@click.option("--microns", type=float, metavar="SIZE", help="Scale the tiles to so many microns a pixel.")
@click.option("--metres", type=float, metavar="SIZE", help="The same in metres, for satellite scenes.")
@click.option("--keep-blank", is_flag=True, help="With --tiles: index blank tiles too, such as glass.")
@click.option("--watch", is_flag=True, help="Go on indexing as files come, change and go, until Ctrl-C.")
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
    tiles: int | None,
    level: int | None,
    microns: float | None,
    metres: float | None,
    keep_blank: bool,
    watch: bool,
    descriptor: str | None,
    change: str | None,
    device: str,
    scheduler: str | None,
    workers: int | None,
    path: str | None,
    as_json: bool,
) -> None:
    """Add folders to the collection, or rescan the known ones."""
    microns = options.in_microns(microns, metres)
    tiling: dict[str, Any] = {"tiles": tiles, "level": level, "microns": microns}
    chosen = keep_blank or any(each is not None for each in (bands, *tiling.values()))
    if change and (folders or descriptor or watch or exclude or chosen):
        raise click.UsageError(
            "--change-descriptor works on the known folders, as they are, and takes no other choice."
        )
    collection = options.opened(path, descriptor, "cpu" if change else device)
    choices: dict[str, Any] = {"workers": workers, "scheduler": scheduler}
    if not change:
        choices |= {"exclude": exclude or None, "bands": bands, "keep_blank": keep_blank, **tiling}
    if watch:
        _watch(collection, folders, choices, as_json)
        return
    with progress_bar() as progress:
        if change:
            report = collection.change_descriptor(change, device=device, progress=progress, **choices)
        else:
            report = collection.index(folders, progress=progress, **choices)
    _tell(collection, report, as_json)


def _watch(collection: "Collection", folders: tuple[str, ...], choices: dict[str, Any], as_json: bool) -> None:
    """Tell of the first scan, and of each later one that changed something. A failure is named only once."""
    # Each scan has a bar of its own, so that none is left on the terminal in between. The lambda calls the current one.
    scans = collection.watch(folders, progress=lambda *step: progress(*step), **choices)
    told: set[Failure] = set()
    revision = None
    while True:
        with progress_bar() as progress:
            report = next(scans)
        if collection.revision != revision:
            _tell(collection, report, as_json, told)
        if revision is None:
            say("Watching for changes. Press Ctrl-C to stop.")
        revision = collection.revision
        told.update(report.failed)


def _skipped(failed: list["Failure"]) -> list[str]:
    """One line for each file, however many of its tiles cannot be read."""
    lines = []
    for (path, _), group in groupby(failed, lambda each: (each.path, hasattr(each, "region"))):
        first, *more = group
        others = f". Nor can {counted(len(more), 'other tile')}. See: pixkin info" if more else ""
        lines.append(f"Skipped {path}: {first.reason}{others}")
    return lines


def _kinds(collection: "Collection", failed: list["Failure"]) -> Counter[str]:
    """How many of these failures are of each kind of `Problem`."""
    problems = collection.problems() if failed else []
    by_path = {each.path: each.kind for each in problems if each.kind in ("folder", "unfinished")}
    return Counter("tile" if hasattr(each, "region") else by_path.get(each.path, "file") for each in failed)


def _tell(collection: "Collection", report: "IndexReport", as_json: bool, known: Container["Failure"] = ()) -> None:
    say_some(_skipped([each for each in report.failed if each not in known]), "`pixkin info` lists them")
    changed = [f"A label could not follow {each.path}: {each.reason}" for each in report.not_followed]
    say_some(changed, "`pixkin info` lists the labels that wait")
    if report.labels_missing:
        say(f"{counted(report.labels_missing, 'labelled picture')} cannot be found. See: pixkin list --missing")
    if report.labels_unused:
        say(
            f"Not in use: {counted(report.labels_unused, 'label')} from another tiling. "
            "Going back to that tiling brings them back. See: pixkin info"
        )
    if report.placeholders:
        say(f"Left {counted(report.placeholders, 'image')} in the cloud. Download them to have them indexed.")
    if report.unread:
        say(f"Not read: {', '.join(f'{count:,} {kind}' for kind, count in report.unread.items())}.")
    if as_json:
        show_json(report)
        return
    counts = {name: getattr(report, name) for name in ("added", "changed", "moved", "missing", "unchanged", "excluded")}
    kinds = _kinds(collection, report.failed)
    counts["failed"], lost_tiles = kinds["file"], kinds["tile"]
    told = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    show(f"{told or 'No images found'}. {counted(len(collection), 'image')} in {collection.path}")
    if kinds["folder"]:
        show(f"{counted(kinds['folder'], 'folder')} could not be opened.")
    if unfinished := kinds["unfinished"]:
        show(f"{counted(unfinished, 'tiled picture')} {'is' if unfinished == 1 else 'are'} not fully read.")
    if report.retiled:
        show(f"Changed the tiling of {counted(report.retiled, 'file')}.")
    if report.tiles or report.blank_tiles or lost_tiles:
        unread = f" {lost_tiles:,} cannot be read." if lost_tiles else ""
        show(f"Described {counted(report.tiles, 'tile')}, and left out {report.blank_tiles:,} as blank.{unread}")
    if report.described_anew:
        show(f"Described {counted(report.described_anew, 'unchanged file')} anew, for other bands or after an upgrade.")
    if report.followed:
        show(f"{counted(report.followed, 'edited picture')} kept the label.")
