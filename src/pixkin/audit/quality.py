"""Finding blank, dark, bright and blurred pictures, judged against their own collection.

Each fault has a measure that is low in a faulty picture, and a limit that is a share of the collection's lower
quartile. So what a quarter of the collection is like is no fault. What is stored picks the suspects, and only those
are decoded again; their pixels decide. The shares were chosen by trial on the sets of docs/accuracy.md.

Tiles are judged against tiles. Nobody framed them, so many show only water, fat or the edge of the tissue. A fault
therefore counts only if it is rare in its picture.
"""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from itertools import product
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.audit.findings import LISTED_FROM, Finding
from pixkin.audit.quality_measures import AREA, Close, Rough, close_measures, measures_of, rough_measures
from pixkin.errors import ImageError
from pixkin.parallel import ordered_map
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import Failure
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record

_BLANK_SHARE, _DARK_SHARE, _BRIGHT_SHARE, _BLURRED_SHARE = 0.17, 0.42, 0.3, 0.41
_ONE_COLOUR = 1.5  # a span of levels that is blank in any collection: rounding alone gives 1
_MOST_BLANK_SPAN = 10
_PEAKS = 1.6  # how far beyond the limit for the sketch's cells the pixels may go. Lamps at night go much further.
_MOST_BLURRED = 1.25  # a sharpness above this is no blur, however crisp the other pictures are
_SOFT_RATIO, _SOFT_DETAIL = 0.75, 0.55  # shares of the median stored sharpness and detail, under which to look closer
_REFERENCE = 48  # pictures that are decoded to learn the collection's sharpness
_LARGE_FOLDER = 50  # files. If most of such a folder has one fault, or nearly, that is its nature.
_NEARLY = 1.5  # times the limit
_FAR_WORSE = 0.4  # of the lower quartile of such a folder: a fault even there, by about the shares above
_RARE, _FEW = 0.01, 2  # a fault of more than this share of a picture's tiles, and this many, is the picture's nature


class _Limits(NamedTuple):
    """In the order in which they are tried: a picture has only the first fault that it shows."""

    blank: float
    dark: float
    bright: float
    blurred: float = 0


class Inspection:
    """`items` are all the whole pictures or all the tiles, in a fair order, and `files` has their files.

    `skipped` gathers the unreadable.
    """

    def __init__(self, catalog: Catalog, items: Ints, files: Mapping[int, list[Record]], progress: Progress) -> None:
        self._catalog, self._items, self._files, self._progress = catalog, items, files, progress
        self._close: dict[int, Close] = {}
        self.skipped: list[Failure] = []

    def findings(self, wanted: Iterable[Record], least: float) -> list[Finding]:
        """The likeliest fault of each suspect that lies beside one of the `wanted`, if it scores at least `least`."""
        rough = rough_measures(self._catalog, self._items, self._progress)
        limits = _Limits(
            float(np.clip(_BLANK_SHARE * _quartile(rough.span), _ONE_COLOUR, _MOST_BLANK_SPAN)),
            _DARK_SHARE * _quartile(rough.highlights),
            _BRIGHT_SHARE * _quartile(255 - rough.shadows),
        )
        rows = np.flatnonzero(_suspects(rough, limits)).tolist()
        homes = set(map(_home, wanted))
        rows = [row for row in rows if any(_home(file) in homes for file in self._files_of(row))]
        if not rows:
            return []
        reference = range(min(_REFERENCE, len(self._items)))
        self._read(sorted({*rows, *reference}), set(rows))
        if sharpness := [self._close[row].sharpness for row in reference if row in self._close]:
            limits = limits._replace(blurred=min(_BLURRED_SHARE * _quartile(np.array(sharpness)), _MOST_BLURRED))
        ratios = {row: _ratios(rough, row, self._close[row], limits) for row in rows if row in self._close}
        usual = self._usual(ratios)
        found = []
        for row, own in ratios.items():
            kind = next((kind for kind in own if own[kind] <= 1), min(own, key=own.__getitem__))
            close, score = self._close[row], LISTED_FROM ** own[kind]
            for file in self._files_of(row) if score >= least else ():
                is_void = close.span < _ONE_COLOUR and not file.region
                if own[kind] <= usual.get((_home(file), kind), np.inf) or is_void:
                    found.append(Finding.of(file, kind, score, _reason(kind, close, limits)))
        return found

    def _files_of(self, row: int) -> list[Record]:
        return self._files[int(self._items[row])]

    def _read(self, rows: list[int], suspects: set[int]) -> None:
        bands = self._catalog.settings.bands or None

        def measured(row: int) -> Close | ImageError:
            try:
                return close_measures(self._files_of(row), bands)
            except ImageError as error:
                return error

        def of_tiles(tiles: list[Record]) -> Generator[Close | ImageError, None, None]:
            from pixkin.indexing.tile_pixels import tile_pixels

            with closing(tile_pixels(self._catalog, tiles, AREA)) as pictures:
                yield from (each if isinstance(each, ImageError) else measures_of(each.pixels) for each in pictures)

        if self._files_of(rows[0])[0].region:
            from pixkin.indexing.tile_pixels import reading_order

            tiles = {row: max(self._files_of(row), key=lambda file: bool(file.status())) for row in rows}
            rows = sorted(rows, key=lambda row: reading_order(tiles[row]))
            results = of_tiles([tiles[row] for row in rows])
        else:
            results = ordered_map(measured, rows, None)
        with closing(results):
            for done, (row, result) in enumerate(zip(rows, results, strict=True), 1):
                if isinstance(result, Close):
                    self._close[row] = result
                elif row in suspects:
                    reason = str(result.__cause__ or result)
                    self.skipped += [Failure(as_path(file.path), reason) for file in self._files_of(row)]
                self._progress("Looking at suspects", done, len(rows))

    def _usual(self, ratios: Mapping[int, Mapping[str, float]]) -> dict[tuple[bytes, str], float]:
        """For each large folder and a fault that most of it has, the ratio under which a picture still stands out.

        In a tiled picture, no tile stands out by a fault that is not rare there.
        """
        sizes = Counter(_home(file) for row in range(len(self._items)) for file in self._files_of(row))
        low = defaultdict(list)
        for row, own in ratios.items():
            for file, kind in product(self._files_of(row), own):
                if own[kind] <= _NEARLY:
                    low[_home(file), kind].append(own[kind])
        if self._files_of(0)[0].region:
            return {key: -np.inf for key, values in low.items() if len(values) > max(_FEW, _RARE * sizes[key[0]])}
        return {
            (folder, kind): _FAR_WORSE * sorted(values)[sizes[folder] // 4]
            for (folder, kind), values in low.items()
            if _LARGE_FOLDER <= sizes[folder] < 2 * len(values)
        }


def _home(file: Record) -> bytes:
    """What a picture is compared within: its folder, or for a tile its file."""
    return file.path if file.region else file.folder


def _quartile(values: Floats) -> float:
    return float(np.quantile(values, 0.25, method="higher"))


def _suspects(rough: Rough, limits: _Limits) -> Flags:
    if rough.detail is None:
        return np.ones(len(rough.span), bool)
    ratio, detail = rough.detail[:, 0] / rough.detail.max(axis=1), rough.detail[:, 1]
    signs = (
        rough.span <= _NEARLY * limits.blank,
        rough.highlights <= _NEARLY * limits.dark,
        255 - rough.shadows <= _NEARLY * limits.bright,
        ratio <= _SOFT_RATIO * np.median(ratio),
        detail <= _SOFT_DETAIL * np.median(detail),  # in a strong blur, noise keeps the ratio up
    )
    return np.asarray(np.any(signs, axis=0))


def _ratios(rough: Rough, row: int, close: Close, limits: _Limits) -> dict[str, float]:
    """For each fault, its measure against its limit: at most 1 in a faulty picture."""
    measures = (
        close.span,
        max(rough.highlights[row], close.highlights / _PEAKS),
        max(255 - rough.shadows[row], (255 - close.shadows) / _PEAKS),
        close.sharpness,
    )
    named = zip(_Limits._fields, measures, limits, strict=True)
    ratios = {kind: float(measure / limit) if limit else np.inf for kind, measure, limit in named}
    # A bad exposure flattens a picture in proportion. Only one that is flatter than that explains is blank.
    if min(ratios["dark"], ratios["bright"]) <= min(ratios["blank"], 1) and rough.span[row] > _ONE_COLOUR:
        ratios["blank"] = np.inf
    return ratios


def _reason(kind: str, close: Close, limits: _Limits) -> str:
    match kind:
        case "blank":
            return "all one colour" if close.span < _ONE_COLOUR else f"spans only {close.span} of 255 levels"
        case "dark":
            return f"its highlights reach only {close.highlights} of 255"
        case "bright":
            return f"its shadows are at {close.shadows} of 255"
        case _:
            return f"its sharpness is {close.sharpness:.2f}, and the limit here is {limits.blurred:.2f}"
