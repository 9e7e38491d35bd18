"""Finding a picture's tiles by their places, without going through them all."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from pixkin.results import Box
from pixkin.store.items import Record


class TileLookup:
    """The tiles of one file. `exact` has them by their regions. Centres are kept doubled, so that they are whole."""

    def __init__(self, tiles: Iterable[Record]) -> None:
        self.exact = {tile.region: tile for tile in tiles if tile.region}
        self._rows: dict[int, list[tuple[int, Record]]] = defaultdict(list)
        for (x, y, width, height), tile in sorted(self.exact.items()):
            self._rows[2 * y + height].append((2 * x + width, tile))
        self._heights = sorted(self._rows)

    def find(self, region: Box) -> list[Record]:
        """The tile with this very region, or else those whose centres are in it, row by row."""
        if region in self.exact:
            return [self.exact[region]]
        x, y, width, height = region
        top, bottom = (bisect_left(self._heights, 2 * edge) for edge in (y, y + height))
        found = []
        for row in (self._rows[each] for each in self._heights[top:bottom]):
            left, right = (bisect_left(row, 2 * edge, key=lambda entry: entry[0]) for edge in (x, x + width))
            found += [tile for _, tile in row[left:right]]
        return found
