"""The tiles that a table's rows mean, by their columns x, y, width and height."""

import re
from collections.abc import Callable, Container
from functools import cache

from pixkin.errors import InputError
from pixkin.indexing.tile_lookup import TileLookup, blank_notes
from pixkin.labels.table_columns import Sample
from pixkin.labels.table_rows import Row
from pixkin.results import Box
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.text import counted

_PLAIN = re.compile(r"(\d{1,12})(?:[.,]0{1,2})?")
_POWER = re.compile(r"\d(?:\.\d{1,12})?e\+?0?\d", re.IGNORECASE)  # R writes 100000 as 1e+05
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[\s,.'\u2019]\d{3}){1,3}")
_NUMERIC = re.compile(r"[\d.,]+")
_HEADINGS = "the headings x, y, width and height"


class Regions:
    """Turns a row's picture into the items that it labels. `is_own` says whether the table is pixkin's export."""

    def __init__(self, catalog: Catalog, sample: Sample, used: set[int], is_own: Callable[[], bool]) -> None:
        self._catalog, self._is_own = catalog, is_own
        self._columns, self._has_tiles = sample.region_columns(), catalog.items.has_tiles()
        others = (sample.cells(column) for column in range(sample.width) if column not in used)
        numbers = sum(bool(cells) and all(map(_NUMERIC.fullmatch, cells)) for cells in others)
        self._may_hide_places = not self._columns and numbers >= 2
        self._lookup = cache(self._tiles)
        self._spread: dict[tuple[int, Box | None], int] = {}
        self._blank, self._unused = 0, catalog.tiles.unused_labels()
        self._former: set[int] = set()
        self._tiles_ever = cache(lambda picture: catalog.tiles.of(*catalog.contents.of_items([picture])))

    def items(self, picture: int, row: Row, spelled: Box | None) -> list[int]:
        """The items of a row whose path gave this whole `picture` and perhaps a region. Raises InputError if none."""
        cells = [row.cell(column) for column in self._columns]
        placed = spelled is not None or any(map(_is_filled, cells))
        if placed and self._unused and (item := self._out_of_use(picture, spelled, cells)):
            self._former.add(item)
            return [item]
        if not self._has_tiles or (lookup := self._lookup(picture)) is None:
            # Where nothing is tiled, such columns in a table from elsewhere are boxes around things.
            if placed and (spelled or self._has_tiles or self._is_own()):
                raise InputError("it has a region, but this picture is not indexed in tiles")
            return [picture]
        if not placed and self._may_hide_places:
            raise InputError(f"this picture is tiled; give the columns that place its tiles {_HEADINGS}")
        region = spelled or (_region(cells, lookup.exact) if placed else None)
        area = region or lookup.everything
        tiles = lookup.find(area)
        if region not in lookup.exact and (picture, region) not in self._spread:
            self._blank += lookup.blank_in(area)
            self._spread[picture, region] = len(tiles)
        return [tile.item for tile in tiles]

    def notes(self) -> list[str]:
        """What the rows that name no single tile were taken for."""
        whole = [count for (_, region), count in self._spread.items() if region is None]
        parts = [count for (_, region), count in self._spread.items() if region]
        notes = [
            f"{counted(len(counts), noun)} stood for {counted(sum(counts), 'tile')}{which}."
            for counts, noun, which in ((whole, "tiled picture", ""), (parts, "rectangle", ", by their centres"))
            if counts
        ]
        if self._former:
            notes.append(
                f"Not in use: {counted(len(self._former), 'label')} on tiles of another tiling. "
                "Going back to that tiling brings them back."
            )
        return notes + blank_notes(self._blank)

    def _out_of_use(self, picture: int, spelled: Box | None, cells: list[str]) -> int | None:
        """The labelled tile of another tiling that a row names, as the rows of an export do."""
        if spelled is None and not all(map(_PLAIN.fullmatch, cells)):
            return None
        item = self._tiles_ever(picture).get(spelled or _region(cells, ()))
        return item if item in self._unused else None

    def _tiles(self, picture: int) -> TileLookup | None:
        wholes = self._catalog.items.one_each([picture], Filter(state="any", kind="whole"))
        return TileLookup(self._catalog, wholes[0]) if wholes and wholes[0].is_tiled else None


def _is_filled(cell: str) -> bool:
    return cell.casefold() not in ("", "na", "nan", "null")  # as R and pandas write an empty number


def _region(cells: list[str], tiles: Container[Box]) -> Box:
    """1.024 could be a fraction, so a number in groups counts only where it gives a tile exactly."""
    numbers = []
    for name, cell in zip(("x", "y", "width", "height"), cells, strict=True):
        if plain := _PLAIN.fullmatch(cell):
            numbers.append(int(plain[1]))
        elif _POWER.fullmatch(cell):
            numbers.append(round(float(cell)))
        elif _GROUPED.fullmatch(cell):
            numbers.append(int(re.sub(r"\D", "", cell)))
        else:
            raise InputError(f"its {name} must be a whole number of pixels, 0 or more, and not {cell[:40]!r}")
    x, y, width, height = numbers
    if (x, y, width, height) not in tiles and (unclear := next(filter(_GROUPED.fullmatch, cells), None)):
        raise InputError(f"{unclear} could be a fraction or thousands; write whole pixels in plain digits")
    return x, y, width, height
