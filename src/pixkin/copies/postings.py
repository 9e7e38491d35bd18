"""An inverted file of keypoints, which tells the pictures that share many with a given one.

Entries are sorted into buckets by the first `bits` of their codes. There are more bits for more pictures, so that a
bucket stays small and a query reads about as many entries in a collection of any size.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.copies import keypoint_kernels as kernels
from pixkin.copies.keypoints import MIRROR, Keypoints

_FEWEST_BITS = 8


@dataclass(frozen=True)
class Postings:
    """`items` has each row's item, in order. `starts` has each bucket's first entry, in `entries`."""

    items: Ints
    bits: int
    starts: Ints
    entries: Array

    @classmethod
    def build(cls, items: Ints, read: Callable[[], Iterable[tuple[int, Keypoints]]]) -> "Postings":
        """File the keypoints of these sorted items. `read` gives each row with its keypoints, and is called twice."""
        bits = max(len(items).bit_length() + kernels.DIRECTION_BITS, _FEWEST_BITS)  # 3 to 6 entries to a bucket
        # Each bucket's start is kept one place late, and becomes its end as the bucket fills.
        starts = np.zeros((1 << bits) + 2, np.int64)
        for _, keypoints in read():
            kernels.count_keys(keypoints.codes, bits, starts[2:])
        entries = np.zeros((np.cumsum(starts, out=starts)[-1], 2), np.uint64)
        for row, keypoints in read():
            kernels.file_keypoints(*keypoints, row, bits, starts[1:], entries)
        return cls(items, bits, starts[:-1], entries)

    def flags(self, items: Ints) -> Flags:
        """For each row, whether it is one of these items."""
        return np.isin(self.items, items)

    def votes(self, keypoints: Keypoints, margins: Floats | None, allowed: Flags, own: int = 0) -> tuple[Ints, Floats]:
        """The items of the `allowed` rows that get votes, but for `own`, and the votes. An item may come repeatedly.

        Without `margins`, as for stored keypoints, a key is tried with each one of its bits flipped.
        """
        if margins is None:
            probes = np.append(0, 1 << np.arange(self.bits))[None]
        else:
            probes = kernels.probes_by_margin(margins, self.bits)
        row = int(np.searchsorted(self.items, own))
        if row == len(self.items) or self.items[row] != own:
            row = -1
        ballots, weights = kernels.vote(*keypoints, probes, MIRROR, allowed, row, self.bits, self.starts, self.entries)
        kinds, which = np.unique(ballots, return_inverse=True)
        return self.items[kinds // (2 * kernels.TURNS)], np.bincount(which, weights).astype(float)
