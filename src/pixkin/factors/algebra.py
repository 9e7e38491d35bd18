"""Linear algebra that several fits share."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pixkin.arrays import Array, Floats, Ints
from pixkin.parallel import one_blas_thread, ordered_map

CACHED_ROWS = 256  # of descriptors, so that a step's intermediate arrays stay in the processor's cache
_QUICKLY_SOLVED = 1200  # rows of a matrix whose exact eigenvectors take under a tenth of a second
_SPARE_VECTORS = 32  # beyond those wanted, since the last of an iterated subspace settle most slowly


def chunks(count: int, size: int = 2048) -> Iterator[slice]:
    """Slices that cover `count` rows, at most `size` at a time."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def by_parts(work: Callable[[slice], Array], count: int) -> Array:
    """The results of `work` on parts of `count` rows, one under another. The parts are spread over the cores."""
    with one_blas_thread():
        return np.concatenate(list(ordered_map(work, chunks(count, CACHED_ROWS), None if count > CACHED_ROWS else 1)))


def leading_eigen(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues, falling, and their vectors as columns. Only the lower triangle is read."""
    from scipy import linalg

    size = len(symmetric)
    # For a few eigenvalues of a large matrix, Lanczos iteration is quicker. It cannot start on a matrix of zeros.
    if size > 500 and 10 * count < size and symmetric.any():
        from scipy.sparse.linalg import LinearOperator, eigsh

        # SciPy's own product, since NumPy's BLAS threads would compete with SciPy's for the cores.
        multiply = partial(linalg.get_blas_funcs("symv", (symmetric,)), 1, np.asfortranarray(symmetric), lower=True)
        operator = LinearOperator(symmetric.shape, multiply, dtype=symmetric.dtype)
        values, vectors = eigsh(operator, count, which="LA", v0=np.random.default_rng(0).random(size))
    else:
        values, vectors = linalg.eigh(symmetric, driver="evd", check_finite=False)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def rough_leading_eigen(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """As `leading_eigen`, of a matrix with no negative eigenvalue, but the last of the vectors may be well off.

    It serves a fit that takes hundreds of factors only to mix them again. The method is subspace iteration from a
    random start (Halko, Martinsson and Tropp, 2011).
    """
    from scipy import linalg

    size = len(symmetric)
    if size < _QUICKLY_SOLVED or not 2 * count < size <= 10 * count:
        return leading_eigen(symmetric, count)
    whole = np.where(np.tri(size, dtype=bool), symmetric, symmetric.T)

    def times(vectors: Floats) -> Floats:
        return by_parts(lambda part: whole[part] @ vectors, size)

    start = np.random.default_rng(0).standard_normal((size, count + _SPARE_VECTORS), whole.dtype)
    apart = linalg.lu(times(start), permute_l=True, check_finite=False)[0]  # cheaper than QR, and it has the same span
    basis = linalg.qr(times(apart), mode="economic", check_finite=False)[0]
    values, vectors = leading_eigen(basis.T @ times(basis), count)
    return values, basis @ vectors


def fixed_signs(axes: Floats) -> Floats:
    """Columns turned so that each one's largest entry is positive, since solvers may return either sign."""
    if not axes.size:
        return axes
    peaks = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    turned: Floats = np.where(peaks < 0, -axes, axes)
    return turned


def neighbour_count(images: int, most: int) -> int:
    """How many of an image's nearest neighbours to take for members of its class, among so many images.

    It grows with the square root of their number. The divisor was chosen by trial on the benchmark sets.
    """
    return int(np.clip(np.sqrt(images) / 2.7, 1, most))


def nearest_others(vectors: Floats, count: int) -> Ints:
    """For each unit row, the `count` other rows most like it, in no order. For a few thousand rows."""

    def nearest(part: slice) -> Ints:
        distance = -vectors[part] @ vectors.T
        np.fill_diagonal(distance[:, part], np.inf)
        return np.argpartition(distance, count - 1, axis=1)[:, :count].copy()

    return by_parts(nearest, len(vectors))
