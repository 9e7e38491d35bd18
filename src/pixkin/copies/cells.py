"""Comparing the detail of two aligned planes, a cell at a time."""

import math

import cv2
import numpy as np
from scipy.ndimage import binary_opening

from pixkin.arrays import Flags, Floats, Pixels

_CELLS, _LEAST_CELL = 16, 6  # about so many cells across, of at least so many pixels
_AGREEING, DIFFERING = 0.7, 0.5  # the correlations of a cell's gradients above and below which it counts
_FEWEST_AGREEING = 8  # cells
_LEAST_SHARE = 0.66  # of the cells that count, those that must agree; a caption takes up to a third
_NOISE = 0.1  # in squared levels a pixel, the gradients that saving as a JPEG adds
_LEAST_CROSSWISE = 0.02  # of the agreeing detail, what must run across the rest: any two horizons can be aligned
_CHANGED_ENERGY, _CHANGED_SHARE = 4, 0.12  # a cell is told as changed if its residual passes this, plus this share
_OTHER_TONE = 24  # levels by which a cell without detail may be off, once the tones of the rest are matched
_LETTERING = 30  # in squared levels a pixel; stronger detail on a blank cell is taken for added text
_FLAT = 0.5  # the squared gradient under which a pixel is plain ground


class Cells:
    """The gradients of two aligned planes, compared cell by cell. `gain` is the first's contrast over the second's.

    `first`, `inside`, each plane's `gradients` and the `steepest` of their squares go by pixel, and `mean` takes such
    values to cells. The other arrays go by cell.
    """

    def __init__(self, first: Pixels, second: Pixels, inside: Pixels) -> None:
        side = max(_LEAST_CELL, math.sqrt(first.size) / _CELLS)
        grid = tuple(max(1, round(length / side)) for length in first.shape[::-1])
        weight = inside.astype(np.float32)
        filled = cv2.resize(weight, grid, interpolation=cv2.INTER_AREA)

        def mean(values: Floats) -> Floats:
            means: Floats = cv2.resize(values * weight, grid, interpolation=cv2.INTER_AREA) / np.maximum(filled, 1e-6)
            return means

        smooth = [cv2.GaussianBlur(plane.astype(np.float32), (0, 0), 1.0) for plane in (first, second)]
        (a, b), (c, d) = ([cv2.Sobel(plane, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)] for plane in smooth)
        squares = a * a + b * b, c * c + d * d
        self.first, self.inside, self.gradients = first, inside > 0, ((a, b), (c, d))
        self.levels = [mean(plane) for plane in smooth]
        self.valid: Flags = filled > 0.4
        self._energy = np.array([mean(each) for each in squares])
        self._tensor = np.array([mean(a * c), mean(b * d), mean(a * d + b * c) / 2])
        self.correlation = (self._tensor[0] + self._tensor[1]) / (np.sqrt(self._energy.prod(axis=0)) + 1e-3)
        self.steepest, self.mean = np.maximum(*squares), mean
        self._both_flat = mean((self.steepest < _FLAT).astype(np.float32))
        # Fainter detail than this is lost in saving a JPEG, unless all of the picture is faint.
        overall = (self._energy * self.valid).sum(axis=(1, 2)) / max(self.valid.sum(), 1)
        floor = np.clip(overall / 8, 0.1, 2)[:, None, None]
        self.detailed = (self._energy > floor) & self.valid
        self._counted = self.detailed.any(axis=0)
        self.agreeing = self._counted & (self.correlation > _AGREEING)
        self.disagreeing = self._counted & (self.correlation < DIFFERING)
        ratios = self._energy[0][self.agreeing] / self._energy[1][self.agreeing]
        self.gain = math.sqrt(np.median(ratios)) if len(ratios) else 1.0

    def agree(self, least_typical: float) -> bool:
        """Whether enough of the detail agrees, and closely enough."""
        count = self.agreeing.sum()
        # Detail that only one plane adds to the other's plain ground, as a caption does, counts for a third.
        own, other = ((self.disagreeing & ~detailed).sum() for detailed in self.detailed)
        against = self.disagreeing.sum() - abs(own - other) * 2 / 3
        if count < max(_FEWEST_AGREEING, _LEAST_SHARE * (count + against)):
            return False
        tensors = self._tensor[:, self.agreeing]
        across, down, mixed = (tensors / (tensors[0] + tensors[1])).mean(axis=1)
        energy = np.sqrt(self._energy.prod(axis=0))[self.agreeing]
        typical = np.median(((tensors[0] + tensors[1] + _NOISE) / (energy + _NOISE))[energy >= np.median(energy)])
        return bool(typical >= least_typical and across * down - mixed**2 >= _LEAST_CROSSWISE)

    def replaced(self) -> float:
        """The share of the overlap in solid blocks that disagree, unlike a line of text or a bar.

        A block takes 3 x 3 cells where each plane has detail of its own, and otherwise 4 x 4.
        """
        own = self.detailed.all(axis=0) & (self.correlation < 0.25)
        first, second = self.levels
        terms = np.dstack([second, np.ones_like(second)])
        toned = np.clip(terms @ np.linalg.lstsq(terms[self.agreeing], first[self.agreeing])[0], 0, 255)
        other_tone = (np.abs(first - toned) > _OTHER_TONE) & self.valid & ~self.agreeing
        blocks = in_blocks(own, 3) | in_blocks(self.disagreeing | self._changed() | other_tone, 4)
        return float(blocks.sum() / self.valid.sum())

    def shifted(self) -> float:
        """The share of the overlap that has changed and is as busy as it was, as where a subject has moved."""
        own, other = self._energy[0] / self.gain, self._energy[1] * self.gain
        return float((self._changed() & (own < 2 * other) & (other < 2 * own)).sum() / max(self.valid.sum(), 1))

    def plain(self) -> float:
        """The share of the overlap that is flat in both planes."""
        return float(self._both_flat[self.valid].mean())

    def agreeing_detail(self) -> float:
        """The share of the overlap that agrees and is not flat."""
        return float((1 - self._both_flat[self.agreeing]).sum() / max(self.valid.sum(), 1))

    def _changed(self) -> Flags:
        """The cells that disagree in more than faint detail."""
        energy = self._energy[0] / self.gain + self._energy[1] * self.gain
        residual = energy - 2 * (self._tensor[0] + self._tensor[1])
        changed: Flags = self._counted & (residual > _CHANGED_ENERGY + _CHANGED_SHARE * energy)
        return changed

    def differing(self) -> float:
        """The share of the overlap that plainly disagrees."""
        return float(self._changed().sum() / max(self.valid.sum(), 1))

    def busier(self) -> int:
        """Which plane has more detail where they disagree."""
        own, other = self._energy[:, self._changed()].sum(axis=1)
        return int(other * self.gain**2 > own)

    def barer(self) -> int | None:
        """Which plane, if either, is blank in cells where the other has mild detail, as under a caption's bar."""
        mild = self.disagreeing & (self._energy.max(axis=0) < _LETTERING)
        own, other = ((self._energy[k] < self._energy[1 - k] / 100)[mild].sum() for k in (0, 1))
        lettered = (self.disagreeing & ~mild).sum()
        return int(other > own) if abs(own - other) > max(2, lettered / 4) else None

    def score(self) -> float:
        """The mean correlation of the cells with detail."""
        return float(np.clip(self.correlation[self._counted].mean(), 0, 1))


def in_blocks(cells: Flags, side: int) -> Flags:
    """Those of these cells that lie in a solid square of them with this side."""
    blocks: Flags = binary_opening(cells, np.ones((side, side), bool))
    return blocks
