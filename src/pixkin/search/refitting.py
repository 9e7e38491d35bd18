"""Reading the stored search space, and deciding when to fit it anew."""

from dataclasses import replace

import numpy as np

from pixkin.progress import Progress
from pixkin.search.space import Space
from pixkin.store import snapshots
from pixkin.store.catalog import Catalog

KIND = "space"
LAYOUT = 1  # raise it when the arrays or the fit change; an older snapshot is then rebuilt

_ALWAYS_REFIT = 2000  # a collection this small is refitted at every change
_REFIT_SHARE, _REFIT_COUNT = 0.1, 10_000


def is_outgrown(space: Space) -> bool:
    if not len(space):
        return False  # nothing is there, so it is probably unplugged and will be back
    allowed = 0 if space.packed <= _ALWAYS_REFIT else min(_REFIT_SHARE * space.packed, _REFIT_COUNT)
    return len(space.fresh) + len(space.removed) > allowed


def stored_space(catalog: Catalog) -> Space | None:
    """None if there is no snapshot, or it is damaged or of another kind."""
    with catalog.database.transaction(write=False):  # no writer can replace the file meanwhile
        found = snapshots.current(catalog.database, KIND, [LAYOUT, catalog.fingerprint])
        if found is None:
            return None
        return Space(found[1], catalog.values, found[0]).with_changes(*catalog.files.changes())


def fitted_space(catalog: Catalog, progress: Progress) -> Space | None:
    """A space for the present contents, in memory. None if there are none."""
    contents = catalog.files.live_contents()
    return Space.build(contents, catalog.values, catalog.descriptor.blocks, progress) if len(contents) else None


def refresh_space(catalog: Catalog, progress: Progress) -> Space | None:
    """Rebuild the snapshot if it is lacking or outgrown. The caller holds the writer's lock."""
    database = catalog.database
    space = stored_space(catalog)
    if space is not None and not is_outgrown(space):
        with database.transaction():
            catalog.files.keep_changes(np.append(space.fresh, space.contents(space.removed)))
    else:
        space = fitted_space(catalog, progress)
        manifest = snapshots.write(database, KIND, space.arrays, [LAYOUT, catalog.fingerprint]) if space else None
        with database.transaction():
            database.set_setting(KIND, manifest)
            catalog.files.keep_changes([])
        space = replace(space, name=manifest["file"]) if space and manifest else None
    snapshots.sweep(database, KIND)
    return space
