"""`CorrespondenceAnalysis`, as a scikit-learn estimator."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pixkin.arrays import Floats
from pixkin.errors import InputError
from pixkin.factors.algebra import chunks
from pixkin.factors.correspondence import solve


class CorrespondenceAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Factors of a non-negative table, in which Euclidean distance between rows is their chi-squared distance.

    `n_components` is a number of factors, a share of the inertia between 0 and 1, or None for all. A table with
    fewer factors than were asked for gives those that it has. It is read `chunk_size` rows at a time, so it may
    be a memory map.

    Attributes:
        eigenvalues_: (factors,) the inertia of each axis.
        total_inertia_: the table's chi-squared statistic divided by its sum.
        explained_inertia_: (factors,) each axis's share of that.
        column_masses_: (columns,) each column's share of the table's sum.
        column_coordinates_: (columns, factors) principal coordinates.
    """

    def __init__(self, n_components: int | float | None = 4, chunk_size: int = 2048) -> None:
        self.n_components = n_components
        self.chunk_size = chunk_size

    def fit(self, X: Any, y: Any = None) -> Self:
        wanted = self.n_components
        whole = isinstance(wanted, Integral)
        if not (wanted is None or (isinstance(wanted, Real) and wanted > 0 and (whole or wanted <= 1))):
            raise InputError(f"n_components must be a count, a share between 0 and 1, or None, not {wanted!r}.")
        if self.chunk_size < 1:
            raise InputError(f"chunk_size must be 1 or more, not {self.chunk_size}.")
        table = validate_data(self, X, dtype="numeric", ensure_min_samples=2, ensure_min_features=2)
        solution = solve(lambda: self._read(table), int(wanted) if whole and wanted else table.shape[1])
        self.total_inertia_ = float(solution.column_inertia.sum())
        if wanted is not None and not whole:
            short = np.cumsum(solution.eigenvalues) < wanted * self.total_inertia_ * (1 - 1e-9)
            solution = solution.first(int(short.sum()) + 1)
        self.solution_ = solution
        self.eigenvalues_ = solution.eigenvalues
        self.explained_inertia_ = solution.eigenvalues / self.total_inertia_
        self.n_components_ = self._n_features_out = len(solution.eigenvalues)
        self.column_masses_ = solution.masses
        self.column_coordinates_ = solution.columns
        return self

    def transform(self, X: Any) -> Floats:
        """Principal coordinates, (rows, factors), of fitted or supplementary rows."""
        return np.concatenate([self.solution_.rows(chunk) for chunk in self._read(self._checked(X))])

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        table: Floats = validate_data(self, X, dtype="numeric", reset=False)
        return table

    def _read(self, table: Floats) -> Iterator[Floats]:
        for part in chunks(len(table), self.chunk_size):
            if (least := table[part].min()) < 0:
                raise InputError(
                    f"Negative values in data: correspondence analysis needs counts or shares, but found {least:g}. "
                    "Use PCA for signed values."
                )
            yield table[part]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
