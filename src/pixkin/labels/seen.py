"""Refusing a change that rests on a view which is no longer true."""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np

from pixkin.arrays import Ints
from pixkin.errors import StaleError
from pixkin.store.catalog import Catalog
from pixkin.store.change_log import Step
from pixkin.store.filters import Filter
from pixkin.text import counted


def digest_of(items: Ints) -> str:
    """A short text that stands for exactly this set of pictures."""
    ordered = np.sort(items.astype("<i8"))
    return hashlib.sha256(ordered.tobytes()).hexdigest()[:16]


def present_labels(catalog: Catalog, items: list[int]) -> dict[int, str | None]:
    """The label of each of these items that is in a present file, and of the tiles of those that are tiled."""
    tiles = catalog.items.of_contents(catalog.contents.of_items(catalog.items.tiled(items)))
    with catalog.database.transaction(write=False):
        wanted = Filter(kind="any").narrowed([*items, *tiles])
        present = catalog.items.page(wanted, "id", reverse=False, offset=0, limit=None).tolist()
        return dict.fromkeys(present) | catalog.annotations.labels_of(present)


def require_labels(steps: Iterable[Step], seen: Mapping[int, str | None]) -> None:
    """Each step must start from the label that was seen, or from none. Call it in the change's transaction."""
    if changed := sum(step.before != seen.get(step.subject.item) for step in steps):
        raise StaleError(
            f"The label of {counted(changed, 'picture')} has changed since you looked, so nothing was done. Look again."
        )


def require_members(wanted: Filter, digest: str) -> None:
    """The branch that `wanted` was made from must hold the pictures that `digest` stands for."""
    if wanted.among is None or digest_of(wanted.among) != digest:
        raise StaleError("This branch has changed since you opened it, so nothing was labelled. Look at it again.")
