"""From descriptors to ranked rows. Searches and evaluations both run through here.

There are four rankings:

- `look`: cosine similarity in the search space.
- `class`: the nearest class first, and within each class the nearest rows, in the learned space.
- `tree`: the greedy descent of Milanese, Squire and Pun.
- `auto`: the nearest rows by `look`, put in a better order.

`auto` takes four steps:

1. Gather a fixed number of candidates by exact search, so that the first results never depend on how many were
   asked for. A single example is first averaged with its nearest neighbours (query expansion).
2. Score them. With a single example, by diffusion over the candidates' own neighbour graph, which favours those
   that a chain of close neighbours links to it. With more, or with counter-examples, by kernel ridge regression.
3. If classes were learned, raise the candidates that probably share the query's class.
4. Put likely copies of an example first, at their plain similarity, and shift the other scores to follow them.

Rows wanted beyond the candidates come last, by plain similarity.

The sizes, weights and thresholds below have no theory behind them. They were chosen by trial on the four
benchmark sets of docs/benchmarks.md.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.factors.projection import unit
from pixkin.search.space import Space

RANKINGS = ("auto", "look", "class", "tree")

_CANDIDATES = 256  # rows that `auto` reorders; the cost of diffusion grows with the square of this
_EXPANSION = 16  # nearest rows that are averaged into a single example
_SEEDS = 3  # nearest rows that the diffusion starts from
_SIMILARITY_POWER = 3  # a neighbour weighs its similarity to this power, so that the nearest count most
_LEAST_SEED_SIMILARITY = 0.01  # so that something spreads even when no row resembles the example
_REPULSION = 0.8  # the furthest that counter-examples push the query, as a share of their distance from it
_CLASS_WEIGHT = 1.5  # of sharing the query's class, against 1 for the score by look

_SAME_PICTURE = 0.9995  # a similarity above which a row is taken for the example itself
_NEAR_COPY = 0.985  # a similarity above which it may be a resized or recompressed copy

_KERNEL_DECAY = 2.5  # the regression's kernel is exp(this * (similarity - 1))
_RIDGE = 0.2  # added to the kernel's diagonal, so that one wrong mark is not fitted exactly
_PRIOR = -0.5  # the regression's value far from every example (+1) and counter-example (-1)

_BELOW_ANY_SCORE = -9  # stands for the maximum of no scores
_GAP = 1e-6  # between the plain similarity of the best reordered row and the score that it is given


class _Classified(Protocol):
    @property
    def points(self) -> Floats: ...

    @property
    def known(self) -> Flags: ...


class _Classifier(Protocol):
    def weigh(self, values: Floats, /) -> tuple[_Classified, Floats]: ...


class ClassModel(Protocol):
    """What ranking needs of the model that was learned from labels."""

    @property
    def classifier(self) -> _Classifier:
        """Places descriptors in the learned space, and gives their class probabilities."""

    def column(self, name: str, rows: Ints, /) -> Array:
        """The predicted `classes` of these rows, or the `confidence` in them."""

    def nearest_by_class(self, point: Floats, count: int, allowed: Flags | None, /) -> tuple[Ints, Floats]:
        """Rows, class by class, and their distances from a point of the learned space."""


@dataclass(frozen=True)
class Query:
    """Example images, one a row. With no model, `points` and `probabilities` have no columns.

    Attributes
    ----------
    vectors : ndarray of shape (images, dimensions)
        Unit vectors of the search space.
    points : ndarray of shape (images, factors)
        Positions in the learned space.
    probabilities : ndarray of shape (images, classes)
        All zero for an image that is of no learned class.
    """

    vectors: Floats
    points: Floats
    probabilities: Floats

    @classmethod
    def of(cls, values: Floats, space: Space, model: ClassModel | None) -> "Query":
        """The query made of these descriptors, (images, values)."""
        if model is None:
            return cls(space.projection(values), values[:, :0], values[:, :0])
        classified, probabilities = model.classifier.weigh(values)
        return cls(space.projection(values), classified.points, probabilities * classified.known[:, None])

    def __getitem__(self, part: slice) -> "Query":
        return Query(self.vectors[part], self.points[part], self.probabilities[part])


def rank(
    space: Space,
    model: ClassModel | None,
    like: Query,
    count: int,
    by: str,
    unlike: Query | None = None,
    allowed: Flags | None = None,
) -> tuple[Ints, Floats]:
    """The best `count` of the `allowed` rows, best first, and their similarities.

    `like` holds at least one example and `unlike` any counter-examples. `by` is one of `RANKINGS`, and "class"
    needs a `model`.
    """
    if unlike is None:
        unlike = like[:0]
    if by == "class":
        assert model is not None
        rows, distances = model.nearest_by_class(_centre(like.points, unlike.points), count, allowed)
        return rows, _cosine(distances)
    centre = unit(_centre(like.vectors, unlike.vectors))
    if by == "tree":
        distances, rows = space.tree.descend(centre[None], count, allowed=allowed)
        return rows[0], _cosine(distances[0])
    if by == "look":
        return space.nearest(centre, count, allowed)
    return _rerank(space, model, like, unlike, centre, count, allowed)


def _rerank(
    space: Space,
    model: ClassModel | None,
    like: Query,
    unlike: Query,
    centre: Floats,
    count: int,
    allowed: Flags | None,
) -> tuple[Ints, Floats]:
    """The `auto` ranking, in the steps that the top of this file describes."""
    single = len(like.vectors) == 1 and not len(unlike.vectors)

    # Each example's own neighbours are always candidates. Otherwise an example that is far from the rest, and any
    # copy of it, could be missing from the results.
    per_example = _EXPANSION if single else max(1, _CANDIDATES // len(like.vectors))
    distances, neighbours = space.tree.index.search(like.vectors, per_example, allowed=allowed)
    if not neighbours.size:
        return neighbours[0], distances[0]
    if single:
        weights = _cosine(distances[0]).clip(min=0) ** _SIMILARITY_POWER
        centre = unit(centre + weights @ space.vectors(neighbours[0]))
    nearest, nearest_similarity = space.nearest(centre, max(count, _CANDIDATES), allowed)
    rows = np.union1d(neighbours, nearest[:_CANDIDATES])

    vectors = space.vectors(rows)
    similarity = (vectors @ like.vectors.T).max(axis=1)  # to the nearest example
    if single:
        scores = _diffusion_scores(vectors, similarity, centre)
    else:
        scores = _regression_scores(vectors, like.vectors, unlike.vectors)
    if model is not None:
        scores = _with_class_agreement(scores, rows, like, model)
    scores = _with_copies_first(scores, similarity, single)

    order = np.argsort(-scores, kind="stable")
    rows, scores = rows[order], scores[order]
    if count > len(rows):
        rest = ~np.isin(nearest, rows)
        rows = np.append(rows, nearest[rest])
        scores = np.append(scores, np.minimum(nearest_similarity[rest], scores[-1]))  # so that scores never rise
    return rows[:count], scores[:count]


def _cosine(distances: Floats) -> Floats:
    """The cosine similarity of unit vectors that are these Euclidean distances apart."""
    return 1 - distances**2 / 2


def _centre(like: Floats, unlike: Floats) -> Floats:
    """The mean of the examples, moved away from that of the counter-examples (Rocchio's method)."""
    centre: Floats = like.mean(axis=0)
    if len(unlike):
        centre = centre + _REPULSION * len(unlike) / (len(like) + len(unlike)) * (centre - unlike.mean(axis=0))
    return centre


def _diffusion_scores(vectors: Floats, similarity: Floats, centre: Floats) -> Floats:
    """The mean of two scores: what diffusion brings to each candidate, and its similarity to the expanded query."""
    from pixkin.tree.diffusion_kernels import diffuse

    seeds, first = np.zeros(len(vectors), np.float32), np.argsort(-similarity, kind="stable")[:_SEEDS]
    seeds[first] = similarity[first].clip(min=_LEAST_SEED_SIMILARITY) ** _SIMILARITY_POWER
    evidence = diffuse(vectors @ vectors.T.copy(), seeds)
    scores: Floats = (np.sqrt(evidence / evidence.max()) + vectors @ centre) / 2
    return scores


def _regression_scores(vectors: Floats, like: Floats, unlike: Floats) -> Floats:
    """Kernel ridge regression on the marked images, scaled to about 1 at an example and 0 far from all of them."""
    marked = np.concatenate([like, unlike])

    def kernel(points: Floats) -> Floats:
        values: Floats = np.exp(_KERNEL_DECAY * (points @ marked.T - 1))
        return values

    targets = np.repeat([1, -1], [len(like), len(unlike)]) - _PRIOR
    weights = np.linalg.solve(kernel(marked) + _RIDGE * np.eye(len(marked)), targets)
    scores: Floats = kernel(vectors) @ weights / (1 - _PRIOR)
    return scores


def _with_class_agreement(scores: Floats, rows: Ints, like: Query, model: ClassModel) -> Floats:
    """Mix in the probability that the query and the row are both of the row's predicted class.

    That is 0 for a query of no learned class, whose scores are therefore unchanged.
    """
    probabilities = like.probabilities.mean(axis=0)
    agreement = probabilities[model.column("classes", rows)] * model.column("confidence", rows)
    mixed: Floats = (scores + _CLASS_WEIGHT * agreement) / (1 + _CLASS_WEIGHT * probabilities.max())
    return mixed


def _with_copies_first(scores: Floats, similarity: Floats, single: bool) -> Floats:
    """Give likely copies their plain similarity, and shift the other scores to start just below it."""
    pinned = similarity > (_NEAR_COPY if single else _SAME_PICTURE)
    if single and not (similarity[pinned] < _SAME_PICTURE).any():
        # Nothing but the example itself is that near. The nearest other image may still be a more altered copy.
        pinned |= similarity == similarity[~pinned].max(initial=_BELOW_ANY_SCORE)
    best_score = scores[~pinned].max(initial=_BELOW_ANY_SCORE)
    best_similarity = similarity[~pinned].max(initial=_BELOW_ANY_SCORE)
    return np.where(pinned, similarity, scores - best_score + best_similarity - _GAP)
