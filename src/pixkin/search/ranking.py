"""From descriptors to ranked rows. Searches and evaluations both run through here.

There are four rankings:

- `look`: cosine similarity in the search space.
- `class`: the nearest class first, and within each class the nearest rows, in the learned space.
- `tree`: the greedy descent of Milanese, Squire and Pun.
- `auto`: the nearest rows by `look`, put in a better order.

`auto` takes five steps:

1. Gather a fixed number of candidates by exact search, so that the first results never depend on how many were
   asked for. A single example is first averaged with its nearest neighbours (query expansion).
2. Score them by diffusion over the candidates' own neighbour graph, which favours those that a chain of close
   neighbours links to an example.
3. Correct those scores near the marks, by kernel ridge regression: down around a counter-example, and up around the
   examples if there are several. Counter-examples take no part in the first two steps, so they refine the list that
   the examples gave and cannot replace it.
4. If classes were learned, raise the candidates that probably share the query's class.
5. Put likely copies of an example first, and last the candidates that are far nearer to a counter-example.

Rows wanted beyond the candidates come last, by plain similarity.

A ranking decides only the order. The similarity that goes with a row is always its cosine with the nearest example in
the search space, which is the number that an explanation takes apart.

The sizes, weights and thresholds below have no theory behind them. They were chosen by trial on the four
benchmark sets of docs/benchmarks.md.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import cosine, gaussian_kernel, unit
from pixkin.search.diffusion import diffuse
from pixkin.search.space import Space

RANKINGS = ("auto", "look", "class", "tree")

_CANDIDATES = 256  # rows that `auto` reorders; the cost of diffusion grows with the square of this
_OWN_CANDIDATES = 128  # more candidates, shared among several examples as the nearest rows to each
_EXPANSION = 16  # nearest rows that are averaged into a single example
_SEEDS = 3  # nearest rows that the diffusion starts from
_SIMILARITY_POWER = 3  # a neighbour weighs its similarity to this power, so that the nearest count most
_LEAST_SEED_SIMILARITY = 0.01  # so that something spreads even when no row resembles the example
_REPULSION = 0.8  # outside `auto`: the furthest that counter-examples push the query, as a share of their distance
_TRUSTED_CHANCE = 0.3  # of a query's class being right, under which that class counts for less
_CLASS_WEIGHT = 1.5  # of sharing the query's class, against 1 for the score by look
_CHANCE_POWER = 0.25  # of a row's chance, which would otherwise hold back the less typical members of a class

SAME_PICTURE = 0.9995  # a similarity above which a row is taken for the example itself
_NEAR_COPY = 0.985  # a similarity above which it may be a resized or recompressed copy
# A row is of a counter-example's kind if its cosine distance from that is under this share of the one from an example.
_REJECTED = 1 / 3

_KERNEL_DECAY = 3  # the regression's kernel is exp(this * (similarity - 1))
_RIDGE = 0.2  # added to the kernel's diagonal, so that one wrong mark is not fitted exactly
# What a counter-example takes from the score where it stands. More gains little on average, and spoils more lists.
_DEMOTION = 0.5
_PROMOTION = 0.6  # what each of many examples adds where it stands; a lone one adds nothing
_FADING = 0.3  # with each further example the diffusion counts for less, as the marks say more

_BELOW_ANY_SIMILARITY = -2  # stands for the maximum of no similarities


class _Classified(Protocol):
    @property
    def points(self) -> Floats: ...

    @property
    def chance(self) -> Floats: ...


class _Classifier(Protocol):
    def weigh(self, values: Floats, /) -> tuple[_Classified, Floats]: ...


class ClassModel(Protocol):
    """What ranking needs of the model that was learned from labels."""

    @property
    def classifier(self) -> _Classifier:
        """Places descriptors in the learned space, and gives their class probabilities."""

    def column(self, name: str, rows: Ints, /) -> Array:
        """The predicted `classes` of these rows, or the `chance` that they are right."""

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
        Near zero for an image that is of no learned class.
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
        trust = np.minimum(1, classified.chance / _TRUSTED_CHANCE)
        return cls(space.projection(values), classified.points, probabilities * trust[:, None])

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
    """The best `count` of the `allowed` rows, best first, and the similarity of each to the nearest example.

    `like` holds at least one example and `unlike` any counter-examples. `by` is one of `RANKINGS`, and "class"
    needs a `model`.
    """
    if unlike is None:
        unlike = like[:0]
    if by == "class":
        assert model is not None
        rows = model.nearest_by_class(_centre(like.points, unlike.points), count, allowed)[0]
    elif by == "tree":
        rows = space.tree.descend(unit(_centre(like.vectors, unlike.vectors))[None], count, allowed=allowed)[1][0]
    elif by == "look":
        rows = space.nearest(unit(_centre(like.vectors, unlike.vectors)), count, allowed)[0]
    else:
        rows = _rerank(space, model, like, unlike, count, allowed)
    return rows, similarities(space, like.vectors, rows)


def similarities(space: Space, examples: Floats, rows: Ints) -> Floats:
    """The cosine of each row with the nearest of some unit vectors. It does not depend on the other rows."""
    found = np.empty(len(rows), np.float32)
    for part in chunks(len(rows), 1024):
        # In float32 the last digit of a product would depend on the size of the matrices.
        found[part] = (space.vectors(rows[part]).astype(float) @ examples.T).max(axis=1)
    return found


def _rerank(
    space: Space, model: ClassModel | None, like: Query, unlike: Query, count: int, allowed: Flags | None
) -> Ints:
    """The `auto` ranking, in the steps that the top of this file describes."""
    single = len(like.vectors) == 1

    # Each example's own neighbours are always candidates. Otherwise an example that is far from the rest, and any
    # copy of it, could be missing from the results.
    per_example = _EXPANSION if single else max(1, _OWN_CANDIDATES // len(like.vectors))
    distances, neighbours = space.tree.index.search(like.vectors, per_example, allowed=allowed)
    if not neighbours.size:
        return np.zeros(0, np.int64)
    centre = unit(like.vectors.mean(axis=0))
    if single:
        weights = cosine(distances[0]).clip(min=0) ** _SIMILARITY_POWER
        centre = unit(centre + weights @ space.vectors(neighbours[0]))
    nearest = space.nearest(centre, max(count, _CANDIDATES), allowed)[0]
    rows: Ints = np.union1d(neighbours, nearest[:_CANDIDATES])

    vectors = space.vectors(rows)
    similarity = like.vectors @ vectors.T
    scores = _diffusion_scores(vectors, similarity, centre)
    if not single or len(unlike.vectors):
        scores = _corrected_by_marks(scores, vectors, like.vectors, unlike.vectors)
    if model is not None:
        scores = _with_class_agreement(scores, rows, like, model)

    closest = similarity.max(axis=0)
    against = (unlike.vectors @ vectors.T).max(axis=0, initial=_BELOW_ANY_SIMILARITY)
    rejected = 1 - against < _REJECTED * (1 - closest)
    copies = _likely_copies(closest, single) & (closest > against)
    rows = rows[np.lexsort((-np.where(copies, closest, scores), rejected, ~copies))]
    if count > len(rows):
        rows = np.append(rows, nearest[~np.isin(nearest, rows)])
    return rows[:count]


def _centre(like: Floats, unlike: Floats) -> Floats:
    """The mean of the examples, moved away from that of the counter-examples (Rocchio's method)."""
    centre: Floats = like.mean(axis=0)
    if len(unlike):
        centre = centre + _REPULSION * len(unlike) / (len(like) + len(unlike)) * (centre - unlike.mean(axis=0))
    return centre


def _diffusion_scores(vectors: Floats, similarity: Floats, centre: Floats) -> Floats:
    """The mean of two scores: what diffusion brings to each candidate, and its similarity to the query's centre.

    `similarity` is of shape (examples, candidates).
    """
    first = np.argpartition(-similarity, min(_SEEDS, len(vectors)) - 1, axis=1)[:, :_SEEDS]
    strength = np.take_along_axis(similarity, first, axis=1).clip(min=_LEAST_SEED_SIMILARITY) ** _SIMILARITY_POWER
    seeds = np.bincount(first.ravel(), strength.ravel(), len(vectors)).astype(np.float32)
    evidence = diffuse(vectors @ vectors.T.copy(), seeds)
    scores: Floats = (np.sqrt(evidence / evidence.max()) + vectors @ centre) / 2
    return scores


def _corrected_by_marks(scores: Floats, vectors: Floats, like: Floats, unlike: Floats) -> Floats:
    """Add a kernel ridge regression on the marked images, which fades to nothing far from all of them.

    The examples are fitted too, so what a counter-example shares with them is not held against a candidate.
    """
    marked, further = np.concatenate([like, unlike]), len(like) - 1

    targets = np.repeat([_PROMOTION * further / len(like), -_DEMOTION], [len(like), len(unlike)])
    weights = np.linalg.solve(gaussian_kernel(marked, marked, _KERNEL_DECAY) + _RIDGE * np.eye(len(marked)), targets)
    corrected: Floats = scores / (1 + _FADING * further) + gaussian_kernel(vectors, marked, _KERNEL_DECAY) @ weights
    return corrected


def _with_class_agreement(scores: Floats, rows: Ints, like: Query, model: ClassModel) -> Floats:
    """Mix in the probability that the query and the row are both of the row's predicted class.

    That is near 0 for a query of no learned class, whose scores therefore hardly change.
    """
    probabilities = like.probabilities.mean(axis=0)
    agreement = probabilities[model.column("classes", rows)] * model.column("chance", rows) ** _CHANCE_POWER
    mixed: Floats = scores + _CLASS_WEIGHT * agreement
    return mixed


def _likely_copies(similarity: Floats, single: bool) -> Flags:
    """Which candidates may be copies of an example, given their similarity to the nearest one."""
    copies = similarity > (_NEAR_COPY if single else SAME_PICTURE)
    if single and not (similarity[copies] < SAME_PICTURE).any():
        # Nothing but the example itself is that near. The nearest other image may still be a more altered copy.
        copies |= similarity == similarity[~copies].max(initial=_BELOW_ANY_SIMILARITY)
    return copies
