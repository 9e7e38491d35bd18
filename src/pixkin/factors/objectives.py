"""What optimal factor analysis maximises, with analytic gradients (Zhu, Mio and Liu, section III).

- `printed`: equations 4 and 5, the mean ratio of the distance to other classes and to one's own. With several
  `neighbours`, each side is the mean over that many.
- `bounded`: the mean of a sigmoid of that ratio less 1, so that no single pair can be worth much.
- `neighbours`: the mean log probability that a softly chosen neighbour is of one's own class.

Means are taken in each class first, as in equation 5. A sample alone in its class serves only as a rival.
"""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.metrics import embed, softmax, squared_distances

OBJECTIVES = ("neighbours", "bounded", "printed")
_TINY = 1e-12  # keeps a divisor from 0
_PROBABILITY_FLOOR = 1e-3  # added under the logarithm, so that a wrongly labelled sample cannot pull without limit


@dataclass(frozen=True)
class Objective:
    """The paper's F, by `name`, as a function of the matrix.

    `neighbours` and `epsilon` serve the ratios: `epsilon` is added to the divisor, as in equation 4. `sharpness` is
    the inverse temperature of the soft choice of a neighbour, against squared distances whose mean is about 2.
    """

    name: str = "neighbours"
    metric: str = "correlation"
    neighbours: int = 1
    epsilon: float = 1e-6
    sharpness: float = 4.0

    def __call__(self, matrix: Floats, samples: Floats, classes: Ints, gradient: bool = True) -> tuple[float, Floats]:
        """F and its gradient at `matrix`, (factors, features). Memory is the square of the number of samples.

        A gradient that is not asked for is left at zero.
        """
        own = classes[:, None] == classes
        sizes = np.bincount(classes)[classes]
        counted = (sizes > 1) & (sizes < len(classes))
        if not counted.any():
            return 0.0, np.zeros_like(matrix)
        weights = (counted / sizes / len(np.unique(classes[counted]))).astype(samples.dtype)
        mapped = samples @ matrix.T
        # Either way the points are `centred / lengths`, and F does not depend on the scale of the matrix.
        if self.metric == "correlation":
            centred, points = mapped - mapped.mean(axis=1, keepdims=True), embed(mapped, self.metric)
            lengths = np.linalg.norm(centred, axis=1, keepdims=True)
            lengths[~points.any(axis=1)] = np.inf
        else:
            centred = mapped - mapped.mean(axis=0)
            lengths = np.sqrt(np.square(centred).sum() / len(centred)) + _TINY
            points = centred / lengths
        distances = squared_distances(points, points)
        is_soft = self.name == "neighbours"
        values, by_distance = self._soft(distances, own, gradient) if is_soft else self._ratio(distances, own)
        if not gradient:
            return float(weights @ values), np.zeros_like(matrix)
        # The chain rule, from the squared distances to the points, through their scaling, to the matrix.
        by_distance *= weights[:, None]
        totals = by_distance.sum(axis=0) + by_distance.sum(axis=1)
        by_point = 2 * (totals[:, None] * points - by_distance @ points - by_distance.T @ points)
        if self.metric == "correlation":
            by_point -= points * (by_point * points).sum(axis=1, keepdims=True)
        else:
            by_point -= points * (by_point * points).sum() / len(points)
        return float(weights @ values), (by_point / lengths).T @ samples

    def _soft(self, distances: Floats, own: Flags, gradient: bool) -> tuple[Floats, Floats]:
        """Each sample's value under `neighbours`, and for a `gradient` its derivatives by the squared distances."""
        logits = np.multiply(distances, -self.sharpness, out=distances)
        np.fill_diagonal(logits, -np.inf)
        probabilities = softmax(logits)
        right = probabilities * own
        total = right.sum(axis=1, keepdims=True)
        if gradient:
            probabilities *= total
            probabilities -= right
            probabilities *= self.sharpness / (total + _PROBABILITY_FLOOR)
        return np.log(total[:, 0] + _PROBABILITY_FLOOR), probabilities

    def _ratio(self, distances: Floats, own: Flags) -> tuple[Floats, Floats]:
        """The same under `printed` or `bounded`. `own` flags the pairs of one class."""
        rows = np.arange(len(own))[:, None]
        count = min(self.neighbours, len(own) - 1)
        np.fill_diagonal(distances, np.inf)

        def nearest(allowed: Flags) -> tuple[Ints, Floats, Floats]:
            """The nearest allowed samples, their mean squared distance, and its derivatives."""
            masked = np.where(allowed, distances, np.inf)
            found = masked.argmin(axis=1)[:, None] if count == 1 else np.argpartition(masked, count - 1)[:, :count]
            real = np.isfinite(masked[rows, found])
            squares, slopes = np.where(real, masked[rows, found], 0), np.ones(found.shape)
            if self.metric == "correlation":  # from chords to angles
                angles = 2 * np.arcsin(np.sqrt(squares).clip(max=2) / 2)
                squares, slopes = angles**2, 1 / np.sinc(angles / np.pi).clip(min=1e-4)
            shares = real / real.sum(axis=1, keepdims=True).clip(min=1)
            return found, (squares * shares).sum(axis=1, keepdims=True), slopes * shares

        friends, near, near_slopes = nearest(own)
        rivals, far, far_slopes = nearest(~own)
        values = ratios = far / (near + self.epsilon)
        slopes = 1 / (near + self.epsilon)
        if self.name == "bounded":
            values = 1 / (1 + np.exp(1 - ratios))
            slopes = slopes * values * (1 - values)
        by_distance = np.zeros_like(distances)
        by_distance[rows, rivals] += slopes * far_slopes
        by_distance[rows, friends] -= slopes * ratios * near_slopes
        return values[:, 0], by_distance
