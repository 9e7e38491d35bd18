"""Names for the kinds of array in signatures, told apart by dtype. Shapes are given in docstrings."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]  # any dtype
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.integer[Any]]]
Flags: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
Pixels: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Scalar: TypeAlias = Any  # a number inside a kernel, where Numba unifies Python's and NumPy's types
