"""Finding a picture's tiles by their places, without going through them all, and saying why a place has none."""

from bisect import bisect_left
from functools import cached_property

from pixkin.errors import InputError
from pixkin.images.tiling import Tiling
from pixkin.results import Box
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record
from pixkin.text import counted

KEEP_BLANK = "To keep blank tiles, index with --tiles SIDE --keep-blank"


class TileLookup:
    """The tiles of one tiled file. `exact` has them by their regions. Centres are doubled, so that they are whole."""

    def __init__(self, catalog: Catalog, whole: Record) -> None:
        self._catalog, self._whole = catalog, whole
        self._grid = grid = catalog.tiles.grids([whole.content])[whole.content]
        tiling = Tiling(grid.side, grid.scale)
        self._size = min(tiling.span, whole.width), min(tiling.span, whole.height)
        self._starts = tiling.starts(whole.width), tiling.starts(whole.height)
        self.everything = 0, 0, whole.width, whole.height
        self.exact = {tile.region: tile for tile in catalog.items.tiles(whole) if tile.region}

    @cached_property
    def former(self) -> dict[Box, int]:
        """By region, the tiles that the picture had in other tilings."""
        every = self._catalog.tiles.of(self._whole.content)
        return {region: item for region, item in every.items() if region not in self.exact}

    def find(self, region: Box, *, is_tile: bool = False) -> list[Record]:
        """The tile with this very region, or else those whose centres are in it, row by row.

        Raises InputError, with the cause as a clause, if there is none. So it does if the region `is_tile` of another
        grid, or plainly looks like one, and the tiles reach out of it: they would show something else.
        """
        if region in self.exact:
            return [self.exact[region]]
        x, y, width, height = region
        places = [place for _, place in self._places(region)]
        fits = places and all(
            0 <= left - x <= width - wide and 0 <= top - y <= height - high for left, top, wide, high in places
        )
        is_smaller_tile = width == height < self._size[0] and not (x % max(width, 1) or y % max(height, 1))
        on_picture = x + width <= self._whole.width and y + height <= self._whole.height
        if (
            on_picture
            and not fits
            and (is_tile or is_smaller_tile or region[2:] == self._size or region in self.former)
        ):
            raise InputError(
                f"it is a tile of another tiling, and this picture is now indexed in tiles that are {self._size[0]} "
                "pixels wide and lie elsewhere. Index it with that tiling, or label an area with --region"
            )
        return self.centred_in(region)

    def centred_in(self, region: Box) -> list[Record]:
        """The tiles whose centres are in a region. Raises InputError, with the cause as a clause, if there is none."""
        places = self._places(region)
        if tiles := [self.exact[place] for _, place in places if place in self.exact]:
            return tiles
        if blank := self.blank_in(region):
            raise InputError(f"it holds {counted(blank, 'blank tile')} and no other that was read. {KEEP_BLANK}")
        raise InputError(
            "its tiles have not been read. See: pixkin info" if places else "it holds the centre of no tile"
        )

    def blank_in(self, region: Box) -> int:
        """How many tiles whose centres are in a region were left out as blank."""
        failed = {place for place, _ in self._grid.failed}
        read = (place for number, place in self._places(region) if number < self._grid.done)
        return sum(place not in self.exact and place not in failed for place in read)

    def _places(self, region: Box) -> list[tuple[int, Box]]:
        """The grid's regions whose centres are in this one, each after its number in the order of reading."""
        columns, rows = (
            range(*(bisect_left(starts, 2 * edge - side, key=lambda at: 2 * at) for edge in (start, start + length)))
            for starts, side, start, length in zip(self._starts, self._size, region[:2], region[2:], strict=True)
        )
        lefts, tops = self._starts
        return [
            (row * len(lefts) + column, (lefts[column], tops[row], *self._size)) for row in rows for column in columns
        ]


def blank_notes(count: int) -> list[str]:
    """What to say of the blank tiles among those that were to be labelled."""
    return [f"Left out {counted(count, 'blank tile')}. {KEEP_BLANK}."] if count else []
