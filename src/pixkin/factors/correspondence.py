"""The arithmetic of correspondence analysis (Milanese, Squire and Pun, section 2)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Floats
from pixkin.errors import InputError
from pixkin.factors.algebra import fixed_signs, leading_eigen


@dataclass(frozen=True)
class Solution:
    """`standard` holds the columns' standard coordinates, (columns, factors): zero for an empty column."""

    masses: Floats
    eigenvalues: Floats
    standard: Floats
    column_inertia: Floats

    @property
    def columns(self) -> Floats:
        """The columns' principal coordinates."""
        placed: Floats = self.standard * np.sqrt(self.eigenvalues)
        return placed

    def first(self, count: int) -> "Solution":
        return Solution(self.masses, self.eigenvalues[:count], self.standard[:, :count], self.column_inertia)

    def rows(self, table: Floats) -> Floats:
        """Principal coordinates of any rows, fitted or supplementary. An empty row lies at the origin."""
        totals = table @ (self.masses > 0).astype(self.standard.dtype)
        placed: Floats = table @ self.standard / np.where(totals > 0, totals, 1)[:, None]
        return placed


def solve(read: Callable[[], Iterable[Floats]], count: int, dtype: type[np.generic] = np.float64) -> Solution:
    """Find at most `count` factors of the table whose chunks of rows `read()` yields. It is read twice.

    Factors with no inertia are left out. Memory grows with the square of the shorter side of the table only.
    """
    from scipy.linalg import get_blas_funcs

    sums, rows = np.zeros(()), 0
    for chunk in read():
        sums, rows = sums + chunk.sum(axis=0, dtype=np.float64), rows + len(chunk)
    total = sums.sum()
    if total <= 0:
        raise InputError("Correspondence analysis needs a table with at least one positive value.")
    masses = sums / total
    scale = np.divide(1, np.sqrt(masses), out=np.zeros_like(masses), where=masses > 0)

    def residuals(chunk: Floats) -> Floats:
        # The paper's P less its trivial factor. Removing that first keeps the small eigenvalues accurate.
        weights = chunk.sum(axis=1, dtype=np.float64, keepdims=True)
        centred: Floats = np.multiply(chunk, 1 / np.where(weights > 0, weights, 1), dtype=dtype)
        centred -= masses.astype(dtype)
        centred *= scale.astype(dtype)
        centred *= np.sqrt(weights / total).astype(dtype)
        return centred

    if rows < len(masses):
        table = np.concatenate([residuals(chunk) for chunk in read()])
        inertia = np.einsum("ij,ij->j", table, table)
        values, left = leading_eigen(table @ table.T, min(count, rows))
        axes = table.T @ left / np.sqrt(np.maximum(values, np.finfo(values.dtype).tiny))
    else:
        product = np.zeros((len(masses), len(masses)), dtype, order="F")
        accumulate = get_blas_funcs("syrk", (product,))
        for chunk in read():
            product = accumulate(1, residuals(chunk).T, beta=1, c=product, lower=True, overwrite_c=True)
        inertia = product.diagonal().copy()
        values, axes = leading_eigen(product, min(count, len(masses)))
    precision = np.finfo(values.dtype).eps
    real = values > max(100 * precision * values[0], (100 * precision) ** 2)
    return Solution(masses, values[real], fixed_signs(axes[:, real]) * scale[:, None], inertia)
