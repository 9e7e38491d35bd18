"""From descriptors to ranked rows. Searches and evaluations both run through here.

`auto` puts a fixed number of exact candidates in a better order, so its first results never depend on how many
were asked for. Whatever is wanted beyond the candidates follows them by plain similarity.
"""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.projection import unit
from pixkin.learning.model import Model
from pixkin.search.space import Space

RANKINGS = ("auto", "look", "class", "tree")

_CANDIDATES = 256
_EXPANSION, _SEEDS = 16, 3  # nearest images that join the query; that the diffusion starts from
_CLASS_WEIGHT = 1.5
_SAME_PICTURE, _NEAR_COPY = 0.9995, 0.985
_LOCALITY, _RIDGE, _PRIOR = 2.5, 0.2, -0.5  # of the regression on examples (1) and counter-examples (-1)


@dataclass(frozen=True)
class Query:
    """Images in the search space and, if anything was taught, in the learned one with their class probabilities."""

    looks: Floats
    points: Floats
    probabilities: Floats

    @classmethod
    def of(cls, values: Floats, space: Space, model: Model | None) -> "Query":
        if model is None:
            return cls(space.projection(values), values[:, :0], values[:, :0])
        verdicts, probabilities = model.classifier.weigh(values)
        return cls(space.projection(values), verdicts.points, probabilities * verdicts.known[:, None])

    def __getitem__(self, part: slice) -> "Query":
        return Query(self.looks[part], self.points[part], self.probabilities[part])


def rank(
    space: Space,
    model: Model | None,
    like: Query,
    count: int,
    by: str,
    unlike: Query | None = None,
    allowed: Flags | None = None,
) -> tuple[Ints, Floats]:
    """The best `count` of the `allowed` rows, and their similarities. Ranking by class needs `model`."""
    unlike = unlike or like[:0]
    if by == "class":
        assert model
        rows, distances = model.nearest_by_class(_aim(like.points, unlike.points), count, allowed)
        return rows, 1 - distances**2 / 2
    aim = unit(_aim(like.looks, unlike.looks))
    if by == "tree":
        distances, rows = space.tree.descend(aim[None], count, allowed=allowed)
        return rows[0], 1 - distances[0] ** 2 / 2
    if by == "look":
        return space.nearest(aim, count, allowed)

    single = len(like.looks) == 1 and not len(unlike.looks)
    # Each example's own neighbours are always candidates, so that neither a copy nor a lone example is lost.
    each = _EXPANSION if single else max(1, _CANDIDATES // len(like.looks))
    distances, own = space.tree.index.search(like.looks, each, allowed=allowed)
    if not own.size:
        return own[0], distances[0]
    if single:
        aim = unit(aim + (1 - distances[0] ** 2 / 2).clip(min=0) ** 3 @ space.vectors(own[0]))
    nearest, similarity = space.nearest(aim, max(count, _CANDIDATES), allowed)
    rows = np.union1d(own, nearest[:_CANDIDATES])
    vectors = space.vectors(rows)
    likeness = (vectors @ like.looks.T).max(axis=1)
    score = _diffused(vectors, likeness, aim) if single else _regressed(vectors, like.looks, unlike.looks)
    if model:
        # The chance that both are of one taught class. It is 0 for what was not taught, which so stays as it is.
        probabilities = like.probabilities.mean(axis=0)
        agreement = probabilities[model.column("classes", rows)] * model.column("confidence", rows)
        score = (score + _CLASS_WEIGHT * agreement) / (1 + _CLASS_WEIGHT * probabilities.max())
    # What may be a copy keeps its plain similarity, and so its place at the top. For a single example that is also
    # the nearest other image. The rest follow on from there.
    kept = likeness > (_NEAR_COPY if single else _SAME_PICTURE)
    if single and not (likeness[kept] < _SAME_PICTURE).any():
        kept |= likeness == likeness[~kept].max(initial=-9)
    score = np.where(kept, likeness, score - score[~kept].max(initial=-9) + likeness[~kept].max(initial=-9) - 1e-6)
    order = np.argsort(-score, kind="stable")
    rows, shown = rows[order], score[order]
    if count > len(rows):
        rest = ~np.isin(nearest, rows)
        rows, shown = np.append(rows, nearest[rest]), np.append(shown, np.minimum(similarity[rest], shown[-1]))
    return rows[:count], shown[:count]


def _aim(like: Floats, unlike: Floats) -> Floats:
    """The middle of the examples, moved away from the counter-examples."""
    middle: Floats = like.mean(axis=0)
    if len(unlike):
        middle = middle + 0.8 * len(unlike) / (len(like) + len(unlike)) * (middle - unlike.mean(axis=0))
    return middle


def _diffused(vectors: Floats, likeness: Floats, aim: Floats) -> Floats:
    from pixkin.tree.diffusion_kernels import diffuse

    seeds, first = np.zeros(len(vectors), np.float32), np.argsort(-likeness, kind="stable")[:_SEEDS]
    seeds[first] = likeness[first].clip(min=0.01) ** 3
    evidence = diffuse(vectors @ vectors.T.copy(), seeds)
    score: Floats = (np.sqrt(evidence / evidence.max()) + vectors @ aim) / 2
    return score


def _regressed(vectors: Floats, like: Floats, unlike: Floats) -> Floats:
    marked = np.concatenate([like, unlike])
    targets = np.repeat([1, -1], [len(like), len(unlike)]) - _PRIOR
    weights = np.linalg.solve(np.exp(_LOCALITY * (marked @ marked.T - 1)) + _RIDGE * np.eye(len(marked)), targets)
    score: Floats = np.exp(_LOCALITY * (vectors @ marked.T - 1)) @ weights / (1 - _PRIOR)
    return score
