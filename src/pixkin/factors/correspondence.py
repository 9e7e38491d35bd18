"""The arithmetic of correspondence analysis (Milanese, Squire and Pun, section 2)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.errors import InputError
from pixkin.factors.algebra import add_cross_product, by_parts, fixed_signs, leading_eigen, rough_leading_eigen
from pixkin.factors.metrics import squared_distances


@dataclass(frozen=True)
class Solution:
    """The factors of a table, with the usual aids to reading them.

    Attributes
    ----------
    total : float
        The table's sum.
    masses : ndarray of shape (columns,)
        Each column's share of it.
    eigenvalues : ndarray of shape (factors,)
        The inertia of each axis, largest first.
    standard : ndarray of shape (columns, factors)
        The columns' standard coordinates: zero for an empty column.
    column_inertia : ndarray of shape (columns,)
        Each column's inertia over all the factors, kept or not.
    """

    total: float
    masses: Floats
    eigenvalues: Floats
    standard: Floats
    column_inertia: Floats

    @property
    def columns(self) -> Floats:
        """The columns' principal coordinates."""
        placed: Floats = self.standard * np.sqrt(self.eigenvalues)
        return placed

    @property
    def total_inertia(self) -> float:
        """The inertia of all the factors, kept or not."""
        return float(self.column_inertia.sum())

    @property
    def column_contributions(self) -> Floats:
        """Each column's share of each axis's inertia."""
        shares: Floats = self.masses[:, None] * self.standard**2
        return shares

    @property
    def column_squared_cosines(self) -> Floats:
        """Each axis's share of each column's inertia."""
        return _ratio(self.column_contributions * self.eigenvalues, self.column_inertia[:, None])

    def enough_for(self, share: float) -> int:
        """The fewest factors that hold this share of the inertia."""
        return int((np.cumsum(self.eigenvalues) < share * self.total_inertia * (1 - 1e-9)).sum()) + 1

    def first(self, count: int) -> "Solution":
        """The same with only the leading `count` factors."""
        return replace(self, eigenvalues=self.eigenvalues[:count], standard=self.standard[:, :count])

    def _totals(self, table: Floats) -> Floats:
        totals: Floats = (table @ (self.masses > 0).astype(self.standard.dtype))[:, None]
        return totals

    def rows(self, table: Floats) -> Floats:
        """Principal coordinates of any rows, fitted or supplementary. An empty row lies at the origin."""
        sums = table @ np.column_stack([self.standard, self.masses > 0])
        return _ratio(sums[:, :-1], sums[:, -1:])

    def row_contributions(self, table: Floats) -> Floats:
        """Each row's share of each axis's inertia."""
        shares: Floats = self._totals(table) / self.total * self.rows(table) ** 2 / self.eigenvalues
        return shares

    def row_squared_cosines(self, table: Floats) -> Floats:
        """Each axis's share of each row's squared distance from the origin."""
        distances = _ratio((_ratio(table, self._totals(table)) - self.masses) ** 2, self.masses)
        return _ratio(self.rows(table) ** 2, distances.sum(axis=1, keepdims=True))

    def nearest_columns(self, points: Floats, count: int) -> Ints:
        """For each point of the factor space, the columns nearest it, nearest first."""
        filled = np.flatnonzero(self.masses > 0)
        distances = squared_distances(points, self.columns[filled])
        nearest = distances.argmin(axis=1)[:, None] if count == 1 else distances.argsort(axis=1, kind="stable")
        found: Ints = filled[nearest[:, :count]]
        return found

    def redundant_columns(self, tolerance: float = 0.2) -> dict[int, int]:
        """Each column that lies near one with more inertia, and that column.

        Near is within `tolerance` times the columns' typical distance from the origin. Columns at one place can be
        merged with no effect on the rows' distances.
        """
        near = squared_distances(self.columns, self.columns) <= tolerance * tolerance * self.eigenvalues.sum()
        twins: dict[int, int] = {}
        waiting = self.masses > 0
        for column in np.argsort(-self.column_inertia, kind="stable").tolist():
            if waiting[column]:
                waiting[column] = False
                twins |= dict.fromkeys(np.flatnonzero(near[column] & waiting).tolist(), column)
                waiting &= ~near[column]
        return twins


class Components(Solution):
    """Principal components of a centred table, read with the same aids. Every row and column has a mass of 1."""

    @classmethod
    def of(cls, centred: Floats, count: int) -> "Components":
        """At most `count` components of a table whose columns have a mean of 0. Of hundreds, the last are rough."""
        rows, columns = centred.shape
        if rows < columns:
            values, left = rough_leading_eigen(centred @ centred.T / rows, min(count, rows))
            axes = _ratio(centred.T @ left, np.sqrt(values.clip(min=0) * rows))
        else:
            values, axes = rough_leading_eigen(centred.T @ centred / rows, min(count, columns))
        real = _above_rounding(values)
        return cls(rows, np.ones(columns), values[real], fixed_signs(axes[:, real]), np.square(centred).mean(axis=0))

    def _totals(self, table: Floats) -> Floats:
        return np.ones((len(table), 1))

    def rows(self, table: Floats) -> Floats:
        """The scores of centred rows."""
        placed: Floats = table @ self.standard
        return placed

    def row_squared_cosines(self, table: Floats) -> Floats:
        """Each axis's share of each centred row's squared length."""
        return _ratio(self.rows(table) ** 2, np.square(table).sum(axis=1, keepdims=True))


def _above_rounding(values: Floats) -> Flags:
    """Which of these falling eigenvalues are too large to be rounding errors."""
    precision = np.finfo(values.dtype).eps
    real: Flags = values > max(100 * precision * values[0], (100 * precision) ** 2)
    return real


def _ratio(above: Floats, below: Floats) -> Floats:
    """The quotient, or zero where the divisor is zero."""
    divided: Floats = above / np.where(below > 0, below, np.inf)
    return divided


def solve(
    read: Callable[[], Iterable[Floats]], count: int, dtype: type[np.float32 | np.float64], *, rough: bool = False
) -> Solution:
    """Find at most `count` factors of the table whose chunks of rows `read()` yields. It is read twice.

    Factors with no inertia are left out. Memory grows with the square of the shorter side of the table only.
    With `rough`, the last of hundreds of factors need not be exact.
    """
    eigen = rough_leading_eigen if rough else leading_eigen
    sums, rows = np.zeros(()), 0
    with np.errstate(over="ignore"):
        for chunk in read():
            sums, rows = sums + chunk.sum(axis=0, dtype=np.float64), rows + len(chunk)
        total = sums.sum()
    if not np.isfinite(total):
        raise InputError("The table's values are too large to add up. Scale them down.")
    if total <= 0:
        raise InputError("Correspondence analysis needs a table with at least one positive value.")
    masses = sums / total
    scale = np.divide(1, np.sqrt(masses), out=np.zeros_like(masses), where=masses > 0)

    def residuals(chunk: Floats) -> Floats:
        return by_parts(lambda part: standardised(chunk[part]), len(chunk))

    def standardised(chunk: Floats) -> Floats:
        # The paper's P less its trivial factor. Removing that first keeps the small eigenvalues accurate.
        weights = chunk.sum(axis=1, dtype=np.float64, keepdims=True)
        centred: Floats = chunk.astype(dtype)
        centred *= (1 / np.where(weights > 0, weights, 1)).astype(dtype)
        centred -= masses.astype(dtype)
        centred *= scale.astype(dtype)
        centred *= np.sqrt(weights / total).astype(dtype)
        return centred

    if rows < len(masses):
        table = np.concatenate([residuals(chunk) for chunk in read()])
        inertia: Floats = np.einsum("ij,ij->j", table, table)
        values, left = eigen(table @ table.T, min(count, rows))
        axes: Floats = table.T @ left / np.sqrt(np.maximum(values, np.finfo(values.dtype).tiny))
    else:
        product: Floats = np.zeros((len(masses), len(masses)), dtype)
        for chunk in read():
            add_cross_product(product, residuals(chunk))
        inertia = product.diagonal().copy()
        values, axes = eigen(product, min(count, len(masses)))
    real = _above_rounding(values)
    return Solution(float(total), masses, values[real], fixed_signs(axes[:, real]) * scale[:, None], inertia)
