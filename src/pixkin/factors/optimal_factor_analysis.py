"""`OptimalFactorAnalysis`, as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pixkin.arrays import Floats, Ints
from pixkin.errors import InputError, check_choice
from pixkin.factors.annealing import Annealing, suited_to_start
from pixkin.factors.metrics import METRICS, by_class, class_distances, embed
from pixkin.factors.objectives import OBJECTIVES, Objective
from pixkin.factors.starts import as_matrix, discriminant_start, principal_start, scatter_of

_TYPES = (np.float64, np.float32)


class OptimalFactorAnalysis(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """The linear map under which the nearest-neighbour rule tells classes apart best (Zhu, Mio and Liu).

    Args:
        n_components: the number of factors; None means 16 more than the number of classes.
        metric: "correlation" or "euclidean".
        objective: "neighbours", "bounded" or "printed" (the paper's equation 5, which generalises badly).
        n_neighbors: how many neighbours of each class the ratio and `predict` average over.
        init: "lda", "pca", or a (n_components, features) matrix.
        shrinkage: for "lda", the share of the mean variance added to the covariance; None chooses it.
        max_iter, step_size, temperature, cooling: the paper's N, delta, T0 and gamma. None sets itself.
        anchor: how strongly the search is held to its start; None holds only "neighbours" from "lda".
        center: whether the map may shift the origin. The paper's is purely linear.
        batch_size: the most samples that one step looks at, which bounds time and memory.

    Attributes:
        components_: (n_components, features), of unit norm.
        mean_, intercept_: what is subtracted before the map, and added after it.
        objective_history_: (max_iter + 1,) the objective at the start and after each step.
    """

    def __init__(
        self,
        n_components: int | None = None,
        metric: str = "correlation",
        *,
        objective: str = "neighbours",
        n_neighbors: int = 1,
        init: Any = "lda",
        shrinkage: float | None = None,
        max_iter: int = 30,
        step_size: float | None = None,
        temperature: float | None = None,
        cooling: float = 0.9,
        anchor: float | None = None,
        center: bool = True,
        batch_size: int = 1024,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.objective = objective
        self.n_neighbors = n_neighbors
        self.init = init
        self.shrinkage = shrinkage
        self.max_iter = max_iter
        self.step_size = step_size
        self.temperature = temperature
        self.cooling = cooling
        self.anchor = anchor
        self.center = center
        self.batch_size = batch_size
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self._check_parameters()
        samples, targets = validate_data(self, X, y, dtype=_TYPES)
        check_classification_targets(targets)
        self.classes_, classes = np.unique(targets, return_inverse=True)
        mean = samples.mean(axis=0, dtype=np.float64).astype(samples.dtype)
        rows = np.empty((len(samples), samples.shape[1] + 1), samples.dtype)  # the last feature is a constant
        centred = np.subtract(samples, mean, out=rows[:, :-1])
        covariance = scatter_of(centred) / len(centred)
        start = self._start(centred, classes, covariance)
        rows[:, -1] = np.sqrt(np.trace(covariance)) if self.center else 0
        if not self.center:
            rows[:, :-1], mean[:], start[:, -1] = samples, 0, 0
        objective, anchor = suited_to_start(Objective(self.objective, self.metric, self.n_neighbors), self.init)
        anchor = anchor if self.anchor is None else self.anchor
        search = Annealing(self.max_iter, self.step_size, self.temperature, self.cooling, anchor, self.batch_size)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        matrix, history = search.search(objective, start, rows, classes, rng)
        matrix /= np.linalg.norm(matrix[:, :-1]) or 1
        self.mean_, self.components_, self.intercept_ = mean, matrix[:, :-1], matrix[:, -1] * rows[0, -1]
        self.objective_history_ = np.array(history)
        self.n_iter_ = self.max_iter
        self._n_features_out = len(start)
        order, self._starts = by_class(classes)
        self._prototypes = embed(rows @ matrix.T, self.metric)[order]
        return self

    def transform(self, X: Any) -> Floats:
        """(samples, n_components), to be compared by `metric`."""
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=_TYPES, reset=False)
        mapped: Floats = (samples - self.mean_) @ self.components_.T + self.intercept_
        return mapped

    def predict(self, X: Any) -> np.ndarray[Any, Any]:
        """The class of the nearest training samples."""
        points = embed(np.asarray(self.transform(X)), self.metric)
        nearest = class_distances(points, self._prototypes, self._starts, self.n_neighbors).argmin(axis=1)
        found: np.ndarray[Any, Any] = self.classes_[nearest]
        return found

    def _check_parameters(self) -> None:
        check_choice("metric", self.metric, METRICS)
        check_choice("objective", self.objective, OBJECTIVES)
        counts = {"n_components": 1, "n_neighbors": 1, "max_iter": 0, "batch_size": 3}
        for name, least in counts.items():
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= least) and (name, value) != ("n_components", None):
                raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}.")
        for name in ("shrinkage", "step_size", "temperature", "anchor"):
            if (value := getattr(self, name)) is not None and not value >= 0:
                raise InputError(f"{name} must be None or at least 0, not {value!r}.")
        if not 0 < self.cooling <= 1:
            raise InputError(f"cooling must be above 0 and at most 1, not {self.cooling!r}.")

    def _start(self, centred: Floats, classes: Ints, covariance: Floats) -> Floats:
        features = centred.shape[1]
        if not isinstance(self.init, str):
            given: Floats = check_array(self.init)
            wanted = (self.n_components or len(given), features)
            if given.shape != wanted or not given.any():
                raise InputError(f"init must be a matrix of shape {wanted} that is not zero, but has {given.shape}.")
            return np.pad(given, ((0, 0), (0, 1)))
        check_choice("init", self.init, ("lda", "pca"))
        count = self.n_components or min(len(self.classes_) + 16, features + 2 * (self.metric == "correlation"))
        if self.init == "pca":
            return as_matrix(principal_start(covariance, count), covariance, self.metric)
        axes = discriminant_start(centred, classes, covariance, count, self.shrinkage)
        return as_matrix(axes, covariance, self.metric)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
