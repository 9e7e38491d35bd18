"""The choices that `learn` offers."""

from dataclasses import dataclass

from pixkin.checks import choice, flag, whole_number
from pixkin.factors.metrics import METRICS
from pixkin.factors.objectives import OBJECTIVES

STARTS = ("lda", "pca")
MOST_FACTORS = 256
_FEWEST_FACTORS = 3  # the correlation of two shorter vectors is always 1 or -1


@dataclass(frozen=True)
class Settings:
    """How a classifier is learned. Values are checked, and kept as plain Python ones.

    Parameters
    ----------
    factors : int or None, default=None
        The dimensions of the learned space, from 3 to 256. None grows with the number of classes.
    metric : {"correlation", "euclidean"}, default="correlation"
        How points of that space are compared.
    objective : {"neighbours", "bounded", "printed"}, default="neighbours"
        What optimal factor analysis maximises.
    start : {"lda", "pca"}, default="lda"
        Whether it starts from discriminant analysis or from principal components.
    iterations : int, default=10
        The steps of its search.
    unlabelled : bool, default=True
        Whether unlabelled images help.
    seed : int, default=0
        Seeds the search. It cannot be negative.

    Raises
    ------
    InputError
        If a value has the wrong type or is out of range.
    """

    factors: int | None = None
    metric: str = "correlation"
    objective: str = "neighbours"
    start: str = "lda"
    iterations: int = 10
    unlabelled: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        checked = {
            "metric": choice("metric", self.metric, METRICS),
            "objective": choice("objective", self.objective, OBJECTIVES),
            "start": choice("start", self.start, STARTS),
            "iterations": whole_number("iterations", self.iterations, 0),
            "unlabelled": flag("unlabelled", self.unlabelled),
            "seed": whole_number("seed", self.seed, 0),
        }
        if self.factors is not None:
            checked["factors"] = whole_number("factors", self.factors, _FEWEST_FACTORS, MOST_FACTORS)
        for name, value in checked.items():
            object.__setattr__(self, name, value)  # the class is frozen
