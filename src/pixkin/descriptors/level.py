"""The level of a picture with deep samples, as values beside those of any descriptor.

A deep picture is stretched to be shown, so its pixels do not tell a frame at 25 °C from one at 85 °C. Its level does.
A level may matter by a percent, in thermal frames, or by orders of magnitude, between exposures. So its logarithm is
given as the hands of a clock give the time: on several dials that turn at different rates.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors.protocol import Block, Descriptor, as_floats, checked_values, fingerprint
from pixkin.images.picture import Picture

_PERIODS = np.array([48, 6, 3 / 4])  # doublings of the level in which each dial turns once
_SMALLEST = 2.0**-20  # levels nearer zero than this are told apart by their difference, not by their ratio
# Of the descriptor's own weight. At 0.15, a tenth of thermal frames were still sorted wrong. At 2, steel defects under
# varying exposure were sorted wrong up to six times as often.
_SHARE = 0.4
_HANDFUL, _SMALL_SHARE = 5, 0.02  # more deep pictures than either are no strays
_MOST_WITHIN = 0.2  # of the variance of levels: so little lies within classes seldom by chance
_THEME = "the level of the samples"
_VALUES = 4 * len(_PERIODS)


def level_values(levels: Iterable[float | None]) -> Floats:
    """Four values from 0 to 1 for each dial, in a row for each level. They are all 0 for a picture of 8 bits."""
    doublings = np.arcsinh(np.array(list(levels), float) / _SMALLEST) / np.log(2)
    angles = 2 * np.pi * (doublings[:, None, None] / _PERIODS[:, None] + np.arange(4) / 4)
    return np.asarray(np.nan_to_num((1 + np.cos(angles)) / 2).reshape(len(doublings), _VALUES), np.float32)


def levels_count(deep: int, total: int) -> bool:
    """Whether to use levels, for so many deep pictures among all.

    A stray few among ordinary photos have little to be compared with.
    """
    return deep > _HANDFUL or (deep > 1 and deep >= _SMALL_SHARE * total)


def has_level(blocks: Sequence[Block]) -> bool:
    """Whether a descriptor with these blocks ends with the values of the level."""
    return blocks[-1].theme == _THEME


def with_usual_level(sample: Floats, blocks: Sequence[Block]) -> tuple[Floats, list[Block]]:
    """Descriptors in which the 8-bit pictures have the mean level of the deep ones, and blocks to balance them with.

    So only a difference of levels counts, and not whether a picture has one. Among the deep pictures it weighs the
    same, however many others there are.
    """
    filled, deep = sample.copy(), sample[:, -_VALUES:].any(axis=1)
    if deep.any():
        filled[~deep, -_VALUES:] = sample[deep, -_VALUES:].mean(axis=0)
    share = max(1, deep.sum()) / len(sample)
    return filled, [replace(each, weight=each.weight * share) if each.theme == _THEME else each for each in blocks]


def assuming_usual_level(centre: Floats, matrix: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """The centre and matrix of a projection that takes the level of the descriptor `usual` for an 8-bit picture's.

    A level's values sum to half their number and those of no level to 0, so filling them in is a linear map.
    """
    centre, matrix = centre.copy(), matrix.copy()
    centre[-_VALUES:] = usual[-_VALUES:]
    matrix[-_VALUES:] -= usual[-_VALUES:] @ matrix[-_VALUES:] / (_VALUES / 2)
    return centre, matrix


def axes_between_classes(values: Floats, labels: Ints) -> Floats | None:
    """(values, axes): the directions in which the classes' levels differ, each as long as they spread along it.

    None unless the labels go by level: it differs between classes, and hardly within them. `values` are descriptors
    that end with the level, and `labels` has the class of each, or -1.
    """
    dials = values[:, -_VALUES:].astype(np.float64)
    used = (labels >= 0) & dials.any(axis=1)
    dials, labels = dials[used], labels[used]
    classes = [dials[labels == each] for each in np.unique(labels)]
    if not 1 < len(classes) < len(dials):
        return None
    within = sum(len(each) * each.var(axis=0).sum() for each in classes) / (len(dials) - len(classes))
    if within >= _MOST_WITHIN * dials.var(axis=0, ddof=1).sum():
        return None
    means = np.array([each.mean(axis=0) for each in classes])
    _, spreads, directions = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    return np.pad(directions.T * spreads, ((values.shape[1] - _VALUES, 0), (0, 0))).astype(np.float32)


class WithLevel:
    """A descriptor's values, followed by those of the picture's level."""

    dtype = np.float32

    def __init__(self, plain: Descriptor) -> None:
        self._plain, self.name, self.area = plain, plain.name, plain.area

    @property
    def settings(self) -> str:
        """Changes whenever the values would."""
        return f"{fingerprint(self._plain)} with level 1"

    @property
    def blocks(self) -> Sequence[Block]:
        """The descriptor's own, then one for each dial."""
        weight = _SHARE * sum(block.weight for block in self._plain.blocks) / len(_PERIODS)
        dial = Block("level", ("1", "2", "3", "4"), weight, theme=_THEME, named=False)
        return [*self._plain.blocks, *[dial] * len(_PERIODS)]

    def describe(self, picture: Picture) -> Floats:
        """The values of this picture, in the order of `blocks`."""
        return np.append(as_floats(checked_values(self._plain, picture)), level_values([picture.level]))
