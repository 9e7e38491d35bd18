"""Names for the kinds of array in signatures. Shapes are given in docstrings."""

from typing import Any, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Flags: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Pixels: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Scalar: TypeAlias = Any  # a number inside a kernel, where Numba unifies Python's and NumPy's types
