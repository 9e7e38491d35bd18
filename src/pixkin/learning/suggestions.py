"""Which pictures to label next, and which few stand best for many."""

import numpy as np

from pixkin.learning.coverage import MOST_CANDIDATES, choose, choose_diverse
from pixkin.learning.predictor import Predictor
from pixkin.progress import Progress
from pixkin.results import ItemPath
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter

_CANDIDATES_A_CHOICE = 16  # in a large diverse subset, which bounds the time
_LEAST_DOUBT = 0.1  # so that a region of sure predictions still gets a label in the end


def suggest(catalog: Catalog, space: Space, model: Predictor | None, wanted: Filter, count: int) -> list[ItemPath]:
    """The unlabelled pictures that pass `wanted` and whose labels would help most, best first."""
    is_labelled = space.flags(catalog.annotations.labelled())
    rows = np.flatnonzero(space.flags(catalog.items.passing(wanted)) & ~is_labelled)
    labelled = np.flatnonzero(is_labelled)
    rng = np.random.default_rng(len(labelled))  # each round of labelling draws other candidates
    rows, labelled = (np.sort(rng.permutation(each)[:MOST_CANDIDATES]) for each in (rows, labelled))
    doubt = 1 + _LEAST_DOUBT - model.column("confidence", rows) if model else np.ones(len(rows), np.float32)
    chosen = rows[choose(space.vectors(rows), space.vectors(labelled), doubt, count)]
    return [record.item_path for record in catalog.items.one_each(space.items(chosen), wanted)]


def diverse_subset(catalog: Catalog, space: Space, wanted: Filter, count: int, progress: Progress) -> list[ItemPath]:
    """The `count` pictures that stand best for all that pass `wanted`, labelled or not, best first."""
    rows = space.tree.root.members
    rows = rows[space.flags(catalog.items.passing(wanted))[rows]]
    drawn = np.random.default_rng(0).permutation(len(rows))[: max(MOST_CANDIDATES, _CANDIDATES_A_CHOICE * count)]
    rows = rows[np.sort(drawn)]
    chosen = rows[choose_diverse(space.vectors(rows), min(count, len(rows)), progress)]
    return [record.item_path for record in catalog.items.one_each(space.items(chosen), wanted)]
