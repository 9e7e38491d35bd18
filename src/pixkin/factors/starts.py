"""Where the search starts: principal components, or shrunk discriminant analysis. Axes are columns."""

import numpy as np
from scipy import linalg, sparse

from pixkin.arrays import Floats, Ints
from pixkin.factors.algebra import chunks, fixed_signs, leading_eigen

# These were chosen by trial on the benchmark sets.
_FILLER = 0.4  # the spread of the axes that fill up a start, against that of the discriminant ones
_FULL_FILLER = 16  # fewer such axes than this get less than that spread
_LIFT = 0.5  # the constant factor of a start for correlation, against the spread of all the axes
_WEAK_AXIS = 0.05  # the share of the variance under which an axis may be replaced by that constant
_RATIO_POWER = 0.625  # 0.5 would give every discriminant axis a spread within classes of exactly 1

_RIDGES = np.logspace(-7, 1.5, 18)  # that are tried, as shares of the mean variance
_RIDGE_SAMPLE = 2000  # the most samples whose leave-one-out error is measured


def scatter_of(centred: Floats, weights: Floats | None = None) -> Floats:
    """(features, features): the weighted sum of the rows' outer products."""
    total = np.zeros((centred.shape[1],) * 2)
    for part in chunks(len(centred), 4096):
        rows = (
            centred[part] if weights is None else centred[part] * np.sqrt(weights[part], dtype=centred.dtype)[:, None]
        )
        total += rows.T @ rows
    return total


def class_sums(samples: Floats, classes: Ints, weights: Floats) -> Floats:
    """(classes, features): each class's weighted sum."""
    members = sparse.csr_array((weights.astype(samples.dtype), (classes, np.arange(len(classes)))))
    return np.asarray(members @ samples, np.float64)


def discriminant_axes(within: Floats, means: Floats) -> Floats:
    """The axes, best first, that part the class `means` against the positive definite covariance `within`.

    Each has a spread within classes of 1, shrunk a little where the classes lie far apart along it, so that one
    easy distinction does not drown the others.
    """
    # NumPy's routines only: this runs many times in a row, and SciPy's threads would compete with NumPy's.
    between = np.asarray(np.linalg.qr(means - means.mean(axis=0), mode="r"))
    solved = np.linalg.solve(within, between.T)
    ratios, mixes = np.linalg.eigh(between @ solved)
    real = np.flatnonzero(ratios > 1e-10 * np.abs(ratios).max(initial=0))[::-1]
    return fixed_signs(solved @ mixes[:, real] / ratios[real] ** _RATIO_POWER)


def filled(axes: Floats, spare: Floats, covariance: Floats, count: int) -> Floats:
    """The first `count` of `axes`, followed by as many of the `spare` ones as are needed, or by zeros."""
    axes = axes[:, :count]
    spare = spare[:, : count - axes.shape[1]]
    spread, spare_spread = (np.sqrt(np.abs((each * (covariance @ each)).sum())) for each in (axes, spare))
    share = _FILLER * min(1, np.sqrt(spare.shape[1] / _FULL_FILLER))
    joined = np.hstack([axes, spare * (share * spread / spare_spread if spread and spare_spread else 1)])
    return np.pad(joined, ((0, 0), (0, count - joined.shape[1])))


def as_matrix(axes: Floats, covariance: Floats, metric: str) -> Floats:
    """The (factors, features + 1) matrix, whose distances are those along `axes`.

    The last feature is a constant, equal to the root of the total variance.

    Correlation needs two changes. It ignores the direction (1, ..., 1), so the axes are rotated to put the last and
    weakest one there. It also compares directions only, which would scatter a class that lies around the origin.
    So the axis before the last, if it is weak, is replaced by a constant that moves all the points off the origin.
    """
    count = axes.shape[1]
    axes = np.pad(axes, ((0, 1), (0, 0)))
    if metric == "euclidean" or count < 2:
        return axes.T
    spreads = (axes[:-1] * (covariance @ axes[:-1])).sum(axis=0)
    if count > 2 and spreads[-2] < _WEAK_AXIS * spreads.sum():
        axes[:, -2] = 0
        axes[-1, -2] = _LIFT * np.sqrt(spreads.sum() / np.trace(covariance))
    turned: Floats = (axes @ np.roll(linalg.helmert(count, full=True), -1, axis=0)).T
    return turned


def principal_start(covariance: Floats, count: int) -> Floats:
    """The leading `count` principal axes, followed by zeros if there are fewer."""
    axes = fixed_signs(leading_eigen(covariance, min(count, len(covariance)))[1])
    return np.pad(axes, ((0, 0), (0, count - axes.shape[1])))


def discriminant_start(centred: Floats, classes: Ints, total: Floats, count: int, shrinkage: float | None) -> Floats:
    """`count` axes: those of discriminant analysis, then principal ones.

    `total` is the covariance. `shrinkage` times the mean variance is added to that within classes; None or 0
    chooses the amount by leave-one-out error.
    """
    sizes = np.bincount(classes)
    means = class_sums(centred, classes, np.ones(len(classes))) / sizes[:, None]
    variances, components = leading_eigen(total, len(total))
    variances = variances.clip(min=0)
    typical = variances.mean() or 1.0
    ridge = shrinkage * typical if shrinkage else _best_ridge(centred, classes, means, variances, components)
    within = total - (means.T * (sizes / len(centred))) @ means
    within[np.diag_indices_from(within)] += ridge + 1e-5 * total.diagonal()  # the second term outweighs rounding
    # The spare axes are only half whitened, and matter less where the features have unlike units.
    spare = fixed_signs(components) / (variances + ridge) ** 0.25
    return filled(discriminant_axes(within, means), spare, total, count)


def _best_ridge(centred: Floats, classes: Ints, means: Floats, variances: Floats, components: Floats) -> float:
    """The ridge with the least leave-one-out error in a regression on class indicators.

    That regression finds the same axes as discriminant analysis, and its error has a closed form.
    """
    count = len(centred)
    shares = np.bincount(classes) / count
    rows = np.linspace(0, count - 1, min(count, _RIDGE_SAMPLE)).astype(int)
    scores = centred[rows] @ components
    targets = (classes[rows, None] == np.arange(len(shares))) - shares
    covariances = (means @ components).T * shares

    def error(ridge: float) -> float:
        shrunk = scores / (variances + ridge)
        leverage = (1 + np.einsum("ij,ij->i", shrunk, scores)) / count
        return float(np.square((targets - shrunk @ covariances) / (1 - leverage).clip(min=1e-9)[:, None]).sum())

    return float(min((variances.mean() or 1.0) * _RIDGES, key=error))
