"""`pixkin segment`: sort a large picture tile by tile."""

import itertools
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pixkin.cli import options
from pixkin.cli.image_arguments import parse_images
from pixkin.cli.output import say, say_some, show_json, show_table
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import with_commas

if TYPE_CHECKING:
    from pixkin.segmentation.maps import HeatMap, Segmentation

_REGION = re.compile(", ?".join(["([0-9]{1,12})"] * 4))
_BEST_SHOWN = 10
_LONGEST_STEM = 50  # letters of the picture's name in that of the folder, which then fits in any file system's limit


@click.command()
@click.argument("image")
@click.option("--tile", type=int, help="The tiles' side in pixels.  [default: that of the taught pictures]")
@click.option("--step", type=int, help="Pixels from one tile to the next.  [default: the side]")
@click.option("--level", type=int, help="Cut this level of a pyramid; 0 is the full size.")
@click.option("--microns", type=float, help="Cut at so many microns a pixel.  [default: as taught]")
@click.option("--metres", type=float, help="The same in metres, for satellite scenes.")
@click.option("--keep-blank/--skip-blank", default=None, help="Judge blank tiles too, or not.  [default: as taught]")
@click.option("--like", multiple=True, metavar="IMAGE|X,Y,W,H", help="Draw a heat map of likeness to this example.")
@click.option("--no-neighbours", is_flag=True, help="Judge each tile by itself.")
@click.option("--out", metavar="FOLDER", help="Where to write the files.  [default: a new one, NAME-segments]")
@click.option("--replace", is_flag=True, help="With --out: replace an earlier result there.")
@click.option("--no-files", is_flag=True, help="Only print the result.")
@click.option("--model", metavar="FILE", help="Use a file from `pixkin export model`, and no collection.")
@click.option("--descriptor", metavar="NAME", help="With --model: its descriptor, if that is a network of your own.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="For neural descriptors.")
@options.workers
@options.collection
@options.as_json
def segment(
    image: str,
    like: tuple[str, ...],
    no_neighbours: bool,
    out: str | None,
    replace: bool,
    no_files: bool,
    model: str | None,
    descriptor: str | None,
    device: str,
    path: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Sort a slide, a scene or a scan into the taught classes, tile by tile.

    It prints each class's area, and writes an overlay, tables, and GeoJSON for QuPath or QGIS.
    """
    from pixkin import checks, load_model
    from pixkin.drawing.segment_files import require_room, save_segmentation
    from pixkin.segmentation.maps import Segmentation
    from pixkin.tuning import tune_process

    if model is not None and path is not None:
        raise click.UsageError("--model uses no collection. Leave out --collection.")
    if model is None and descriptor:
        raise click.UsageError("--descriptor goes with --model.")
    if (no_files and out is not None) or (replace and out is None):
        raise click.UsageError("--replace needs --out, and --no-files goes with neither.")
    region = _region_in(like)
    choices["microns"] = options.in_microns(choices["microns"], choices.pop("metres"))
    (given, examples) = parse_images([image], () if region else like)
    if len(given) != 1:
        raise click.UsageError("Give one picture at a time.")
    if not no_files:
        require_room(_unused_folder(None) if out is None else checks.path_of("--out", out), replace)
    tune_process()
    sorter: Any = options.opened(path, device=device) if model is None else load_model(model, descriptor, device)
    picture, *examples = (each if model is None else str(each) for each in given + examples)  # a model file has no ids
    with progress_bar() as progress:
        found = sorter.segment(
            picture, like=region or examples or None, neighbours=not no_neighbours, progress=progress, **choices
        )
        progress("Drawing", 0, None)
        folder = _unused_folder(found.survey.path) if out is None else Path(out)
        files = [] if no_files else save_segmentation(found, folder, replace=replace)
    if as_json:
        show_json(_as_json(found, files))
    elif isinstance(found, Segmentation):
        _show_areas(found)
    else:
        best = sorted(found, key=lambda each: -each.similarity)[:_BEST_SHOWN]
        show_table((">similarity", "region"), ((f"{each.similarity:.3f}", with_commas(each.region)) for each in best))
    failures = [f"Cannot read the tile {with_commas(each.region)}: {each.reason}" for each in found.skipped]
    say_some(failures, "--json lists them all")
    say(f"{found.description}." if found else "Every tile that could be read is blank.")
    if found.blank_area and not found.survey.is_ground and choices["keep_blank"] is None:
        say("Blank tiles were left out. If they are a class, such as fat, add --keep-blank.")
    for note in found.notes:
        say(note)
    if files:
        say(f"Wrote {', '.join(each.name for each in files)} in {files[0].parent}")


def _show_areas(found: "Segmentation") -> None:
    """A table of the classes' areas and shares."""
    from pixkin.segmentation.maps import amount

    rows = ((name, amount(area), "" if share is None else f"{share:.1%}") for name, area, share in found.summary())
    show_table(("label", f">{found.unit}", ">share"), rows)


def _region_in(like: tuple[str, ...]) -> tuple[int, ...] | None:
    regions = [found for word in like if (found := _REGION.fullmatch(word)) and not os.path.lexists(word)]
    if regions and len(like) > 1:
        raise click.UsageError("A region X,Y,W,H must be the only --like. Tiles can be several, as FILE#X,Y,W,H.")
    return tuple(map(int, regions[0].groups())) if regions else None


def _unused_folder(picture: Path | None) -> Path:
    stem = f"{picture.stem[:_LONGEST_STEM] if picture else 'picture'}-segments"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return Path(next(name for name in names if not os.path.lexists(name))).absolute()


def _as_json(found: "Segmentation | HeatMap", files: list[Path]) -> dict[str, object]:
    names = (
        "tile",
        "step",
        "scale",
        "unit",
        "areas",
        "unknown_area",
        "blank_area",
        "unreadable_area",
        "skipped",
        "notes",
    )
    return {**{name: getattr(found, name) for name in names if hasattr(found, name)}, "files": files, "tiles": found}
