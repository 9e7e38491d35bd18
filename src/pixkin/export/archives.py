"""A zip of pictures, made piece by piece as it is read, so that it needs neither memory nor disk."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from pixkin.errors import ImageError
from pixkin.export.placements import FreeNames, Placement, encoded_tiles
from pixkin.paths import as_path, reachable
from pixkin.results import Failure
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record
from pixkin.text import printable, spelled

LEFT_OUT = "left out.txt"
_PIECE = 2**20  # bytes


class _Pipe(io.RawIOBase):
    """What has been written and not yet taken. It cannot seek, so zipfile puts each size after its file."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def as_indexed(
    catalog: Catalog, records: Sequence[Record], placements: Sequence[Placement]
) -> tuple[list[Placement], list[Failure]]:
    """The placements whose files are still as they were indexed, and the others. `records` has all their files."""
    files = catalog.files.with_contents({record.content for record in records})
    sources = [Path(each.source) for each in placements]  # a tile's own path does not equal its file's
    placed = set(sources)
    same = {path for file in files if (path := as_path(file.path)) in placed and file.is_unchanged()}
    kept, lost = [], []
    for each, source in zip(placements, sources, strict=True):
        if source in same:
            kept.append(each)
        else:
            lost.append(Failure(each.source, "it has gone or changed since the last scan, or is only in the cloud"))
    return kept, lost


def zipped(catalog: Catalog, placements: Sequence[Placement], skipped: Sequence[Failure]) -> Iterator[bytes]:
    """The zip's bytes. `LEFT_OUT` in it lists the `skipped` pictures and those that cannot be opened, if any.

    Nothing is compressed, since most pictures are already. An error in the middle of a file ends the stream before
    the zip's index, so that no program takes it for whole.
    """
    pipe, names, left_out = _Pipe(), FreeNames(), list(skipped)
    with zipfile.ZipFile(pipe, "w") as archive:
        for place in (each for each in placements if not each.tile):
            path = reachable(place.source)
            try:
                entry = zipfile.ZipInfo.from_file(path, names.free(place), strict_timestamps=False)
                source = open(path, "rb")  # noqa: SIM115 - only a failure to open it may be passed over
            except OSError as error:
                left_out.append(Failure(place.source, f"it cannot be read now: {error.strerror}"))
                continue
            with source, archive.open(entry, "w") as target:
                while piece := source.read(_PIECE):
                    target.write(piece)
                    yield pipe.take()
        with closing(encoded_tiles(catalog, placements)) as tiles:
            for place, tile, data in tiles:
                if isinstance(data, ImageError):
                    left_out.append(Failure(tile.item_path, str(data)))
                else:
                    archive.writestr(names.free(place), data)
                    yield pipe.take()
        if left_out:
            archive.writestr(LEFT_OUT, "".join(printable(f"{spelled(f.path)}: {f.reason}") + "\n" for f in left_out))
    yield pipe.take()
