"""A worker's whole job: from a path to a hash, metadata and descriptors. It touches no catalog."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BufferedReader
from typing import IO, NamedTuple, TypeAlias, cast

from pixkin.arrays import Array
from pixkin.descriptors.protocol import Descriptor, checked_values, decoded_area
from pixkin.errors import ImageError, MissingExtraError, NoPictureError, reason_for
from pixkin.images.decode import DECODER_VERSION, pixels_changed_since
from pixkin.images.formats import HEAD_BYTES, IMAGE_SUFFIXES, made_by_pixkin, sniff, suffix_of
from pixkin.images.inputs import check_header, contents_of, decode_file
from pixkin.images.metadata import read_metadata
from pixkin.images.pending import Bands
from pixkin.images.streams import check_reads
from pixkin.indexing.tile_choices import least_length
from pixkin.indexing.tile_reading import grid_for, scene_of
from pixkin.paths import reachable
from pixkin.store.contents import Facts
from pixkin.store.tiles import Grid, TileChoice


class Held(NamedTuple):
    """A content that the collection has: which decoder read it, and the positions of the descriptors that it needs.

    `tiles` is the choice by which it is tiled, if it is.
    """

    decoder: int
    needs: Sequence[int]
    tiles: TileChoice | None = None


Known: TypeAlias = Mapping[bytes, Held]
"""Contents by hash."""


@dataclass(slots=True)
class Reading:
    """A picture has a `hash`, and a failure has a `problem`. A file that is no image has neither.

    `facts` and `values`, which go by the descriptor's position, hold only what the collection does not have yet.
    A picture that is to be tiled has a `grid` in place of values.
    """

    hash: bytes | None = None
    size: int = 0
    facts: Facts | None = None
    values: dict[int, Array] = field(default_factory=dict)
    grid: Grid | None = None
    small_for: TileChoice | None = None  # it would have been tiled, but for the scale of this choice
    problem: str | None = None
    retry: bool = False  # the problem may pass though the file stays the same
    unreachable: bool = False  # the problem was in getting at the file


def content_hash(contents: bytes | IO[bytes]) -> bytes:
    """The first 128 bits of the SHA-256 of the whole file."""
    if isinstance(contents, bytes):
        return hashlib.sha256(contents).digest()[:16]
    contents.seek(0)
    return hashlib.file_digest(cast(BufferedReader, contents), "sha256").digest()[:16]


def read_file(
    path: bytes, descriptors: Sequence[Descriptor], known: Known, bands: Bands = None, tiles: TileChoice | None = None
) -> Reading | None:
    """Read one file, and describe it unless it is `known`. None if it has gone since it was listed.

    A content that is held with decoder 0 is described anew, whatever its format. It stays tiled or whole as it is:
    `tiles` is only for one that is not known.
    """
    suffix = suffix_of(path)
    try:
        with open(reachable(path), "rb", buffering=0) as file:
            if suffix not in IMAGE_SUFFIXES or suffix == b".png":
                head = file.read(HEAD_BYTES)
                if made_by_pixkin(head) or (suffix != b".png" and not sniff(head, suffix)):
                    return Reading()
                file.seek(0, os.SEEK_SET)
            contents = contents_of(file)
            if not isinstance(contents, bytes) and tiles is None:
                check_header(contents, suffix)
            digest, size = content_hash(contents), len(contents) if isinstance(contents, bytes) else contents.tell()
            held = known.get(digest)
            if held and held.decoder >= DECODER_VERSION and not held.needs:
                return Reading(digest, size)
            stale = held is None or held.decoder == 0 or pixels_changed_since(held.decoder, contents, suffix)
            needs = range(len(descriptors)) if stale or held is None else held.needs
            metadata = read_metadata(contents, suffix)
            check_reads(contents)
            if not needs:
                return Reading(digest, size, Facts(size, metadata=metadata))
            if tiles := held.tiles if held else tiles:
                with scene_of(path, bands) as scene:
                    if grid := grid_for(scene, tiles):
                        return Reading(digest, size, Facts(size, scene.width, scene.height, metadata), grid=grid)
            picture = decode_file(contents, suffix, decoded_area(descriptors), bands)
    except FileNotFoundError:
        return None
    except OSError as error:
        return Reading(problem=reason_for(error), retry=True, unreachable=True)
    except MemoryError:
        return Reading(problem="there is not enough memory to decode it", retry=True)
    except NoPictureError:
        return Reading()
    except ImageError as error:
        return Reading(problem=str(error), retry=isinstance(error, MissingExtraError))
    try:
        values = {number: checked_values(descriptors[number], picture) for number in needs}
    except ImageError as error:  # another descriptor, or this one mended, may do better
        return Reading(problem=str(error), retry=True)
    facts = Facts(size, picture.width, picture.height, metadata, picture.level)
    large = tiles is not None and max(picture.width, picture.height) >= least_length(tiles.side)
    return Reading(digest, size, facts, values, small_for=tiles if large else None)
