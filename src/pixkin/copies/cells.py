"""Comparing the detail of two aligned planes, a cell at a time."""

import math

import cv2
import numpy as np
from scipy.ndimage import binary_opening

from pixkin.arrays import Flags, Floats, Pixels

_CELLS, _LEAST_CELL = 16, 6  # about so many cells across, of at least so many pixels
_AGREEING, _DIFFERING = 0.7, 0.5  # the correlations of a cell's gradients above and below which it counts
_FEWEST_AGREEING = 8  # cells
_LEAST_SHARE = 0.66  # of the cells that count, those that must agree; a caption takes up to a third
_NOISE = 0.1  # in squared levels a pixel, the gradients that saving as a JPEG adds
_LEAST_CROSSWISE = 0.02  # of the agreeing detail, what must run across the rest: any two horizons can be aligned
_CHANGED_ENERGY, _CHANGED_SHARE = 4, 0.12  # a cell is told as changed if its residual passes this, plus this share
_OTHER_TONE = 24  # levels by which a cell without detail may be off, once the tones of the rest are matched
_LETTERING = 30  # in squared levels a pixel; stronger detail on a blank cell is taken for added text
_OUTLINE = 0.05  # of the largest squared gradient, from which a pixel is on an outline
_SQUARE = 0.7  # how much of an outline runs in two directions at right angles; a small box's corners take the rest
_SIDES = 4  # the most pieces into which the edge of the overlap cuts a rectangle
_BLEED = 11  # pixels across which an edge shows once it is enlarged and smoothed
_SHADING = 2  # levels from one cell to the next, more than compression changes their means
_FEWEST_OPPOSED, _OPPOSED_SHARE = 14, 0.33  # of such steps; a caption gave up to 9, and unrelated pictures have half
_BLANK, _LEAST_GROUND = 0.02, 0.03  # drawn ground has no grain, unlike sky or sea, and takes this share at one level
_GROUND, _TOUCHING = 3, 0.03  # a cell touches the plain ground if this share of it is within so many levels of that
_SAME = 0.98  # a correlation that two soft pictures seldom reach in a cell by chance
_LEAST_AWAY = 0.2  # cells that reach it away from the ground, for each that is replaced; heat maps gave up to 0.15
_FLAT = 0.5  # the squared gradient under which a pixel is plain ground


class Cells:
    """The gradients of two aligned planes, compared cell by cell. `gain` is the first's contrast over the second's."""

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
        self._gradients, self._inside = ((a, b), (c, d)), inside > 0
        self._levels = [mean(plane) for plane in smooth]
        self._valid: Flags = filled > 0.4
        self._energy = np.array([mean(each) for each in squares])
        self._tensor = np.array([mean(a * c), mean(b * d), mean(a * d + b * c) / 2])
        self._correlation = (self._tensor[0] + self._tensor[1]) / (np.sqrt(self._energy.prod(axis=0)) + 1e-3)
        self._first, self._steepest, self._mean = first, np.maximum(*squares), mean
        self._both_flat = mean((self._steepest < _FLAT).astype(np.float32))
        # Fainter detail than this is lost in saving a JPEG, unless all of the picture is faint.
        overall = (self._energy * self._valid).sum(axis=(1, 2)) / max(self._valid.sum(), 1)
        floor = np.clip(overall / 8, 0.1, 2)[:, None, None]
        self._detailed = (self._energy > floor) & self._valid
        self._counted = self._detailed.any(axis=0)
        self._agreeing = self._counted & (self._correlation > _AGREEING)
        self._differing = self._counted & (self._correlation < _DIFFERING)
        ratios = self._energy[0][self._agreeing] / self._energy[1][self._agreeing]
        self.gain = math.sqrt(np.median(ratios)) if len(ratios) else 1.0

    def agree(self, least_typical: float) -> bool:
        """Whether enough of the detail agrees, and closely enough."""
        count = self._agreeing.sum()
        # Detail that only one plane adds to the other's plain ground, as a caption does, counts for a third.
        own, other = ((self._differing & ~detailed).sum() for detailed in self._detailed)
        against = self._differing.sum() - abs(own - other) * 2 / 3
        if count < max(_FEWEST_AGREEING, _LEAST_SHARE * (count + against)):
            return False
        tensors = self._tensor[:, self._agreeing]
        across, down, mixed = (tensors / (tensors[0] + tensors[1])).mean(axis=1)
        energy = np.sqrt(self._energy.prod(axis=0))[self._agreeing]
        typical = np.median(((tensors[0] + tensors[1] + _NOISE) / (energy + _NOISE))[energy >= np.median(energy)])
        if typical < least_typical or across * down - mixed**2 < _LEAST_CROSSWISE:
            return False
        return not self._share_only_a_box()

    def _share_only_a_box(self) -> bool:
        """Whether all that agrees is a rectangle's outline, as where two faint pictures have a patch blanked out."""
        (a, b), (c, d) = self._gradients
        shared = (a * c + b * d) * self._inside
        edges = shared > _OUTLINE * shared.max()
        turns = np.exp(4j * np.arctan2(b[edges], a[edges]))  # so that sides at right angles add up
        if abs(np.average(turns, weights=shared[edges])) < _SQUARE:
            return False
        if cv2.connectedComponents(edges.astype(np.uint8))[0] - 1 > _SIDES:
            return False
        rest = self._inside & (cv2.dilate(edges.astype(np.uint8), np.ones((_BLEED, _BLEED), np.uint8)) == 0)
        own, other = (np.concatenate([each[rest] for each in plane]) for plane in self._gradients)
        return bool(own @ other <= _DIFFERING * np.linalg.norm(own) * np.linalg.norm(other))

    def shaded_otherwise(self) -> bool:
        """Whether, in solid blocks that do not agree, one plane often gets lighter where the other gets darker.

        That tells two soft pictures apart, whose detail is too faint to count beside the lettering that they share.
        """
        blocks, signs = _in_blocks(self._valid & ~self._agreeing, 4), []
        for (first, second), mask in ((self._levels, blocks), ([each.T for each in self._levels], blocks.T)):
            own, other = (np.diff(plane)[mask[:, 1:] & mask[:, :-1]] for plane in (first, second))
            signs.append(np.sign(own * other)[np.minimum(abs(own), abs(other)) > _SHADING])
        opposed = np.concatenate(signs) < 0
        return bool(opposed.sum() >= max(_FEWEST_OPPOSED, _OPPOSED_SHARE * len(opposed)))

    def share_only_surroundings(self) -> bool:
        """Whether they agree only on and beside plain ground, as two charts do in their axes and colour bars."""
        levels = np.bincount(self._first[(self._steepest < _BLANK) & self._inside], minlength=1)
        if levels.max() < _LEAST_GROUND * self._inside.sum():
            return False
        away = self._mean((abs(self._first - levels.argmax()) <= _GROUND).astype(np.float32)) < _TOUCHING
        same, replaced = self._agreeing & (self._correlation > _SAME), self._differing & self._detailed.all(axis=0)
        return bool((same & away).sum() < _LEAST_AWAY * replaced.sum())

    def replaced(self) -> float:
        """The share of the overlap in solid blocks that disagree, unlike a line of text or a bar.

        A block takes 3 x 3 cells where each plane has detail of its own, and otherwise 4 x 4.
        """
        own = self._detailed.all(axis=0) & (self._correlation < 0.25)
        first, second = self._levels
        terms = np.dstack([second, np.ones_like(second)])
        toned = np.clip(terms @ np.linalg.lstsq(terms[self._agreeing], first[self._agreeing])[0], 0, 255)
        other_tone = (np.abs(first - toned) > _OTHER_TONE) & self._valid & ~self._agreeing
        blocks = _in_blocks(own, 3) | _in_blocks(self._differing | self._changed() | other_tone, 4)
        return float(blocks.sum() / self._valid.sum())

    def shifted(self) -> float:
        """The share of the overlap that has changed and is as busy as it was, as where a subject has moved."""
        own, other = self._energy[0] / self.gain, self._energy[1] * self.gain
        return float((self._changed() & (own < 2 * other) & (other < 2 * own)).sum() / max(self._valid.sum(), 1))

    def plain(self) -> float:
        """The share of the overlap that is flat in both planes."""
        return float(self._both_flat[self._valid].mean())

    def agreeing_detail(self) -> float:
        """The share of the overlap that agrees and is not flat."""
        return float((1 - self._both_flat[self._agreeing]).sum() / max(self._valid.sum(), 1))

    def _changed(self) -> Flags:
        """The cells that disagree in more than faint detail."""
        energy = self._energy[0] / self.gain + self._energy[1] * self.gain
        residual = energy - 2 * (self._tensor[0] + self._tensor[1])
        changed: Flags = self._counted & (residual > _CHANGED_ENERGY + _CHANGED_SHARE * energy)
        return changed

    def differing(self) -> float:
        """The share of the overlap that plainly disagrees."""
        return float(self._changed().sum() / max(self._valid.sum(), 1))

    def busier(self) -> int:
        """Which plane has more detail where they disagree."""
        own, other = self._energy[:, self._changed()].sum(axis=1)
        return int(other * self.gain**2 > own)

    def barer(self) -> int | None:
        """Which plane, if either, is blank in cells where the other has mild detail, as under a caption's bar."""
        mild = self._differing & (self._energy.max(axis=0) < _LETTERING)
        own, other = ((self._energy[k] < self._energy[1 - k] / 100)[mild].sum() for k in (0, 1))
        lettered = (self._differing & ~mild).sum()
        return int(other > own) if abs(own - other) > max(2, lettered / 4) else None

    def score(self) -> float:
        """The mean correlation of the cells with detail."""
        return float(np.clip(self._correlation[self._counted].mean(), 0, 1))


def _in_blocks(cells: Flags, side: int) -> Flags:
    blocks: Flags = binary_opening(cells, np.ones((side, side), bool))
    return blocks
