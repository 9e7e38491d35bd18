"""Which pictures to label next."""

import numpy as np

from pixkin.learning.coverage import choose
from pixkin.learning.model import Model
from pixkin.results import ItemPath
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter

_CANDIDATES = 4096  # the choice compares every two of them
_LEAST_DOUBT = 0.1  # so that a region of sure predictions still gets a label in the end


def suggest(catalog: Catalog, space: Space, model: Model | None, wanted: Filter, count: int) -> list[ItemPath]:
    """The unlabelled pictures that pass `wanted` and whose labels would help most, best first."""
    is_labelled = space.flags(catalog.annotations.labelled())
    rows = np.flatnonzero(space.flags(catalog.items.passing(wanted)) & ~is_labelled)
    labelled = np.flatnonzero(is_labelled)
    rng = np.random.default_rng(len(labelled))  # each round of labelling draws other candidates
    rows, labelled = (np.sort(rng.permutation(each)[:_CANDIDATES]) for each in (rows, labelled))
    doubt = 1 + _LEAST_DOUBT - model.column("confidence", rows) if model else np.ones(len(rows), np.float32)
    chosen = rows[choose(space.vectors(rows), space.vectors(labelled), doubt, count)]
    return [record.item_path for record in catalog.items.one_each(space.items(chosen), wanted)]
