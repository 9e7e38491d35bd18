"""Exact nearest neighbours by comparing every row, in NumPy alone.

It gives what the kernel gives. It is slower, but a command that searches a few times ends before Numba would have
loaded.
"""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.tuning import short_run

_LARGEST_TABLE = 16_000_000  # values; a scan reads them all from the disk, where the kernel reads a few
_LEAST_COST = 20_000  # values that a query counts for, since its calls take time however small the table


def is_worth_scanning(queries: int, values: int) -> bool:
    """Whether this run should scan a table of so many values for these queries. If so, they are charged to it."""
    return values <= _LARGEST_TABLE and short_run.affords(queries * max(values, _LEAST_COST))


def scan(queries: Floats, k: int, table: Floats, rows: Ints) -> tuple[Floats, Ints]:
    """The distances and `rows` of the `k` nearest vectors of a table, nearest first and then by row."""
    distances, found = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
    squares = np.einsum("ij,ij->i", table, table)
    rounding = (table.shape[1] + 4) * np.finfo(table.dtype).eps
    for number, query in enumerate(queries if k else ()):
        # A matrix product ranks all rows to within a known error, and those that may be nearest are compared in full.
        rough = squares - 2 * (table @ query)
        error = 2 * rounding * (squares.max() + query @ query) + np.finfo(table.dtype).smallest_normal
        near = np.flatnonzero(rough <= np.partition(rough, k - 1)[k - 1] + 2 * error)
        exact = np.square(table[near].astype(np.float64) - query).sum(axis=1)
        best = np.lexsort((rows[near], exact))[:k]
        distances[number], found[number] = np.sqrt(exact[best]), rows[near[best]]
    return distances, found
