"""A worker's whole job: from a path to a hash and descriptors. It touches no catalog."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BufferedReader
from typing import IO, Any, TypeAlias, cast

import numpy as np

from pixkin.descriptors.protocol import Descriptor, checked_values, decoded_area
from pixkin.errors import ImageError, MissingExtraError, reason_for
from pixkin.images.decode import check_header, contents_of, decode_file
from pixkin.images.formats import HEAD_BYTES, IMAGE_SUFFIXES, made_by_pixkin, sniff, suffix_of

Known: TypeAlias = Mapping[bytes, Sequence[int]]
"""For a hash that the collection has, the numbers of the descriptors that it still lacks."""


@dataclass(slots=True)
class Reading:
    """A picture has a `hash`, and `values` by descriptor. A failure has a `problem`. Other files have neither."""

    hash: bytes | None = None
    size: tuple[int, int, int] = (0, 0, 0)  # bytes, width, height
    values: dict[int, np.ndarray[Any, Any]] = field(default_factory=dict)
    problem: str | None = None
    retry: bool = False  # the problem may pass though the file stays the same
    unreachable: bool = False  # the problem was in getting at the file


def content_hash(contents: bytes | IO[bytes]) -> bytes:
    """The first 128 bits of the SHA-256 of the whole file."""
    if isinstance(contents, bytes):
        return hashlib.sha256(contents).digest()[:16]
    contents.seek(0)
    return hashlib.file_digest(cast(BufferedReader, contents), "sha256").digest()[:16]


def read_file(path: bytes, descriptors: Sequence[Descriptor], known: Known) -> Reading | None:
    """None if the file has gone since it was listed."""
    suffix = suffix_of(path)
    try:
        with open(path, "rb", buffering=0) as file:
            if suffix not in IMAGE_SUFFIXES or suffix == b".png":
                head = file.read(HEAD_BYTES)
                if made_by_pixkin(head) or (suffix != b".png" and not sniff(head, suffix)):
                    return Reading()
                file.seek(0, os.SEEK_SET)
            contents = contents_of(file)
            if not isinstance(contents, bytes):
                check_header(contents, suffix)
            digest, length = content_hash(contents), file.tell()
            wanted = known.get(digest, range(len(descriptors)))
            if not wanted:
                return Reading(digest, (length, 0, 0))
            picture = decode_file(contents, suffix, decoded_area(descriptors))
    except FileNotFoundError:
        return None
    except OSError as error:
        return Reading(problem=reason_for(error), retry=True, unreachable=True)
    except MemoryError:
        return Reading(problem="there is not enough memory to decode it", retry=True)
    except ImageError as error:
        return Reading(problem=str(error), retry=isinstance(error, MissingExtraError))
    values = {number: checked_values(descriptors[number], picture) for number in wanted}
    return Reading(digest, (length, picture.width, picture.height), values)
