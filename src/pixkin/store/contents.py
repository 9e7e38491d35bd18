"""Contents: the distinct files' bytes, by hash, with what their headers say."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pixkin.arrays import Ints
from pixkin.images.decode import DECODER_VERSION
from pixkin.images.metadata import Metadata
from pixkin.store.database import Database
from pixkin.store.filters import IN_IDS, id_list


class Content(NamedTuple):
    """`decoder` is the version of the decoder that last read it."""

    id: int
    hash: bytes
    size: int
    decoder: int


class Version(NamedTuple):
    """A content as a version of a picture, with the `item` that is all of it.

    Contents with the same `origin` are known to be edits of one picture.
    """

    id: int
    item: int
    width: int
    height: int
    frames: int | None
    level: float | None
    taken: str | None
    origin: int | None


class Facts(NamedTuple):
    """What reading a file shows. The width and height are the upright picture's, or 0 if it was not decoded."""

    size: int
    width: int = 0
    height: int = 0
    metadata: Metadata = Metadata()
    level: float | None = None


class Contents:
    """The table `contents`. Adding a content adds the item that is all of it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def with_sizes(self, sizes: Iterable[int]) -> list[Content]:
        """The contents that have one of these sizes in bytes."""
        rows = self._database.rows(f"SELECT id, hash, size, decoder FROM contents WHERE size {IN_IDS}", id_list(sizes))
        return list(map(Content._make, rows))

    def put(self, found: Mapping[bytes, Facts]) -> dict[bytes, int]:
        """Store what the present decoder found, by hash, and return the contents' ids."""
        rows = []
        for digest, (size, width, height, about, level) in found.items():
            taken = about.taken and about.taken.isoformat()
            rows.append(
                (digest, size, width, height, DECODER_VERSION, about.frames, about.bands, taken, about.camera, level)
            )
        self._database.in_bulk(
            "INSERT INTO contents (hash, size, width, height, decoder, frames, bands, taken, camera, level) VALUES ..."
            " ON CONFLICT (hash) DO UPDATE SET"
            " width = coalesce(nullif(excluded.width, 0), width),"
            " height = coalesce(nullif(excluded.height, 0), height),"
            " decoder = excluded.decoder, frames = excluded.frames, bands = excluded.bands, taken = excluded.taken,"
            " camera = excluded.camera, level = CASE WHEN excluded.width THEN excluded.level ELSE level END",
            rows,
        )
        sql = "SELECT hash, id FROM contents WHERE hash IN (VALUES ...)"
        return dict(self._database.in_bulk(sql, [(digest,) for digest in found]))

    def outdated(self) -> set[int]:
        """The contents that the present decoder has not read."""
        return {id for (id,) in self._database.rows("SELECT id FROM contents WHERE decoder < ?", DECODER_VERSION)}

    def outdate(self, least_bands: int) -> None:
        """Have the contents with at least so many bands described again, and those whose bands are not known."""
        self._database.rows("UPDATE contents SET decoder = 0 WHERE bands >= ? OR bands IS NULL", least_bands)

    def levels(self, items: Ints | list[int]) -> list[float | None]:
        """The level of each item's picture, which is None for one of 8 bits."""
        sql = (
            "SELECT level FROM json_each(?) CROSS JOIN items ON items.id = value"
            " CROSS JOIN contents ON contents.id = content"
        )
        return [level for (level,) in self._database.rows(sql, id_list(items))]

    def deep_and_all(self) -> tuple[int, int]:
        """How many contents of known files have a level, and how many there are."""
        sql = (
            "SELECT count(level), count(*) FROM contents WHERE EXISTS (SELECT 1 FROM files WHERE content = contents.id)"
        )
        deep, count = self._database.rows(sql)[0]
        return deep, count

    def lack_metadata(self) -> bool:
        """Whether some present file has not been read since collections began to keep times of capture."""
        sql = (
            "SELECT 1 FROM contents CROSS JOIN files ON content = contents.id"
            " WHERE decoder < ? AND frames IS NULL AND missing = 0 LIMIT 1"
        )
        return bool(self._database.rows(sql, DECODER_VERSION))

    def of_items(self, items: Iterable[int]) -> set[int]:
        """The contents that these items are of."""
        return {id for (id,) in self._database.rows(f"SELECT content FROM items WHERE id {IN_IDS}", id_list(items))}

    def last_id(self) -> int:
        """The highest id that a content has, or 0."""
        return int(self._database.value("SELECT max(id) FROM contents") or 0)

    def versions(self, contents: Iterable[int]) -> dict[int, Version]:
        """These contents, by id."""
        rows = self._database.rows(
            "SELECT contents.id, items.id, contents.width, contents.height, frames, level, taken, origin FROM contents"
            f" CROSS JOIN items ON content = contents.id WHERE contents.id {IN_IDS} AND x IS NULL",
            id_list(contents),
        )
        return {version.id: version for version in map(Version._make, rows)}

    def relatives(self, contents: Iterable[int]) -> dict[int, list[int]]:
        """For each of these contents that has been edited or is an edit, the other versions of its picture."""
        found: dict[int, list[int]] = {}
        sql = (
            "SELECT own.id, other.id FROM contents own JOIN contents other"
            f" ON other.origin = own.origin AND other.id != own.id WHERE own.id {IN_IDS}"
        )
        for content, other in self._database.rows(sql, id_list(contents)):
            found.setdefault(content, []).append(other)
        return found

    def note_last_paths(self, paths: Mapping[int, bytes]) -> None:
        """Remember where these contents were, before other bytes took their files' names."""
        self._database.many(
            "UPDATE contents SET details = json_set(coalesce(details, '{}'), '$.was', ?) WHERE id = ?",
            ((path.hex(), content) for content, path in paths.items()),
        )

    def last_paths(self, items: Iterable[int]) -> dict[int, bytes]:
        """By item, the paths that were noted for the contents of these items."""
        sql = (
            "SELECT items.id, json_extract(details, '$.was') FROM items JOIN contents ON contents.id = content"
            f" WHERE items.id {IN_IDS}"
        )
        return {item: bytes.fromhex(path) for item, path in self._database.rows(sql, id_list(items)) if path}

    def link(self, old: int, new: int) -> None:
        """Note that one content is an edit of another."""
        self._database.rows(
            "UPDATE contents SET origin = (SELECT coalesce(origin, id) FROM contents WHERE id = ?1)"
            " WHERE id IN (?1, ?2)",
            *(old, new),
        )

    def delete(self, contents: Iterable[int]) -> None:
        """Delete these contents, with their items and descriptors."""
        self._database.rows(f"DELETE FROM contents WHERE id {IN_IDS}", id_list(contents))
