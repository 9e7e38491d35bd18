"""The tiles that a table's rows mean, by their columns x, y, width and height."""

import re
from collections.abc import Callable
from functools import cache

from pixkin.errors import InputError
from pixkin.indexing.tile_lookup import TileLookup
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

    def items(self, picture: int, row: Row, spelled: Box | None) -> list[int]:
        """The items of a row whose path gave this whole `picture` and perhaps a region. Raises InputError if none."""
        cells = [row.cell(column) for column in self._columns]
        placed = spelled is not None or any(map(_is_filled, cells))
        if not self._has_tiles or (lookup := self._lookup(picture)) is None:
            # Where nothing is tiled, such columns in a table from elsewhere are boxes around things.
            if placed and (spelled or self._has_tiles or self._is_own()):
                raise InputError("it has a region, but this picture is not indexed in tiles")
            return [picture]
        if not placed and self._may_hide_places:
            raise InputError(f"this picture is tiled; give the columns that place its tiles {_HEADINGS}")
        region = spelled or (_region(cells, lookup) if placed else None)
        if not (tiles := lookup.find(region) if region else list(lookup.exact.values())):
            raise InputError("no tile has its centre there; blank tiles are not indexed")
        if region not in lookup.exact:
            self._spread[picture, region] = len(tiles)
        return [tile.item for tile in tiles]

    def notes(self) -> list[str]:
        """What the rows that name no single tile were taken for."""
        whole = [count for (_, region), count in self._spread.items() if region is None]
        parts = [count for (_, region), count in self._spread.items() if region]
        return [
            f"{counted(len(counts), noun)} stood for {counted(sum(counts), 'tile')}{which}."
            for counts, noun, which in ((whole, "tiled picture", ""), (parts, "rectangle", ", by their centres"))
            if counts
        ]

    def _tiles(self, picture: int) -> TileLookup | None:
        wholes = self._catalog.items.one_each([picture], Filter(state="any", kind="whole"))
        return TileLookup(self._catalog.items.tiles(wholes[0])) if wholes and wholes[0].is_tiled else None


def _is_filled(cell: str) -> bool:
    return cell.casefold() not in ("", "na", "nan", "null")  # as R and pandas write an empty number


def _region(cells: list[str], lookup: TileLookup) -> Box:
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
    if (x, y, width, height) not in lookup.exact and (unclear := next(filter(_GROUPED.fullmatch, cells), None)):
        raise InputError(f"{unclear} could be a fraction or thousands; write whole pixels in plain digits")
    return x, y, width, height
