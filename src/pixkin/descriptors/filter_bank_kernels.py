"""Convolving and counting in one pass over each plane."""

import numpy as np

from pixkin.arrays import Floats
from pixkin.compiled import kernel

_STRETCH = 2048  # responses held at once, which stay in the first-level cache


@kernel
def response_shares(planes: Floats, weights: Floats, edges: Floats) -> Floats:
    """For each of the `planes`, the share of its responses in each bin, as one flat array."""
    count, rows, columns = planes.shape
    tall, wide = weights.shape
    total = (rows - tall + 1) * (columns - wide + 1)
    length = (rows - tall) * columns + columns - wide + 1
    shares = np.empty((count, len(edges) + 1), np.float32)
    buffer = np.empty(_STRETCH, np.float32)
    for plane in range(count):
        flat = planes[plane].ravel()
        at_least = np.zeros(len(edges) + 2, np.int64)
        at_least[0] = total
        for start in range(0, length, _STRETCH):
            response = buffer[: min(_STRETCH, length - start)]
            response[:] = 0
            for y in range(tall):
                for x in range(wide):
                    weight = weights[tall - 1 - y, wide - 1 - x]
                    if weight:
                        source = flat[start + y * columns + x :]
                        for i in range(len(response)):
                            response[i] += weight * source[i]
            # The plane is treated as one long row, so responses that wrap around its side are struck out.
            for end in range(columns - start % columns, len(response) + wide, columns):
                response[max(0, end - wide + 1) : end] = -np.inf
            for edge in range(len(edges)):
                found, threshold = np.int32(0), edges[edge]
                for i in range(len(response)):
                    found = np.int32(found + (response[i] >= threshold))
                at_least[edge + 1] += found
        for edge in range(len(edges) + 1):
            shares[plane, edge] = (at_least[edge] - at_least[edge + 1]) / total
    return shares.ravel()
