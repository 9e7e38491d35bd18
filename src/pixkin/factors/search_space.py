"""Fitting the space that a collection is searched in, with no labels.

Three steps, which end as one matrix: the descriptor's blocks are balanced; correspondence analysis finds the
leading factors; and of those, the directions are kept along which images differ much and near neighbours little.

The numbers of factors, the exponents and the shrinkage were chosen by trial on the sets of docs/benchmarks.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors.level import assuming_usual_level, axes_between_classes, has_level, with_usual_level
from pixkin.descriptors.protocol import Block, block_numbers
from pixkin.factors.algebra import by_parts, chunks, fixed_signs, nearest_others, neighbour_count, whitening
from pixkin.factors.correspondence import Components, Solution, solve
from pixkin.factors.projection import Projection, unit
from pixkin.parallel import one_blas_thread, ordered_map

SAMPLE = 4096  # images to fit on; more change the space very little
DIMENSIONS = 48  # of the search space
_FACTORS = 448  # that learning from labels may draw on
_LOOK_FACTORS = 256  # the leading ones of those, which the search space is made from
_NEIGHBOUR_FACTORS, _MOST_NEIGHBOURS = 40, 12  # on which an image's neighbours are found, and how many
_FEWEST_FACTORS = 16  # a sample with fewer has too few different images to fit a space to
_SMOOTHING = 0.1  # added to every value, or the chi-squared metric would magnify the noise of rare bins
_QUIET_BLOCK = 0.01  # inertia under which a block is not scaled up: the colours of a grey collection
# The spread of the level against that of the look, where labels go by level. At 5, a fifth of thermal frames were
# sometimes sorted wrong.
_LEVEL_LEAD = 10


@dataclass(frozen=True)
class Basis:
    """What a sample of images shows without labels.

    `factors` gives the leading factors, unscaled, with a total variance of 1. `look` is the search space.
    `levels` says that the descriptors end with the level of deep samples.
    """

    factors: Projection
    look: Projection
    levels: bool = False


@dataclass(frozen=True)
class Analysis:
    """Correspondence analysis, or for signed values principal components, of `(values + shift) * balance`.

    The balance brings each block to its weight.
    """

    shift: Floats | float
    balance: Floats
    solution: Solution

    @property
    def eigenvalues(self) -> Floats:
        """The inertia of each axis, largest first."""
        return self.solution.eigenvalues

    def first(self, count: int) -> "Analysis":
        """The same with only the leading `count` factors."""
        return replace(self, solution=self.solution.first(count))

    def table(self, values: Floats) -> Floats:
        """Descriptors as rows of the table that was analysed."""
        weighted: Floats = (values + self.shift) * self.balance
        return weighted

    def place(self, values: Floats) -> Floats:
        """(images, factors): the principal coordinates of some descriptors."""
        return self.solution.rows(self.table(values))


@one_blas_thread()
def analyse(sample: Floats, blocks: Sequence[Block], count: int) -> Analysis:
    """At most `count` factors of a sample of descriptors, whose `blocks` are balanced first."""
    block_of, weights = block_numbers(blocks), np.array([block.weight for block in blocks])
    mean = sample.mean(axis=0)
    squares = by_parts(lambda part: np.square(sample[part] - mean).sum(axis=0, keepdims=True), len(sample))
    variance = squares.sum(axis=0) / len(sample)
    if any(block.signed for block in blocks):
        floors = np.array([1e-12 if block.signed else _QUIET_BLOCK * _SMOOTHING for block in blocks])
        balance = np.sqrt(weights / (np.bincount(block_of, variance) + floors))[block_of].astype(np.float32)
        return Analysis(-mean, balance, Components.of((sample - mean) * balance, count))
    inertia = np.bincount(block_of, variance / (mean + _SMOOTHING))
    balance = (weights / (inertia + _QUIET_BLOCK))[block_of].astype(np.float32)
    table = by_parts(lambda part: (sample[part] + _SMOOTHING) * balance, len(sample))
    solution = solve(lambda: (table[part] for part in chunks(len(table))), count, np.float32, rough=True)
    return Analysis(_SMOOTHING, balance, solution)


def fit_look(sample: Floats, blocks: Sequence[Block]) -> Projection:
    """The search space of `fit_basis`, without the work on the factors that only learning needs."""
    return fit_basis(sample, blocks, _LOOK_FACTORS).look


@one_blas_thread()
def fit_basis(sample: Floats, blocks: Sequence[Block], count: int = _FACTORS) -> Basis:
    """Fit `count` factors and the search space to `sample`, which holds the descriptors of at least one image."""
    if not has_level(blocks):
        return _fit_basis(sample, blocks, count)
    sample, blocks = with_usual_level(sample, blocks)
    basis, usual = _fit_basis(sample, blocks, count), sample.mean(axis=0)
    factors, look = (
        Projection(*assuming_usual_level(each.centre, each.matrix, usual)) for each in (basis.factors, basis.look)
    )
    return Basis(factors, look, levels=True)


def _fit_basis(sample: Floats, blocks: Sequence[Block], count: int) -> Basis:
    analysis, centre = analyse(sample, blocks, count), sample.mean(axis=0)
    balance, solution = analysis.balance, analysis.solution
    # Dividing a row by its total does not change its direction, so here the analysis is taken as a linear map.
    factors = (balance[:, None] * solution.standard).astype(np.float32)
    scores = by_parts(lambda part: (sample[part] - centre) @ factors, len(sample))
    spread = np.sqrt(np.square(scores).sum() / len(scores)) or np.float32(1)
    basis = Projection(centre, factors / spread)
    if len(solution.eigenvalues) < min(_FEWEST_FACTORS, sample.shape[1] // 2):
        scale = np.sqrt([block.weight for block in blocks])[block_numbers(blocks)]
        return Basis(basis, _plain_space(sample, scale))
    # Halfway to whitening: each factor's spread becomes the square root of what it was.
    half_white = solution.eigenvalues[:_LOOK_FACTORS] ** -0.25
    matrix = (
        factors[:, :_LOOK_FACTORS] * half_white @ _neighbour_discriminant_axes(scores[:, :_LOOK_FACTORS] * half_white)
    )
    return Basis(basis, Projection(centre, (matrix / np.abs(matrix).max()).astype(np.float32)))


def suited_to_labels(basis: Basis, values: Floats, labels: Ints) -> Basis:
    """The basis to learn these labels with, where -1 is no label. If they go by level, the level leads in its `look`.

    Learning takes what differs between neighbours for noise, and one scene at two temperatures is a pair of neighbours.
    The level cannot always lead, since a change of exposure would then outweigh what a picture shows.
    """
    axes = axes_between_classes(values, labels) if basis.levels else None
    if axes is None:
        return basis
    look, labelled = basis.look, values[labels >= 0]
    axes *= _LEVEL_LEAD * np.sqrt(look.linear(values).var(axis=0).sum() / (labelled @ axes).var(axis=0).sum())
    return replace(basis, look=Projection(look.centre, np.hstack([look.matrix, axes])))


def _neighbour_discriminant_axes(factors: Floats) -> Floats:
    """Discriminant analysis in which each image's nearest neighbours stand in for its class."""
    count, size = factors.shape
    neighbours = nearest_others(unit(factors[:, :_NEIGHBOUR_FACTORS]), neighbour_count(count, _MOST_NEIGHBOURS))
    points = unit(factors)

    def scatter(column: Ints) -> Floats:
        differences = points[column]
        differences -= points
        share: Floats = differences.T @ differences / (2 * neighbours.size)
        return share

    within = sum(ordered_map(scatter, neighbours.T, None), np.zeros((size, size)))
    total = (points.T @ points / count).astype(np.float64)
    # A small sample is shrunk more, and the floor serves one whose neighbours are all identical.
    shrinkage = max(0.1, 100 / count) * max(np.trace(within), 0.01) / size
    white = whitening(within + shrinkage * np.eye(size))
    ratios, axes = np.linalg.eigh(white.T @ total @ white)
    return fixed_signs((white @ axes * np.abs(ratios) ** 0.25)[:, ::-1][:, :DIMENSIONS])


def _plain_space(sample: Floats, scale: Floats) -> Projection:
    """For too few different images to learn from: the cosine of the weighted descriptors themselves.

    The first axes span the sample, which makes the ranking exact. The rest are random, and measure how far a
    query lies outside that span, so that an unrelated picture does not come out as a perfect match.
    """
    size = sample.shape[1]
    span = np.linalg.svd(sample * scale, full_matrices=False)[2][: _FEWEST_FACTORS + 1].T
    spare = DIMENSIONS - span.shape[1]
    rest = np.random.default_rng(0).standard_normal((size, spare)) / np.sqrt(spare)
    matrix = np.hstack([fixed_signs(span), rest - span @ (span.T @ rest)]) * scale[:, None]
    return Projection(np.zeros(size, np.float32), matrix.astype(np.float32))
