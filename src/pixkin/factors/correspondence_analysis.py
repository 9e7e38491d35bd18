"""`CorrespondenceAnalysis`, as a scikit-learn estimator."""

from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pixkin.arrays import Array, Floats, Ints
from pixkin.errors import InputError
from pixkin.factors.algebra import chunks
from pixkin.factors.correspondence import Solution, solve

_LARGE = 20_000_000


class CorrespondenceAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Factors of a non-negative table, in which Euclidean distance between rows is their chi-squared distance.

    `n_components` is a number of factors, a share of the inertia between 0 and 1, or None for all. A table with
    fewer factors than were asked for gives those that it has. It is read `chunk_size` rows at a time, so it may
    be a memory map. A given number of factors of a table of over 20 million cells is found in single precision.

    Attributes:
        eigenvalues_: (factors,) the inertia of each axis.
        total_inertia_: the table's chi-squared statistic divided by its sum.
        explained_inertia_: (factors,) each axis's share of that.
        column_masses_: (columns,) each column's share of the table's sum.
        column_coordinates_: (columns, factors) principal coordinates.
        column_contributions_: (columns, factors) each column's share of an axis's inertia.
        column_squared_cosines_: (columns, factors) each axis's share of a column's inertia.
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
        table = self._checked(X, ensure_min_samples=2, ensure_min_features=2)
        count, single = int(wanted) if whole and wanted else table.shape[1], table.size > _LARGE and whole
        solution = solve(lambda: self._read(table), count, np.float32 if single else np.float64)
        self.total_inertia_ = solution.total_inertia
        if wanted is not None and not whole:
            solution = solution.first(solution.enough_for(wanted))
        self.solution_ = solution
        self.eigenvalues_ = solution.eigenvalues
        self.explained_inertia_ = solution.eigenvalues / self.total_inertia_
        self.n_components_ = self._n_features_out = len(solution.eigenvalues)
        self.column_masses_ = solution.masses
        self.column_coordinates_ = solution.columns
        self.column_contributions_ = solution.column_contributions
        self.column_squared_cosines_ = solution.column_squared_cosines
        return self

    def transform(self, X: Any) -> Floats:
        """Principal coordinates, (rows, factors), of fitted or supplementary rows."""
        return self._by_chunks(Solution.rows, X)

    def row_contributions(self, X: Any) -> Floats:
        """(rows, factors): each row's share of an axis's inertia. Those of the fitted rows add up to 1."""
        return self._by_chunks(Solution.row_contributions, X)

    def row_squared_cosines(self, X: Any) -> Floats:
        """(rows, factors): how much of a row's distance from the origin each axis shows."""
        return self._by_chunks(Solution.row_squared_cosines, X)

    def transform_columns(self, X: Any, columns: Any) -> Floats:
        """Principal coordinates of supplementary `columns`, (rows, any), given the fitted table `X`."""
        rows, extra = self.transform(X), check_array(columns, ensure_non_negative=True)
        if len(extra) != len(rows):
            raise InputError(f"The columns have {len(extra)} rows, but the table has {len(rows)}.")
        placed: Floats = (
            extra.T @ np.asarray(rows) / np.sqrt(self.eigenvalues_) / extra.sum(axis=0).clip(1e-300)[:, None]
        )
        return placed

    def nearest_columns(self, X: Any, count: int = 5) -> Ints:
        """(rows, count): the attributes nearest each row. For a cluster, pass the sum of its rows."""
        return self._by_chunks(lambda solution, chunk: solution.nearest_columns(solution.rows(chunk), count), X)

    def typical_rows(self, X: Any, column: int, count: int = 5) -> Ints:
        """The rows in which the factors show this attribute to be strongest, strongest first."""
        return np.argsort(-self._by_chunks(Solution.rows, X) @ self.solution_.standard[column], kind="stable")[:count]

    def redundant_columns(self, tolerance: float = 0.2) -> dict[int, int]:
        """Attributes that could be dropped, each with the one that says the same on these factors."""
        check_is_fitted(self)
        return self.solution_.redundant_columns(tolerance)

    def _by_chunks(self, measure: Callable[[Solution, Floats], Array], X: Any) -> Array:
        check_is_fitted(self)
        table = self._checked(X, reset=False)
        return np.concatenate([measure(self.solution_, chunk) for chunk in self._read(table)])

    def _checked(self, X: Any, **options: Any) -> Floats:
        table: Floats = validate_data(self, X, dtype="numeric", **options)
        if (least := table.min()) < 0:
            raise InputError(
                f"Negative values in data: correspondence analysis needs counts or shares, but found {least:g}. "
                "Use PCA for signed values."
            )
        return table

    def _read(self, table: Floats) -> Iterator[Floats]:
        return (table[part] for part in chunks(len(table), self.chunk_size))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
