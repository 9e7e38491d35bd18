"""Places in the plane for some vectors, with neighbours kept together. It knows nothing of collections.

The same input gives the same places, whatever the number of cores.
"""

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.explore.thinning import spread
from pixkin.factors.algebra import chunks
from pixkin.parallel import one_blas_thread
from pixkin.progress import Progress, silent
from pixkin.tree.buckets import Index, index_of

STAGE = "Laying out the map"

_NEIGHBOURS = 15  # UMAP's default
_BEAM = 8  # buckets in which neighbours are sought: a layout does not need the exact ones
_TURNS, _TURNS_A_CALL = 1500, 50  # of each point; and between two reports of progress
_FIRST_RATE = 1.0  # of a layout from nothing. It falls evenly to 0.
_GENTLE_RATE = 0.25  # of one that goes on from an earlier layout, whose clusters should stay where they are
_AXES_SAMPLE = 5000  # vectors that give the principal plane, which is only where the descent starts
_START_WIDTH = 5.0  # the standard deviation of the first principal component, at the start
_JITTER = 0.05  # parts equal vectors, which would otherwise feel no force


def embed(vectors: Floats, progress: Progress = silent) -> Floats:
    """The places of at least one vector, of shape (n, 2), starting from their first two principal components."""
    everything = np.ones(len(vectors), bool)
    neighbours = _neighbours(vectors, everything, progress)
    return _descend(_principal_plane(vectors), everything, everything, neighbours, _FIRST_RATE, progress)


def extend(vectors: Floats, places: Floats, new: Flags, *, settle: bool, progress: Progress = silent) -> Floats:
    """Add the `new` vectors to the `places` of the others, which move only if all are to `settle`."""
    places, old = places.copy(), np.flatnonzero(~new)
    if new.any():
        nearest = Index(index_of(vectors[old])).search(vectors[new], 1, _BEAM)[1][:, 0]
        places[new] = places[old[nearest]]
    free = new | settle
    if not free.any():
        return places
    return _descend(places, new, free, _neighbours(vectors, free, progress), _GENTLE_RATE, progress)


def _neighbours(vectors: Floats, wanted: Flags, progress: Progress) -> Ints:
    """For each `wanted` vector, the rows of the nearest others. Among few vectors, a third of them are near."""
    progress(STAGE, 0, None)
    count, rows = min(_NEIGHBOURS, -(-len(vectors) // 3)), np.flatnonzero(wanted)
    found = Index(index_of(vectors)).search(vectors[rows], count + 1, _BEAM)[1]
    itself_last = np.argsort(found == rows[:, None], axis=1, kind="stable")  # among equals it need not come first
    return np.take_along_axis(found, itself_last[:, :count], axis=1).astype(np.int32)


def _principal_plane(vectors: Floats) -> Floats:
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    sample = spread(centred, _AXES_SAMPLE)
    with one_blas_thread():
        axes = np.linalg.svd(sample, full_matrices=False)[2][:2]
        axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))  # LAPACKs differ in it
        plane = np.pad(centred @ axes.T, ((0, 0), (0, 2 - len(axes))))
    scaled: Floats = (plane * _START_WIDTH / (plane[:, 0].std() or 1)).astype(np.float32)
    return scaled


def _descend(places: Floats, new: Flags, free: Flags, neighbours: Ints, rate: float, progress: Progress) -> Floats:
    from pixkin.explore.layout_kernels import descend

    if len(places) == 1:
        return places
    places[new] += np.random.default_rng(0).normal(0, _JITTER, (np.count_nonzero(new), 2))
    # A neighbour is drawn about in inverse proportion to its rank, in place of UMAP's weights by distance.
    columns = np.arange(neighbours.shape[1])
    ranks = np.repeat(columns, 4 * _NEIGHBOURS // (columns + 2))
    movers, rates = np.flatnonzero(free), np.linspace(rate, 0, _TURNS, endpoint=False, dtype=np.float32)
    for part in chunks(_TURNS, _TURNS_A_CALL):
        descend(places, movers, neighbours, ranks, free, rates[part], part.start)
        progress(STAGE, part.stop, _TURNS)
    return places
