"""The annealed stochastic search on the sphere (Zhu, Mio and Liu, section IV, steps 1 to 8)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.objectives import Objective

# The paper gives no settings for its search. These were chosen by trial on the benchmark sets.
_FIRST_ARC, _LONGEST_ARC = 0.02, 0.1  # of a step that adapts, in radians
_GROWTH, _SHRINKAGE = 1.25, 0.5  # of such a step, after a move is accepted and after one is rejected
_FIRST_NOISE = 0.1  # as a share of the first step's length
_REFINING_SHARPNESS, _REFINING_ANCHOR = 20.0, 2000.0  # for a start from discriminant analysis


def suited_to_start(objective: Objective, start: object) -> tuple[Objective, float]:
    """The objective and the anchor that suit a start.

    Discriminant analysis has already used the labels, so it is refined with a sharp objective and held near its
    start. From any other start, a softer objective with no anchor does much better. The paper's own objectives
    never have an anchor.
    """
    if objective.name == "neighbours" and isinstance(start, str) and start == "lda":
        return replace(objective, sharpness=_REFINING_SHARPNESS), _REFINING_ANCHOR
    return objective, 0.0


@dataclass(frozen=True)
class Annealing:
    """Gradient ascent with noise along great circles, where a move is accepted by the Metropolis rule.

    A `step` or a `temperature` of None is set from the first gradient, and that step then adapts.

    `anchor` pulls toward the start, by `anchor / samples` times the cosine of the angle to it: few labels
    cannot move the matrix far. With more samples than `batch_size`, each step looks at a random batch.
    """

    iterations: int = 30
    step: float | None = None
    temperature: float | None = None
    cooling: float = 0.9
    anchor: float = 0.0
    batch_size: int = 1024

    def search(
        self, objective: Objective, start: Floats, samples: Floats, classes: Ints, rng: np.random.Generator
    ) -> tuple[Floats, list[float]]:
        """The last matrix, of unit norm, and F at the start and after each step."""
        start = (start / (np.linalg.norm(start) or 1)).astype(samples.dtype)
        pull = self.anchor / len(samples)
        batched = len(samples) > self.batch_size

        def draw() -> tuple[Floats, Ints]:
            rows = rng.choice(len(samples), self.batch_size, replace=False) if batched else slice(None)
            return samples[rows], classes[rows]

        def evaluate(matrix: Floats, batch: tuple[Floats, Ints], with_gradient: bool = True) -> tuple[float, Floats]:
            value, gradient = objective(matrix, *batch, with_gradient)
            return value + pull * (_dot(matrix, start) - 1), _tangent(gradient + pull * start, matrix)

        current, batch = start, draw()
        value, gradient = evaluate(current, batch)
        history = [value]
        slope = math.sqrt(_dot(gradient, gradient))
        step = self.step or _FIRST_ARC / max(slope, 1e-3)
        temperature = self.temperature
        if temperature is None:
            temperature = (_FIRST_NOISE * step * slope) ** 2 / (2 * step * start.size)
        for iteration in range(self.iterations):
            if batched and iteration:
                value, gradient = evaluate(current, batch := draw())
            noise = _tangent(np.asarray(rng.standard_normal(start.shape), start.dtype), current)
            move = step * gradient + math.sqrt(2 * step * temperature) * noise
            length = math.sqrt(_dot(move, move))
            arc = length if self.step else min(length, _LONGEST_ARC)
            candidate = current * math.cos(arc) + move * (math.sin(arc) / length if length else 0)
            new_value, new_gradient = evaluate(candidate, batch, not batched)  # the next batch has its own gradient
            accepted = new_value - value >= temperature * math.log(1 - rng.random())
            if accepted:
                current, value, gradient = candidate, new_value, new_gradient
            if not self.step:
                growth = (1 if batched else _GROWTH) if accepted else _SHRINKAGE
                step *= (arc / length if length else 1) * growth
            temperature *= self.cooling
            history.append(value)
        return current, history


def _dot(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second))


def _tangent(vector: Floats, point: Floats) -> Floats:
    """The part of `vector` that is tangent to the unit sphere at `point`."""
    return vector - _dot(vector, point) * point
