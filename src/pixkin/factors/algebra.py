"""Linear algebra that several fits share."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pixkin.arrays import Array, Floats, Ints
from pixkin.parallel import one_blas_thread, ordered_map

CACHED_ROWS = 256  # of descriptors, so that a step's intermediate arrays stay in the processor's cache
_SMALL = 700  # rows of a matrix on which SciPy's single precision saves a small part of the time to import it
_QUICKLY_SOLVED = 1200  # rows of a matrix whose exact eigenvectors take under a tenth of a second
_PANEL = 128  # columns of a product: enough for BLAS to run at full speed, and little above the diagonal is wasted
_RIDGE = 1e-13  # of a trace: above the rounding of float64, and below the square of any ratio that float32 resolves
_SPARE_VECTORS = 32  # beyond those wanted, since the last of an iterated subspace settle most slowly


def chunks(count: int, size: int = 2048) -> Iterator[slice]:
    """Slices that cover `count` rows, at most `size` at a time."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def by_parts(work: Callable[[slice], Array], count: int) -> Array:
    """The results of `work` on parts of `count` rows, one under another. The parts are spread over the cores."""
    with one_blas_thread():
        return np.concatenate(list(ordered_map(work, chunks(count, CACHED_ROWS), None if count > CACHED_ROWS else 1)))


def add_cross_product(total: Floats, table: Floats) -> None:
    """Add `table.T @ table` to the lower triangle of `total`, in panels that are spread over the cores."""

    def add(part: slice) -> None:
        total[part.start :, part] += table[:, part.start :].T @ table[:, part]

    with one_blas_thread():
        list(ordered_map(add, chunks(len(total), _PANEL), None if min(table.shape) > _PANEL else 1))


def leading_eigen(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues, falling, and their vectors as columns. Only the lower triangle is read."""
    values, vectors = np.linalg.eigh(symmetric) if len(symmetric) < _SMALL else _by_scipy(symmetric, count)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _by_scipy(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """At least the `count` largest eigenvalues, rising, and their vectors."""
    from scipy import linalg

    found: tuple[Floats, Floats]
    with one_blas_thread():
        # For a few eigenvalues, Lanczos iteration is quicker. It cannot start on a matrix of zeros.
        if 10 * count < len(symmetric) and symmetric.any():
            from scipy.sparse.linalg import LinearOperator, eigsh

            symv = linalg.get_blas_funcs("symv", (symmetric,))
            multiply = partial(symv, 1, np.asfortranarray(symmetric), lower=True)
            operator = LinearOperator(symmetric.shape, multiply, dtype=symmetric.dtype)
            found = eigsh(operator, count, which="LA", v0=np.random.default_rng(0).random(len(symmetric)))
        else:
            found = linalg.eigh(symmetric, driver="evd", check_finite=False)
    return found


def rough_leading_eigen(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """As `leading_eigen`, of a matrix with no negative eigenvalue, but the last of the vectors may be well off.

    It serves a fit that takes hundreds of factors only to mix them again. The method is subspace iteration from a
    random start (Halko, Martinsson and Tropp, 2011).
    """
    size = len(symmetric)
    if size < _QUICKLY_SOLVED or not 2 * count < size <= 10 * count:
        return leading_eigen(symmetric, count)
    whole = np.where(np.tri(size, dtype=bool), symmetric, symmetric.T)

    def times(vectors: Floats) -> Floats:
        return by_parts(lambda part: whole[part] @ vectors, size)

    start = np.random.default_rng(0).standard_normal((size, count + _SPARE_VECTORS), whole.dtype)
    basis = _orthonormal(times(_orthonormal(times(start))))
    values, vectors = leading_eigen(basis.T @ times(basis), count)
    return values, basis @ vectors


def _orthonormal(vectors: Floats) -> Floats:
    """Orthonormal columns with the same span, by Cholesky QR. Where the span runs out, they are shorter."""
    exact = vectors.astype(np.float64)
    inner = exact.T @ exact
    inner += (_RIDGE * np.trace(inner) or 1) * np.eye(len(inner))
    straightened: Floats = (exact @ whitening(inner)).astype(vectors.dtype)
    return straightened


def whitening(positive: Floats) -> Floats:
    """Axes on which a positive definite matrix is the identity: `axes.T @ positive @ axes`."""
    axes: Floats = np.linalg.inv(np.linalg.cholesky(positive)).T
    return axes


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
