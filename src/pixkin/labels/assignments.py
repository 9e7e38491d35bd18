"""From the pictures and folders that a caller names to the items that are to get each label."""

import functools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pixkin import checks
from pixkin.errors import InputError
from pixkin.indexing.finding import named_as_image
from pixkin.indexing.given_pictures import images_in
from pixkin.indexing.locating import Named, Part, locate, tiles_of, whole_at, with_records
from pixkin.indexing.tile_lookup import KEEP_BLANK, TileLookup, blank_notes
from pixkin.labels.class_folders import class_files
from pixkin.labels.class_names import clean_label
from pixkin.paths import as_path, resolve
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.text import counted, spelled


@dataclass(frozen=True, slots=True)
class Assignment:
    """A label to give an item, or None to clear its label. `source` names the item in messages."""

    source: str
    item: int
    label: str | None


class Request(NamedTuple):
    """The assignments that a caller asked for, and what is wrong with those that could not be understood.

    `notes`, and what was `skipped` for a reason that need not stop the rest, are passed on to the report.
    """

    assignments: list[Assignment]
    problems: list[str]
    notes: Sequence[str] = ()
    skipped: Sequence[str] = ()


def from_mapping(catalog: Catalog, labels: Iterable[tuple[Named, object]]) -> Request:
    """Each picture gets the label beside it. A folder stands for the images in it that could be read."""
    pairs = [(picture, None if label is None else clean_label(label)) for picture, label in labels]
    assignments, problems, skipped = list[Assignment](), list[str](), list[str]()
    failures = functools.cache(lambda: dict(catalog.files.failures()))
    pictures = with_records(catalog, [each for each, _ in pairs])
    tiles = tiles_of(catalog, (each for each in pictures if isinstance(each, Part)))
    for picture, (_, label) in zip(pictures, pairs, strict=True):
        if isinstance(picture, Part):
            assignments += [
                Assignment(spelled(picture.path, picture.region), tile.item, label) for tile in tiles[picture]
            ]
            continue
        if isinstance(picture, Record):
            assignments.append(Assignment(f"picture {picture.item}", picture.item, label))
            continue
        path = checks.path_of("A picture", picture)
        for each in (inside := images_in(catalog, path)) or [path]:
            if item := locate(catalog, each):
                assignments.append(Assignment(os.fspath(each), item, label))
            elif reason := failures().get(resolve(each)):
                (skipped if inside else problems).append(f"{each} could not be read: {reason}")
            else:
                problems.append(f"{each} is not an image of the collection; check the path, or index its folder")
    areas = [part for part, own in tiles.items() if [tile.region for tile in own] != [part.region]]
    return Request(assignments, problems, _notes_on(catalog, areas), skipped)


def _notes_on(catalog: Catalog, areas: Sequence[Part]) -> list[str]:
    wholes = {path: whole_at(catalog, path) for path in {area.path for area in areas}}
    lookups = {path: TileLookup(catalog, whole) for path, whole in wholes.items() if whole}
    return blank_notes(sum(lookups[area.path].blank_in(area.region) for area in areas))


def from_folders(catalog: Catalog, top: bytes) -> Request:
    """Each image below `top` gets the name of the subfolder that it is in."""
    request = Request([], [])
    for path, name in class_files(top):
        if item := locate(catalog, as_path(path)):
            request.assignments.append(Assignment(os.fsdecode(path), item, clean_label(name)))
        elif named_as_image(path):
            request.problems.append(f"{as_path(path)} is not in the collection")
    if not request.assignments:
        raise InputError(
            f"No image in the subfolders of {as_path(top)} is in the collection. Run pixkin index on it first."
        )
    return request


def in_tiles(catalog: Catalog, request: Request) -> Request:
    """The same, with its tiles in place of each tiled picture. A tile that is named by itself keeps its own label."""
    if not (tiled := catalog.items.tiled(each.item for each in request.assignments)):
        return request
    assignments = [each for each in request.assignments if each.item not in tiled]
    named, skipped = {each.item for each in assignments}, list(request.skipped)
    wholes = catalog.items.one_each(sorted(tiled), Filter(state="any", kind="whole"))
    tiles = {whole.item: [tile.item for tile in catalog.items.tiles(whole)] for whole in wholes}
    for each in (each for each in request.assignments if each.item in tiled):
        assignments += [replace(each, item=tile) for tile in tiles.get(each.item, ()) if tile not in named]
        if not tiles.get(each.item):
            skipped.append(f"{each.source} has no tiles but blank or unread ones. {KEEP_BLANK}")
    note = f"{counted(len(tiled), 'tiled picture')} stood for {counted(sum(map(len, tiles.values())), 'tile')}."
    blank = sum(grid.blank for grid in catalog.tiles.grids(whole.content for whole in wholes).values())
    return Request(assignments, request.problems, [*request.notes, note, *blank_notes(blank)], skipped)
