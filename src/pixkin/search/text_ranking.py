"""From a text, with any examples and counter-examples, to ranked rows.

`look` is the model alone: the rows by their cosine with the text.

`auto` adds what the collection knows. The model tells roughly where a thing is, and the search space tells well which
pictures belong together. It takes five steps:

1. Average the text with a caption made of it, and damp its parts along the collection's few widest axes, which tell
   of the kind of picture more than of the thing. A row's score is its product with that, in standard deviations.
2. Smooth the best scores among very near neighbours. A lucky member of a wrong group sinks, and a picture that has no
   near neighbour keeps its score. That is what lets a rare thing come first.
3. Fit a kernel ridge regression to the marks, if there are any. The text's best rows count as weak examples, so what a
   counter-example shares with them is not held against a row.
4. Average the very best rows in the search space (query expansion), and give a bonus to the rows on that side of it.
   The bonus levels off, so among the pictures of one kind the text still decides: "a red bus" before other buses.
5. Put copies of a counter-example last.

A large collection is first narrowed to some candidates: the best by the text, and those near the examples or the
expansion. Their best fill the head of the list. These numbers are fixed, so the first results never depend on how many
were asked for. All other rows follow, by the same scores.

A ranking decides only the order. The similarity that goes with a row is its cosine with the text as it was given.

The sizes and weights below were chosen by trial on the sets of benchmarks/words.py.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pixkin import checks
from pixkin.arrays import Flags, Floats, Ints
from pixkin.errors import InputError
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import gaussian_kernel, unit
from pixkin.progress import Progress, silent
from pixkin.search.matching import Examples, Ranking
from pixkin.search.ranking import SAME_PICTURE, similarities
from pixkin.search.word_space import WordSpace, require_text
from pixkin.store.catalog import Catalog

_HEAD = 256  # rows that come from the candidates of a large collection; asking for more has every row scored
_NEAR_EXAMPLES = 512  # further candidates, by their likeness to the examples
_NEAR_EXPANSION = 1024  # and by their likeness to the expansion, whose bonus can lift a row from far down
# The share of the scores' variance by which candidates are chosen; see shortlist.py. `look` needs only the best few
# rows among them, but in `auto` a missing one of the best hundreds changes the scores of others.
_COVERED = {"look": 0.85, "auto": 0.95}

_CAPTION = "a photo of {}."  # the model learned from captions, and not from bare names
_WIDE = 25  # an axis with so many times the mean variance is damped by the square root of 2

_SMOOTHED = 256  # the best rows; the cost of smoothing grows with the square of this
_SHARPNESS = 30  # a neighbour weighs exp(this * (similarity - 1))
_FROM_NEIGHBOURS, _STEPS = 0.85, 6  # the share of a score that each step takes from them

_KERNEL_DECAY = 1.5  # the regression's kernel is exp(this * (similarity - 1))
_WEAK_EXAMPLES = 16
_TARGETS = 1, -0.3, 0.3  # of an example, a counter-example and a weak example
_RIDGE, _WEAK_RIDGE = 0.5, 2  # the second is multiplied by one more than the number of examples
_MARKS_IN_EXPANSION, _MARKS_IN_SCORE = 4, 2  # the regression's weight, in standard deviations of the text's score
_FADING = 0.05  # with each counter-example the text counts for less, as it has been shown wrong

# If there is no example, and nearly all of so many best rows are counter-examples, their group is wrong. They then
# add up against it, by the first number for their similarity above the second. With fewer, some of the group is right.
_FEWEST_TO_REJECT, _NEARLY_ALL = 10, 0.9
_REJECTION, _SAME_GROUP = 0.6, 0.3

_SOFTNESS = 0.2  # a row that scores this much under the best weighs 1/e as much in the expansion
_EXPANDED = 512  # the rows that count in it. Thousands of weak ones would add up, and are not among the candidates.
_BONUS, _BONUS_FROM, _BONUS_WIDTH = 8, 0.15, 0.3  # it is the first * tanh((similarity - the second) / the third)
_LAST = 1e9  # taken from the score of a row that must lose to all others

_Scores: TypeAlias = Callable[[Ints], Floats]


def check_question(catalog: Catalog, text: object, by: str = "auto") -> None:
    """Raise InputError unless this collection can be asked for this text, by this ranking."""
    if not checks.text("text", text).strip():
        raise InputError("The text is empty. Say what the pictures show, such as 'a red bus'.")
    if by not in ("auto", "look"):
        raise InputError(f"The ranking {by} starts from a picture, and cannot take a text. Use auto or look.")
    require_text(catalog)


def by_text(words: WordSpace, text: str, examples: Examples, by: str, progress: Progress = silent) -> Ranking:
    """The ranking for a text. `by` is "auto", or "look" if there are no marks."""
    if by == "look" and (len(examples.like) or len(examples.unlike)):
        raise InputError("With a text, the ranking look is the model alone, and takes no pictures. Use auto.")
    given = words.describe_text([text], progress)[0]
    query = given if by == "look" else _standardised(words, given + _as_caption(words, text, given))
    like, unlike = words.space.projection(examples.like), words.space.projection(examples.unlike)

    def ranking(count: int, allowed: Flags | None) -> tuple[Ints, Floats]:
        allowed = words.space.live if allowed is None else allowed
        rows = words.candidates(query, allowed, _COVERED[by])
        narrowed = len(rows) < np.count_nonzero(allowed)
        if narrowed and len(like):
            rows = np.union1d(rows, words.space.nearest(unit(like.mean(axis=0)), _NEAR_EXAMPLES, allowed)[0])
        plain: _Scores = functools.partial(words.products, query=query)
        if by == "look" or not len(rows):
            scores, scores_of = plain(rows), plain
        else:
            scores, scores_of, direction = _auto_scores(words, plain, rows, like, unlike)
            if narrowed:
                near = words.space.nearest(direction, _NEAR_EXPANSION, allowed)[0]
                if len(more := np.setdiff1d(near, rows, assume_unique=True)):
                    rows, scores = np.append(rows, more), np.append(scores, scores_of(more))
        rows = _in_order(rows, scores)[: _HEAD if narrowed else None]
        if narrowed and count > len(rows):
            rest = np.setdiff1d(np.flatnonzero(allowed), rows, assume_unique=True)
            rows = np.append(rows, _in_order(rest, scores_of(rest)))
        return rows[:count], words.products(rows[:count], given)

    return ranking


def _in_order(rows: Ints, scores: Floats) -> Ints:
    ordered: Ints = rows[np.argsort(-scores, kind="stable")]
    return ordered


def _as_caption(words: WordSpace, text: str, given: Floats) -> Floats:
    try:
        caption: Floats = words.describe_text([_CAPTION.format(text)])[0]
    except InputError:  # the text only just fits the model, and so is a caption already
        return given
    return caption


def _standardised(words: WordSpace, vector: Floats) -> Floats:
    """Step 1. The products of the result with the collection's pictures have a standard deviation of 1."""
    axes, variances = words.fitted.axes, words.fitted.variances
    loads = axes @ vector / np.sqrt(1 + variances / (_WIDE * variances.mean()))
    query: Floats = loads / np.sqrt(variances @ loads**2) @ axes
    return query


def _auto_scores(
    words: WordSpace, plain: _Scores, rows: Ints, like: Floats, unlike: Floats
) -> tuple[Floats, _Scores, Floats]:
    """Steps 2 to 5, fitted on the candidate `rows`.

    Returns their scores, a function that scores any others, and the direction of the expansion.
    """
    space, by_words = words.space, plain(rows)
    vectors = space.vectors(rows)
    best = np.argsort(-by_words, kind="stable")[:_SMOOTHED]
    by_words[best] = _smoothed(by_words[best], vectors[best])

    # A marked picture has its say through the regression, and so none as one of the text's best rows.
    for_unmarked = by_words - _LAST * _is_among(words, np.vstack([like, unlike]), rows)
    regression = _regression(like, unlike, vectors[np.argsort(-for_unmarked, kind="stable")[:_WEAK_EXAMPLES]])
    strength = for_unmarked + _MARKS_IN_EXPANSION * regression(vectors)
    if not len(like) and len(unlike) >= _FEWEST_TO_REJECT and _lead(words, unlike, rows, vectors, by_words):
        strength -= _REJECTION * (vectors @ unlike.T - _SAME_GROUP).clip(min=0).sum(axis=1)
    direction = _direction(strength, vectors)

    def scores(some: Ints, own: Floats) -> Floats:
        points = space.vectors(some)
        total: Floats = (
            own / (1 + _FADING * len(unlike)) + _bonus(points, direction) + _MARKS_IN_SCORE * regression(points)
        )
        return total - _LAST * _is_among(words, unlike, some)

    return scores(rows, by_words), lambda others: scores(others, plain(others)), direction


def _direction(strength: Floats, vectors: Floats) -> Floats:
    """Step 4: the weighted mean of the strongest rows."""
    best = np.argsort(-strength, kind="stable")[:_EXPANDED]
    return unit(np.exp((strength[best] - strength.max()) / _SOFTNESS) @ vectors[best]).astype(np.float32)


def _bonus(points: Floats, direction: Floats) -> Floats:
    bonus: Floats = _BONUS * np.tanh((points @ direction - _BONUS_FROM) / _BONUS_WIDTH)
    return bonus


def _lead(words: WordSpace, marks: Floats, rows: Ints, vectors: Floats, by_words: Floats) -> bool:
    """Whether the `marks` are nearly all the first results that the text alone would give."""
    first = _in_order(rows, by_words + _bonus(vectors, _direction(by_words, vectors)))[: len(marks)]
    return bool(_is_among(words, marks, first).mean() >= _NEARLY_ALL)


def _smoothed(scores: Floats, vectors: Floats) -> Floats:
    """Step 2. Each row is its own nearest neighbour."""
    weights = np.exp(_SHARPNESS * (vectors @ vectors.T.copy() - 1))
    weights /= weights.sum(axis=1, keepdims=True)
    smoothed = scores
    for _ in range(_STEPS):
        smoothed = scores + _FROM_NEIGHBOURS * (weights @ smoothed - scores)
    return smoothed


def _regression(like: Floats, unlike: Floats, weak: Floats) -> Callable[[Floats], Floats]:
    """Step 3: a function of unit vectors of the search space. It is 0 if there are no marks."""
    if not len(like) and not len(unlike):
        return lambda points: np.zeros(len(points), np.float32)
    fitted, sizes = np.vstack([like, unlike, weak]), [len(like), len(unlike), len(weak)]

    kernel = functools.partial(gaussian_kernel, second=fitted, decay=_KERNEL_DECAY)
    ridge = np.repeat([_RIDGE, _RIDGE, _WEAK_RIDGE * (1 + len(like))], sizes)
    weights = np.linalg.solve(kernel(fitted) + np.diag(ridge), np.repeat(_TARGETS, sizes)).astype(np.float32)
    return lambda points: np.concatenate([kernel(points[part]) @ weights for part in chunks(len(points))])


def _is_among(words: WordSpace, marks: Floats, rows: Ints) -> Flags:
    """Which rows are the same picture as one of the `marks`."""
    return similarities(words.space, marks, rows) > SAME_PICTURE if len(marks) else np.zeros(len(rows), bool)
