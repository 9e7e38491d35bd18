"""`CorrespondenceAnalysis`, as a scikit-learn estimator."""

import math
from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, validate_data

from pixkin.arrays import Array, Floats, Ints
from pixkin.checks import real_number, refusal, whole_number
from pixkin.errors import InputError
from pixkin.factors.algebra import chunks
from pixkin.factors.correspondence import Solution, solve
from pixkin.factors.validation import as_input_errors, require_fitted, restored_on_error

_LARGE = 20_000_000  # cells, past which a given number of factors is found in single precision, for speed


class CorrespondenceAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Factors of a non-negative table, in which the Euclidean distance between rows is their chi-squared distance.

    Rows and columns are placed in one space, so that each helps to read the other. Milanese, Squire and Pun use
    it with images as rows and their attributes as columns.

    Parameters
    ----------
    n_components : int, float or None, default=4
        A number of factors; or a share of the inertia, above 0 and at most 1, for the fewest factors that reach
        it; or None for all. A table with fewer factors than were asked for gives those that it has. A given number
        of factors of a table of over 20 million cells is found in single precision.
    chunk_size : int, default=2048
        The rows that are read at a time, so that a table may be a memory map.

    Attributes
    ----------
    n_components_ : int
        The number of factors that were kept.
    eigenvalues_ : ndarray of shape (n_components_,)
        The inertia of each axis, largest first.
    total_inertia_ : float
        The table's chi-squared statistic divided by its sum.
    explained_inertia_ : ndarray of shape (n_components_,)
        Each axis's share of that.
    column_masses_ : ndarray of shape (n_columns,)
        Each column's share of the table's sum.
    column_coordinates_ : ndarray of shape (n_columns, n_components_)
        The columns' principal coordinates.
    column_contributions_ : ndarray of shape (n_columns, n_components_)
        Each column's share of an axis's inertia.
    column_squared_cosines_ : ndarray of shape (n_columns, n_components_)
        Each axis's share of a column's inertia.
    n_features_in_ : int
        The number of columns seen by `fit`.

    Examples
    --------
    The first two rows have the same profile, so they lie at one place, near the first column.

    >>> from pixkin import CorrespondenceAnalysis
    >>> table = [[8, 1, 1], [16, 2, 2], [1, 8, 1], [1, 2, 7]]
    >>> analysis = CorrespondenceAnalysis(n_components=2).fit(table)
    >>> places = analysis.transform(table)
    >>> places.shape, bool(abs(places[0] - places[1]).max() < 1e-9)
    ((4, 2), True)
    >>> analysis.nearest_columns(table, count=1).ravel().tolist()
    [0, 0, 1, 2]
    """

    def __init__(self, n_components: int | float | None = 4, chunk_size: int = 2048) -> None:
        self.n_components = n_components
        self.chunk_size = chunk_size

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the factors of a table.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            Counts or shares, in at least two rows and two columns. Empty rows and columns have no effect.
        y : ignored

        Returns
        -------
        self : CorrespondenceAnalysis

        Raises
        ------
        InputError
            If a parameter cannot be used, or `X` has a negative or non-finite value or no positive one. The
            estimator is then left as it was.
        """
        count, share = self._count_or_share()
        with restored_on_error(self):
            table = self._checked(X, fitting=True)
            precision = np.float32 if count and table.size > _LARGE else np.float64
            solution = solve(lambda: self._read(table), count or table.shape[1], precision)
        if share:
            solution = solution.first(solution.enough_for(share))
        self.solution_ = solution
        self.eigenvalues_ = solution.eigenvalues
        self.total_inertia_ = solution.total_inertia
        self.explained_inertia_ = solution.eigenvalues / self.total_inertia_
        self.n_components_ = self._n_features_out = len(solution.eigenvalues)
        self.column_masses_ = solution.masses
        self.column_coordinates_ = solution.columns
        self.column_contributions_ = solution.column_contributions
        self.column_squared_cosines_ = solution.column_squared_cosines
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Place rows on the factors.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            Fitted or supplementary rows.

        Returns
        -------
        coordinates : ndarray of shape (n_rows, n_components_)
            Principal coordinates. An empty row lies at the origin.

        Raises
        ------
        InputError
            If the estimator is not fitted, or `X` is not a non-negative table with its columns.
        """
        return self._by_chunks(Solution.rows, X)

    def row_contributions(self, X: ArrayLike) -> Floats:
        """Measure each row's share of each axis's inertia.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)

        Returns
        -------
        contributions : ndarray of shape (n_rows, n_components_)
            Over the fitted rows, those to one axis add up to 1.

        Raises
        ------
        InputError
            As for `transform`.
        """
        return self._by_chunks(Solution.row_contributions, X)

    def row_squared_cosines(self, X: ArrayLike) -> Floats:
        """Measure how well each axis shows each row.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)

        Returns
        -------
        squared_cosines : ndarray of shape (n_rows, n_components_)
            Each axis's share of the row's squared distance from the origin.

        Raises
        ------
        InputError
            As for `transform`.
        """
        return self._by_chunks(Solution.row_squared_cosines, X)

    def transform_columns(self, X: ArrayLike, columns: ArrayLike) -> Floats:
        """Place supplementary columns on the factors.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            The fitted table.
        columns : array-like of shape (n_rows, n_supplementary)
            Further non-negative columns for the same rows.

        Returns
        -------
        coordinates : ndarray of shape (n_supplementary, n_components_)
            Principal coordinates. An empty column lies at the origin.

        Raises
        ------
        InputError
            As for `transform`, or if `columns` is not a non-negative table with the rows of `X`.
        """
        rows = self._by_chunks(Solution.rows, X)
        with as_input_errors("columns: "):
            extra = check_array(columns, dtype=np.float64, ensure_non_negative=True)
        if len(extra) != len(rows):
            raise InputError(f"The columns have {len(extra)} rows, but the table has {len(rows)}.")
        totals = extra.sum(axis=0)
        placed: Floats = extra.T @ rows / np.sqrt(self.eigenvalues_) / np.where(totals > 0, totals, 1)[:, None]
        return placed

    def nearest_columns(self, X: ArrayLike, count: int = 5) -> Ints:
        """Find the columns that lie nearest each row in the factor space.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            For a cluster, pass the sum of its rows.
        count : int, default=5
            The most columns to give for a row. Empty columns are never given.

        Returns
        -------
        columns : ndarray of shape (n_rows, count)
            Column numbers, nearest first.

        Raises
        ------
        InputError
            As for `transform`, or if `count` is not a positive integer.
        """
        count = whole_number("count", count, 1)
        return self._by_chunks(lambda solution, chunk: solution.nearest_columns(solution.rows(chunk), count), X)

    def typical_rows(self, X: ArrayLike, column: int, count: int = 5) -> Ints:
        """Find the rows in which the factors show a column to be strongest.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
        column : int
            The column's number. A negative one counts from the end.
        count : int, default=5
            The most rows to give.

        Returns
        -------
        rows : ndarray of shape (count,)
            Row numbers of `X`, strongest first.

        Raises
        ------
        InputError
            As for `transform`, or if there is no such column, or `count` is not a positive integer.
        """
        require_fitted(self)
        column = whole_number("column", column, -self.n_features_in_, self.n_features_in_ - 1)
        count = whole_number("count", count, 1)
        return np.argsort(-self._by_chunks(Solution.rows, X) @ self.solution_.standard[column], kind="stable")[:count]

    def redundant_columns(self, tolerance: float = 0.2) -> dict[int, int]:
        """Find columns that could be dropped, because another lies at nearly the same place on these factors.

        Parameters
        ----------
        tolerance : float, default=0.2
            How near, as a share of the columns' root mean square distance from the origin.

        Returns
        -------
        redundant : dict of int to int
            Each such column, with the column of more inertia that stands for it.

        Raises
        ------
        InputError
            If the estimator is not fitted, or `tolerance` is not a number of 0 or more.
        """
        require_fitted(self)
        return self.solution_.redundant_columns(real_number("tolerance", tolerance, 0, math.inf))

    def _count_or_share(self) -> tuple[int | None, float | None]:
        """`n_components` as a number of factors or as a share of the inertia. Neither is set for all factors."""
        wanted: object = self.n_components
        if wanted is None:
            return None, None
        if isinstance(wanted, Integral):
            return whole_number("n_components", wanted, 1), None
        if isinstance(wanted, Real) and 0 < float(wanted) <= 1:
            return None, float(wanted)
        raise refusal("n_components", "a whole number, a share above 0 and at most 1, or None", wanted)

    def _by_chunks(self, measure: Callable[[Solution, Floats], Array], X: ArrayLike) -> Array:
        require_fitted(self)
        table = self._checked(X, fitting=False)
        return np.concatenate([measure(self.solution_, chunk) for chunk in self._read(table)])

    def _checked(self, X: ArrayLike, *, fitting: bool) -> Floats:
        fewest = 2 if fitting else 1
        with as_input_errors():
            table: Floats = validate_data(
                self, X, dtype="numeric", reset=fitting, ensure_min_samples=fewest, ensure_min_features=fewest
            )
        if table.dtype.kind not in "buif":
            raise InputError(f"X must hold numbers, not {table.dtype}.")
        if (least := table.min()) < 0:
            raise InputError(
                f"Negative values in data: correspondence analysis needs counts or shares, but found {least:g}. "
                "Use PCA for signed values."
            )
        return table

    def _read(self, table: Floats) -> Iterator[Floats]:
        return (table[part] for part in chunks(len(table), whole_number("chunk_size", self.chunk_size, 1)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
