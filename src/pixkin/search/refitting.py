"""Reading the stored search space, and deciding when to fit it anew."""

from dataclasses import replace

import numpy as np

from pixkin.progress import Progress
from pixkin.search.space import FittedSpace, Space
from pixkin.search.word_space import WORDS
from pixkin.store.catalog import Catalog
from pixkin.store.schema import LOOK
from pixkin.store.snapshots import Snapshot
from pixkin.store.vectors import VectorTable

SPACE = Snapshot(LOOK, FittedSpace, version=1)

_ALWAYS_REFIT = 2000  # a collection this small is fitted in a fraction of a second, so at every change
# Each search scans the fresh items one by one, and they had no say in the fit. This many of them are tolerated.
_REFIT_SHARE, _REFIT_COUNT = 0.1, 10_000


def is_outgrown(space: Space) -> bool:
    """Whether so many items have come or gone that the space should be fitted again."""
    if not len(space):
        return False  # nothing is there, so it is probably unplugged and will be back
    allowed = 0 if space.packed <= _ALWAYS_REFIT else min(_REFIT_SHARE * space.packed, _REFIT_COUNT)
    return len(space.fresh) + len(space.removed) > allowed


def stored_space(catalog: Catalog) -> Space | None:
    """None if there is no snapshot, or it is damaged or of another descriptor."""
    with catalog.database.transaction(write=False):  # the pending items must be those of this very snapshot
        found = SPACE.load(catalog.database, catalog.fingerprint)
        if found is None:
            return None
        name, fitted = found
        return Space(fitted, catalog.values, name).with_changes(*catalog.items.pending(LOOK))


def fitted_space(catalog: Catalog, progress: Progress) -> Space | None:
    """A space for the present items, in memory. None if there are none."""
    items = catalog.items.live()
    return Space.build(items, catalog.values, catalog.descriptor.blocks, progress) if len(items) else None


def refresh_space(catalog: Catalog, progress: Progress) -> Space | None:
    """Store a new snapshot if there is none, or it is outgrown. The caller holds the writer's lock."""
    database = catalog.database
    space = stored_space(catalog)
    if space is not None and not is_outgrown(space):
        with database.transaction():
            catalog.items.keep_pending(LOOK, np.append(space.fresh, space.items(space.removed)))
    else:
        space = fitted_space(catalog, progress)
        manifest = SPACE.write(database, space.fitted, catalog.fingerprint) if space else None
        with database.transaction():
            SPACE.switch_to(database, manifest)
            WORDS.switch_to(database, None)  # it has the rows of the old space
            catalog.items.keep_pending(LOOK, [])
            for table in filter(VectorTable.exists, catalog.tables):  # only now, since the old space may have read them
                table.drop_unsearched()
        space = replace(space, name=manifest.file) if space and manifest else None
    SPACE.sweep(database)
    WORDS.sweep(database)
    return space
