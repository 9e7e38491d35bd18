"""A fitted space as plain arrays, so that a query needs nothing but NumPy."""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Floats


@dataclass(frozen=True)
class Projection:
    """`(values - centre) @ matrix`, brought to unit length. Similarity is then a dot product."""

    centre: Floats
    matrix: Floats

    def linear(self, values: Floats) -> Floats:
        """The projection before it is brought to unit length."""
        projected: Floats = (values - self.centre) @ self.matrix
        return projected

    def __call__(self, values: Floats) -> Floats:
        """The unit vectors of some descriptors."""
        return unit(self.linear(values))


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.where(lengths > 0, lengths, 1)
    return scaled


def cosine(distances: Floats) -> Floats:
    """The cosine similarity of unit vectors that are these Euclidean distances apart."""
    return 1 - distances**2 / 2


def gaussian_kernel(first: Floats, second: Floats, decay: float) -> Floats:
    """`exp(decay * (similarity - 1))` between each unit row of `first` and each of `second`."""
    values: Floats = np.exp(decay * (first @ second.T - 1))
    return values
