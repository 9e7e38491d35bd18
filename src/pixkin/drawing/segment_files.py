"""Writing what `segment` found: the overlay, the tables and the GeoJSON. They appear together or not at all.

A model file has no collection to keep receipts in, so they lie beside the files: `_RECEIPTS` has each one's hash.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pixkin import checks
from pixkin.drafts import cannot_write, clear_leftovers, draft_in, flush_to_disk, state_of
from pixkin.drawing.saving import save_png
from pixkin.drawing.tile_overlay import class_colours, overlay
from pixkin.errors import InputError
from pixkin.export.replacing import hash_of, require_all_replaceable
from pixkin.export.rows import Table
from pixkin.export.writing import save_table
from pixkin.permissions import Permissions
from pixkin.segmentation import geojson
from pixkin.segmentation.maps import HeatMap, Segmentation

OVERLAY, TILES, AREAS, SHAPES, IMAGES = FILES = "overlay.png", "tiles.csv", "areas.csv", "shapes.geojson", "images.csv"
_RECEIPTS = ".pixkin-segments"
_PLACE = "x", "y", "width", "height"


def save_segmentation(
    found: Segmentation | HeatMap, folder: str | os.PathLike[str], *, replace: bool = False
) -> list[Path]:
    """Write overlay.png, tiles.csv, shapes.geojson and, unless it is a heat map, areas.csv into a folder.

    The areas of each image of an OME file that holds several go in images.csv.

    Parameters
    ----------
    found : Segmentation or HeatMap
        What `segment` returned.
    folder : path
        It is made if need be. Other files in it are left alone.
    replace : bool
        Replace an earlier result there, if none of its files has been changed.

    Returns
    -------
    list of Path
        The files.

    Raises
    ------
    InputError
        If one of the names is taken and may not be replaced, or the folder cannot be written. It is then as it was.
    """
    if not isinstance(found, Segmentation | HeatMap):
        raise checks.refusal("found", "the result of segment", found)
    home, tables = checks.path_of("folder", folder), {TILES: _tiles(found)}
    if isinstance(found, Segmentation):
        rows = ((name, area, found.unit, share) for name, area, share in found.summary())
        tables[AREAS] = Table(("label", "area", "unit", "share"), rows)
        if found.images:
            each = ((image, *row[:2], found.unit, row[2]) for image in found.images for row in found.summary(image))
            tables[IMAGES] = Table(("image", "label", "area", "unit", "share"), each)
    earlier, names = require_room(home, checks.flag("replace", replace)), [*tables, SHAPES, OVERLAY]
    try:
        home.mkdir(parents=True, exist_ok=True)
        with draft_in(home) as draft:
            for name, table in tables.items():
                save_table(table, draft.new / name, "csv")
            with open(draft.new / SHAPES, "x", encoding="utf-8") as file:
                geojson.write(found, class_colours(len(getattr(found, "areas", ()))), file)
                flush_to_disk(file)
            save_png(overlay(found), draft.new / OVERLAY)
            (draft.new / _RECEIPTS).write_text(json.dumps({name: hash_of(draft.new / name) for name in names}))
            for name in earlier.keys() & names:
                Permissions.of(home / name).give_to(draft.new / name)
            draft.publish([_RECEIPTS, *names], earlier)
    except OSError as error:
        raise cannot_write(home, error) from error
    return [home / name for name in FILES if name in names]


def require_room(folder: Path, replace: bool) -> dict[str, str]:
    """The state of each file that a result in this folder would replace. Raises InputError if one may not be."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {folder}: {nearest} is read-only, or is no folder. Choose another folder.")
    try:
        clear_leftovers(folder)
        earlier = {name: state for name in (*FILES, _RECEIPTS) if (state := state_of(folder / name))}
        objections = {folder / name: _objection(folder / name) for name in FILES if name in earlier}
    except OSError as error:
        raise cannot_write(folder, error) from error
    require_all_replaceable(objections, replace)
    return earlier


def _objection(file: Path) -> str | None:
    if file.is_file() and not file.is_symlink():
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            written = json.loads(file.with_name(_RECEIPTS).read_bytes())[file.name]
            return None if written == hash_of(file) else "it has been changed since it was written"
    return "pixkin did not write it"


def _tiles(found: Segmentation | HeatMap) -> Table:
    survey, (columns, rows) = found.survey, _findings(found)
    if not survey.images:
        return Table(columns, rows)
    names = np.empty(survey.described.shape, object)
    for name, cells in survey.images.items():
        names[cells] = name
    return Table((*columns, "image"), ((*row, name) for row, name in zip(rows, names[survey.described], strict=True)))


def _findings(found: Segmentation | HeatMap) -> tuple[tuple[str, ...], Iterator[tuple[Any, ...]]]:
    areas = found.survey.cells.areas[found.survey.described].tolist()
    if isinstance(found, HeatMap):
        return (*_PLACE, "similarity"), ((*each.region, each.similarity) for each in found)
    rows = (
        (*(each.region or ()), each.label, each.confidence, each.known, area, found.unit)
        for each, area in zip(found, areas, strict=True)
    )
    return (*_PLACE, "label", "confidence", "known", "area", "unit"), rows
