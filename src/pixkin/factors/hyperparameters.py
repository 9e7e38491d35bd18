"""The choices that `learn` offers."""

from dataclasses import dataclass

from pixkin.errors import InputError, check_choice
from pixkin.factors.metrics import METRICS
from pixkin.factors.objectives import OBJECTIVES

MOST_FACTORS = 256


@dataclass(frozen=True)
class Settings:
    """`factors` of None grows with the number of classes. `unlabelled` lets unlabelled images help."""

    factors: int | None = None
    metric: str = "correlation"
    objective: str = "neighbours"
    start: str = "lda"
    iterations: int = 10
    unlabelled: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS)
        check_choice("objective", self.objective, OBJECTIVES)
        check_choice("start", self.start, ("lda", "pca"))
        if self.factors is not None and not 3 <= self.factors <= MOST_FACTORS:
            raise InputError(f"factors must be from 3 to {MOST_FACTORS}, not {self.factors}.")
        if self.iterations < 0 or self.seed < 0:
            raise InputError("iterations and seed cannot be negative.")
