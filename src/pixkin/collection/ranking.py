"""From descriptors to ranked rows. Searches and evaluations both run through here."""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.collection.lessons import Lessons
from pixkin.collection.space import Space
from pixkin.factors.projection import unit

RANKINGS = ("auto", "look", "class", "tree")

_CANDIDATES = 256  # nearest rows that `auto` puts in a better order
_CLASS_WEIGHT = 0.7
_SAME_PICTURE = 0.9995


@dataclass(frozen=True)
class Query:
    """Examples in the search space and, if anything was taught, in the learned one with their class probabilities."""

    looks: Floats
    points: Floats
    chances: Floats

    @classmethod
    def of(cls, values: Floats, space: Space, lessons: Lessons | None) -> "Query":
        if lessons is None:
            return cls(space.projection(values), values[:, :0], values[:, :0])
        verdicts, chances = lessons.classifier.weigh(values)
        return cls(space.projection(values), verdicts.points, chances)

    def __getitem__(self, part: slice) -> "Query":
        return Query(self.looks[part], self.points[part], self.chances[part])


def rank(space: Space, lessons: Lessons | None, query: Query, count: int, by: str) -> tuple[Ints, Floats]:
    """The best `count` rows, and their similarities. Ranking by class needs `lessons`."""
    if by == "class":
        assert lessons
        rows, distances = lessons.nearest_by_class(query.points.mean(axis=0), count)
        return rows, 1 - distances**2 / 2
    centre = unit(query.looks.mean(axis=0))
    if by == "tree":
        distances, rows = space.tree.descend(centre[None], count)
        return rows[0], 1 - distances[0] ** 2 / 2
    if by == "look" or lessons is None:
        return space.nearest(centre, count)
    rows, similarity = space.nearest(centre, max(count, _CANDIDATES))
    near = rows[:_CANDIDATES]
    # The chance that both are of one taught class. It is near 0 for what was not taught, which so stays as it is.
    chances = query.chances.mean(axis=0)
    agreement = np.zeros(len(rows), np.float32)
    agreement[: len(near)] = chances[lessons.column("classes", near)] * lessons.column("confidence", near)
    score = (similarity + _CLASS_WEIGHT * agreement) / (1 + _CLASS_WEIGHT * chances.max())
    score = np.where(similarity > _SAME_PICTURE, similarity, np.minimum(score, _SAME_PICTURE))
    order = np.argsort(-score, kind="stable")[:count]
    return rows[order], score[order]
