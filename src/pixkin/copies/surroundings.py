"""Signs that two pictures agree only in what surrounds their subjects: a box, a mask, lettering or a chart's axes.

Such things are sharp, and so outweigh a faint subject when cells are counted.
"""

import cv2
import numpy as np

from pixkin.arrays import Pixels
from pixkin.copies.cells import DIFFERING, Cells, in_blocks

_OUTLINE = 0.05  # of the largest squared gradient, from which a pixel is on an outline
_SQUARE = 0.7  # how much of an outline runs in two directions at right angles; a small box's corners take the rest
_SIDES = 4  # the most pieces into which the edge of the overlap cuts a rectangle
_WIDEST, _BLEED = 6, 11  # pixels across which an enlarged and smoothed edge is on the outline, and shows at all
_SHADING = 2  # levels from one cell to the next, more than compression changes their means
_FEWEST_OPPOSED, _OPPOSED_SHARE = 14, 0.33  # of such steps; a caption gave up to 9, and unrelated pictures have half
_BLANK, _LEAST_GROUND = 0.02, 0.03  # drawn ground has no grain, unlike sky or sea, and takes this share at one level
_GROUND, _TOUCHING = 3, 0.03  # a cell touches the plain ground if this share of it is within so many levels of that
_SAME = 0.98  # a correlation that two soft pictures seldom reach in a cell by chance
_LEAST_AWAY = 0.2  # cells that reach it away from the ground, for each that is replaced; heat maps gave up to 0.15
_LEAST_REPLACED = 0.08  # of the cells; a patch on a drawing replaces fewer along its edge, and a heat map 0.14 or more
_PLAIN_SPAN, _OTHER_COLOUR = 10, 20  # levels within which 3 x 3 pixels are plain, and past which two colours differ
_LEAST_SWAPPED, _FEWEST_SWAPPED = 0.002, 20  # the share and the pixels that must change each way: the tip of a bar
_REVERSED = -0.7  # the cosine under which two differences of colour are opposite


def share_only_a_box(cells: Cells) -> bool:
    """Whether all that agrees is a rectangle's outline, as where two faint pictures have a patch blanked out.

    Some of the cells must agree.
    """
    (a, b), (c, d) = cells.gradients
    shared = (a * c + b * d) * cells.inside
    edges = shared > _OUTLINE * shared.max()
    if edges.sum() > 2 * sum(edges.shape) * _WIDEST:
        return False
    turns = np.exp(4j * np.arctan2(b[edges], a[edges]))  # so that sides at right angles add up
    pieces = cv2.connectedComponents(edges.astype(np.uint8))[0] - 1
    if pieces > _SIDES or abs(np.average(turns, weights=shared[edges])) < _SQUARE:
        return False
    rest = cells.inside & (cv2.dilate(edges.astype(np.uint8), np.ones((_BLEED, _BLEED), np.uint8)) == 0)
    own, other = (np.concatenate([each[rest] for each in plane]) for plane in cells.gradients)
    return bool(own @ other <= DIFFERING * np.linalg.norm(own) * np.linalg.norm(other))


def are_shaded_otherwise(cells: Cells) -> bool:
    """Whether, in solid blocks that do not agree, one plane often gets lighter where the other gets darker."""
    blocks, signs = in_blocks(cells.valid & ~cells.agreeing, 4), []
    for planes, mask in ((cells.levels, blocks), ([each.T for each in cells.levels], blocks.T)):
        own, other = (np.diff(plane)[mask[:, 1:] & mask[:, :-1]] for plane in planes)
        signs.append(np.sign(own * other)[np.minimum(abs(own), abs(other)) > _SHADING])
    opposed = np.concatenate(signs) < 0
    return bool(opposed.sum() >= max(_FEWEST_OPPOSED, _OPPOSED_SHARE * len(opposed)))


def agree_only_by_the_ground(cells: Cells) -> bool:
    """Whether they agree only on and beside plain ground, as two charts do in their axes and colour bars."""
    levels = np.bincount(cells.first[(cells.steepest < _BLANK) & cells.inside], minlength=1)
    if levels.max() < _LEAST_GROUND * cells.inside.sum():
        return False
    away = cells.mean((abs(cells.first - levels.argmax()) <= _GROUND).astype(np.float32)) < _TOUCHING
    same, replaced = cells.agreeing & (cells.correlation > _SAME), cells.disagreeing & cells.detailed.all(axis=0)
    return bool(
        replaced.sum() >= _LEAST_REPLACED * cells.valid.sum() and (same & away).sum() < _LEAST_AWAY * replaced.sum()
    )


def have_swapped_colours(first: Pixels, second: Pixels, inside: Pixels) -> bool:
    """Whether two plain colours have changed places between aligned pictures, as in charts of other data.

    No change of tone does that, and nor does a patch of one colour that is laid over a picture.
    """
    spans = cv2.max(
        *(cv2.morphologyEx(each, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) for each in (first, second))
    )
    plain = cv2.inRange(spans, (0,) * 3, (_PLAIN_SPAN,) * 3)
    changed = (plain & ~cv2.inRange(cv2.absdiff(first, second), (0,) * 3, (_OTHER_COLOUR,) * 3) & inside) > 0
    least = max(_LEAST_SWAPPED * np.count_nonzero(inside), _FEWEST_SWAPPED)
    if changed.sum() < 2 * least:
        return False
    own, other = first[changed].astype(float), second[changed].astype(float)
    change = own - other
    forth = change @ np.linalg.eigh(change.T @ change)[1][:, -1] > 0  # along the main direction of the changes
    if min(forth.sum(), (~forth).sum()) < least:
        return False
    own, other = (each[forth].mean(axis=0) - each[~forth].mean(axis=0) for each in (own, other))
    lengths = np.linalg.norm([own, other], axis=1)
    return bool(lengths.min() > _OTHER_COLOUR / 2 and own @ other < _REVERSED * lengths.prod())
