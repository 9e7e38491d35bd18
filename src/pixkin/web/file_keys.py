"""Exact copies share an id. A key tells their files apart, so that no request need hold a path."""

import hashlib
import os
from collections.abc import Collection as Ids
from pathlib import Path

from pixkin.collection import Collection
from pixkin.results import Item


def key_of(path: Path) -> str:
    """What stands for this file, beside its picture's id."""
    return hashlib.blake2b(os.fsencode(path), digest_size=6).hexdigest()


def files_of(pictures: Collection, ids: Ids[int]) -> dict[int, list[Item]]:
    """The files that each of these pictures has now, by path. One that has gone has none."""
    present = list(pictures.labels_of(ids))
    found: dict[int, list[Item]] = {id: [] for id in ids}
    listed = list(pictures.pictures(ids=present))
    if pictures.has_tiles:  # the id of a tiled picture has listed its tiles
        listed += pictures.pictures(ids=list(set(present) - {item.id for item in listed}), whole=True)
    for item in listed:
        if item.id in found:
            found[item.id].append(item)
    return found
