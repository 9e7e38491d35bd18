"""The searchable state of a collection: a snapshot, with the contents that came or went since."""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors.protocol import as_floats
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import Projection
from pixkin.factors.search_space import SAMPLE, fit_search_space
from pixkin.progress import Progress
from pixkin.store import snapshots
from pixkin.store.catalog import Catalog
from pixkin.store.snapshots import Arrays

KIND = "space"
LAYOUT = 1  # raise it when the arrays or the fit change; an older snapshot is then rebuilt

_ALWAYS_REFIT = 2000  # a collection this small is refitted at every change
_REFIT_SHARE, _REFIT_COUNT = 0.1, 10_000


@dataclass(frozen=True)
class Space:
    """Rows are those of the snapshot, then the `fresh` contents. `removed` rows have no file at present."""

    arrays: Arrays
    fresh: Ints
    fresh_vectors: Floats
    removed: Ints

    @property
    def projection(self) -> Projection:
        return Projection(self.arrays["centre"], self.arrays["matrix"])

    def __len__(self) -> int:
        return len(self.arrays["contents"]) + len(self.fresh) - len(self.removed)

    def nearest(self, query: Floats, count: int) -> tuple[Ints, Floats]:
        """The contents most like a projected query, and their similarities."""
        similarity = np.concatenate([self.arrays["vectors"] @ query, self.fresh_vectors @ query])
        similarity[self.removed] = -np.inf
        count = min(count, len(self))
        rows = np.argpartition(-similarity, count - 1)[:count]
        rows = rows[np.argsort(-similarity[rows])]
        return np.concatenate([self.arrays["contents"], self.fresh])[rows], similarity[rows]


@dataclass(frozen=True)
class Stored:
    """The snapshot on disk, and how the catalog differs from it."""

    arrays: Arrays
    fresh: Ints
    removed: Ints

    def is_outgrown(self) -> bool:
        size, change = len(self.arrays["contents"]), len(self.fresh) + len(self.removed)
        if size + len(self.fresh) == len(self.removed):
            return False  # nothing is there, so it is probably unplugged and will be back
        return change > (0 if size <= _ALWAYS_REFIT else min(_REFIT_SHARE * size, _REFIT_COUNT))

    def opened(self, catalog: Catalog) -> Space:
        projection = Projection(self.arrays["centre"], self.arrays["matrix"])
        return Space(self.arrays, self.fresh, project(catalog, projection, self.fresh), self.removed)


def read_stored(catalog: Catalog, *, verify: bool = False) -> Stored | None:
    """None if there is no snapshot, or it is damaged or of another kind."""
    with catalog.database.transaction(write=False):  # no writer can replace the file meanwhile
        manifest = catalog.database.setting(KIND)
        if not manifest or manifest["made"] != [LAYOUT, catalog.vectors.fingerprint]:
            return None
        arrays = snapshots.read(catalog.database, manifest, verify=verify)
        if arrays is None:
            return None
        present, absent = catalog.files.changes()
    removed = rows_of(arrays, absent)
    return Stored(arrays, present[rows_of(arrays, present) < 0], removed[removed >= 0])


def rows_of(arrays: Arrays, contents: Ints) -> Ints:
    """Each content's row in the snapshot, or -1."""
    rows: Ints = arrays["row_of"][np.minimum(contents, len(arrays["row_of"]) - 1)]
    return rows


def project(catalog: Catalog, projection: Projection, contents: Ints, progress: Progress | None = None) -> Floats:
    vectors = np.empty((len(contents), projection.matrix.shape[1]), np.float32)
    order = np.argsort(contents)  # the order on disk
    for part in chunks(len(contents), 1024):
        vectors[order[part]] = projection(as_floats(catalog.vectors.get(contents[order[part]])))
        if progress:
            progress("Placing images", part.stop, len(contents))
    return vectors


def build(catalog: Catalog, progress: Progress) -> Stored | None:
    """Fit a space to the present contents, in memory. None if there are none."""
    contents = catalog.files.live_contents()
    if not len(contents):
        return None
    progress("Fitting the search space", 0, None)
    projection = fit_search_space(as_floats(catalog.vectors.get(contents[:SAMPLE])), catalog.descriptor.blocks)
    vectors = project(catalog, projection, contents, progress)
    row_of = np.full(contents.max() + 2, -1, np.int32)
    row_of[contents] = np.arange(len(contents))
    arrays = {"contents": contents, "row_of": row_of, "vectors": vectors}
    arrays |= {"centre": projection.centre, "matrix": projection.matrix}
    return Stored(arrays, contents[:0], contents[:0])


def refresh(catalog: Catalog, progress: Progress, *, force: bool = False) -> None:
    """Rebuild the snapshot if it is lacking or outgrown. The caller holds the writer's lock."""
    database = catalog.database
    stored = None if force else read_stored(catalog)
    if stored and not stored.is_outgrown():
        with database.transaction():
            catalog.files.keep_changes(np.append(stored.fresh, stored.arrays["contents"][stored.removed]))
    else:
        built = build(catalog, progress)
        made = {"made": [LAYOUT, catalog.vectors.fingerprint]}
        manifest = built and snapshots.write(database, KIND, built.arrays) | made
        with database.transaction():
            if manifest != database.setting(KIND):
                database.set_setting(KIND, manifest)
            catalog.files.keep_changes([])
    snapshots.sweep(database, KIND)
