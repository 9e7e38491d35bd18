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
from pixkin.images.decode import DECODER_VERSION, check_header, contents_of, decode_file, pixels_changed_since
from pixkin.images.formats import HEAD_BYTES, IMAGE_SUFFIXES, made_by_pixkin, sniff, suffix_of
from pixkin.images.metadata import read_metadata
from pixkin.images.pending import Bands
from pixkin.images.streams import check_reads
from pixkin.paths import reachable
from pixkin.store.contents import Facts


class Held(NamedTuple):
    """A content that the collection has: which decoder read it, and the positions of the descriptors that it needs."""

    decoder: int
    needs: Sequence[int]


Known: TypeAlias = Mapping[bytes, Held]
"""Contents by hash."""


@dataclass(slots=True)
class Reading:
    """A picture has a `hash`, and a failure has a `problem`. A file that is no image has neither.

    `facts` and `values`, which go by the descriptor's position, hold only what the collection does not have yet.
    """

    hash: bytes | None = None
    size: int = 0
    facts: Facts | None = None
    values: dict[int, Array] = field(default_factory=dict)
    problem: str | None = None
    retry: bool = False  # the problem may pass though the file stays the same
    unreachable: bool = False  # the problem was in getting at the file


def content_hash(contents: bytes | IO[bytes]) -> bytes:
    """The first 128 bits of the SHA-256 of the whole file."""
    if isinstance(contents, bytes):
        return hashlib.sha256(contents).digest()[:16]
    contents.seek(0)
    return hashlib.file_digest(cast(BufferedReader, contents), "sha256").digest()[:16]


def read_file(path: bytes, descriptors: Sequence[Descriptor], known: Known, bands: Bands = None) -> Reading | None:
    """Read one file, and describe it unless it is `known`. None if it has gone since it was listed.

    A content that is held with decoder 0 is described anew, whatever its format.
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
            if not isinstance(contents, bytes):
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
    return Reading(digest, size, Facts(size, picture.width, picture.height, metadata, picture.level), values)
