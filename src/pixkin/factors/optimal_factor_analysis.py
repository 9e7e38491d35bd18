"""`OptimalFactorAnalysis`, as a scikit-learn estimator."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from pixkin.arrays import Array, Floats, Ints
from pixkin.checks import choice, flag, real_number, refusal, whole_number
from pixkin.errors import InputError
from pixkin.factors.annealing import Annealing, suited_to_start
from pixkin.factors.hyperparameters import STARTS
from pixkin.factors.metrics import METRICS, by_class, class_distances, embed
from pixkin.factors.objectives import OBJECTIVES, Objective
from pixkin.factors.starts import as_matrix, discriminant_start, principal_start, scatter_of
from pixkin.factors.validation import as_input_errors, require_fitted, restored_on_error

_TYPES = (np.float64, np.float32)
_SPARE_FACTORS = 16  # by default, factors beyond one for each class
_MOST_FACTORS = 4096  # unless there are more features; the start needs memory for the square of their number
_LARGEST_SETTING = 1e12  # of a real parameter, which keeps the search finite in single precision


class OptimalFactorAnalysis(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """The linear map under which the nearest-neighbour rule tells classes apart best.

    The map is found by an annealed stochastic search on the sphere of matrices. This is the method of Zhu, Mio
    and Liu, "Optimal Dimension Reduction for Image Retrieval with Correlation Metrics". The defaults depart from
    the paper, whose own method is ``objective="printed", init="pca", center=False``.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of factors. None means 16 more than the number of classes, as far as the features allow.
    metric : {"correlation", "euclidean"}, default="correlation"
        How mapped samples are compared.
    objective : {"neighbours", "bounded", "printed"}, default="neighbours"
        What the search maximises. "printed" is the paper's equation 5: the mean ratio of a sample's distance from
        other classes to that from its own. It generalises badly. "bounded" takes a sigmoid of that ratio.
        "neighbours" is the mean log probability that a softly chosen neighbour has the right class.
    n_neighbors : int, default=1
        How many nearest neighbours the ratio and `predict` average over.
    init : {"lda", "pca"} or array-like of shape (n_components, n_features), default="lda"
        The start: shrunk discriminant analysis, principal components, or a given matrix.
    shrinkage : float or None, default=None
        For "lda", the share of the mean variance that is added to the covariance. None or 0 chooses it by
        leave-one-out error.
    max_iter : int, default=30
        The steps of the search, the paper's N. All of them are taken.
    step_size : float or None, default=None
        The paper's delta. None or 0 sets it from the first gradient, and then lets it adapt.
    temperature : float or None, default=None
        The first temperature, the paper's T0. None sets it from the first gradient. At 0 the search has no noise.
    cooling : float, default=0.9
        What the temperature is multiplied by after each step, the paper's gamma. Above 0 and at most 1.
    anchor : float or None, default=None
        How strongly the search is held to its start. The pull is divided by the number of samples. None means
        2000 for "neighbours" from "lda", and otherwise 0.
    center : bool, default=True
        Whether the map may shift the origin. The paper's is purely linear.
    batch_size : int, default=1024
        The most samples that one step looks at. Its time and memory grow with the square of this.
    random_state : int, RandomState or None, default=0
        Seeds the noise and the batches.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The map, with a Frobenius norm of 1.
    mean_ : ndarray of shape (n_features,)
        What is subtracted before the map.
    intercept_ : ndarray of shape (n_components,)
        What is added after it.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    objective_history_ : ndarray of shape (max_iter + 1,)
        The objective, with the anchor's pull, at the start and after each step.
    n_iter_ : int
        The steps that were taken.
    n_features_in_ : int
        The number of features seen by `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from pixkin import OptimalFactorAnalysis
    >>> X, y = load_digits(return_X_y=True)
    >>> model = OptimalFactorAnalysis(n_components=12).fit(X[::2], y[::2])
    >>> model.transform(X[1::2]).shape
    (898, 12)
    >>> model.score(X[1::2], y[1::2]) > 0.95
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        metric: str = "correlation",
        *,
        objective: str = "neighbours",
        n_neighbors: int = 1,
        init: str | ArrayLike = "lda",
        shrinkage: float | None = None,
        max_iter: int = 30,
        step_size: float | None = None,
        temperature: float | None = None,
        cooling: float = 0.9,
        anchor: float | None = None,
        center: bool = True,
        batch_size: int = 1024,
        random_state: int | np.random.RandomState | None = 0,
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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the map, and keep the mapped samples for `predict`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples. Single precision is kept.
        y : array-like of shape (n_samples,)
            Their classes.

        Returns
        -------
        self : OptimalFactorAnalysis

        Raises
        ------
        InputError
            If a parameter, `X` or `y` cannot be used. The estimator is then left as it was.
        """
        with restored_on_error(self):
            self._fit(X, y)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Map samples onto the factors.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        mapped : ndarray of shape (n_samples, n_components)
            Points to be compared by `metric`.

        Raises
        ------
        InputError
            If the estimator is not fitted, or `X` is not a table of finite numbers with its features.
        """
        require_fitted(self)
        with as_input_errors():
            samples = validate_data(self, X, dtype=_TYPES, reset=False)
        mapped: Floats = (samples - self.mean_) @ self.components_.T + self.intercept_
        return mapped

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """`fit` to `X` and `y`, then `transform` `X`. The arguments, result and errors are theirs."""
        return self.fit(X, y).transform(X)

    def predict(self, X: ArrayLike) -> Array:
        """Give each sample the class whose `n_neighbors` nearest training samples are nearest on average.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        classes : ndarray of shape (n_samples,)
            Entries of `classes_`.

        Raises
        ------
        InputError
            As for `transform`.
        """
        points = embed(np.asarray(self.transform(X)), self._fitted_metric)
        neighbours = whole_number("n_neighbors", self.n_neighbors, 1)
        found: Array = self.classes_[class_distances(points, self._prototypes, self._starts, neighbours).argmin(axis=1)]
        return found

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Measure the accuracy of `predict`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The true classes.
        sample_weight : array-like of shape (n_samples,), optional
            How much each sample counts.

        Returns
        -------
        accuracy : float
            The share of the samples that are given their true class.

        Raises
        ------
        InputError
            As for `transform`, or if `y` or `sample_weight` does not match `X`.
        """
        predicted = self.predict(X)
        with as_input_errors():
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _fit(self, X: ArrayLike, y: ArrayLike) -> None:
        objective, annealing = self._search_settings()
        center, random_state = flag("center", self.center), self._random_state()
        with as_input_errors():
            samples, targets = validate_data(self, X, y, dtype=_TYPES)
            check_classification_targets(targets)
            self.classes_, classes = np.unique(targets, return_inverse=True)

        # A constant is appended to every sample, so that the last column of the matrix acts as an intercept.
        rows = np.empty((len(samples), samples.shape[1] + 1), samples.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            mean = samples.mean(axis=0, dtype=np.float64).astype(samples.dtype)
            centred = np.subtract(samples, mean, out=rows[:, :-1])
            covariance = scatter_of(centred) / len(centred)
        if not np.isfinite(covariance).all():
            raise InputError(f"The values of X are too large to square as {samples.dtype}. Scale them down.")
        start = self._start(centred, classes, covariance)
        rows[:, -1] = np.sqrt(np.trace(covariance)) if center else 0
        if not center:
            rows[:, :-1], mean[:], start[:, -1] = samples, 0, 0

        rng = np.random.default_rng(random_state.randint(2**31))
        matrix, history = annealing.search(objective, start, rows, classes, rng)
        matrix /= np.linalg.norm(matrix[:, :-1]) or 1
        self.mean_, self.components_, self.intercept_ = mean, matrix[:, :-1], matrix[:, -1] * rows[0, -1]
        self.objective_history_ = np.array(history)
        self.n_iter_ = annealing.iterations
        self._n_features_out = len(start)
        self._fitted_metric = objective.metric
        order, self._starts = by_class(classes)
        self._prototypes = embed(rows @ matrix.T, objective.metric)[order]

    def _search_settings(self) -> tuple[Objective, Annealing]:
        """The objective and the search that the parameters describe, after checking them."""
        asked = Objective(
            choice("objective", self.objective, OBJECTIVES),
            choice("metric", self.metric, METRICS),
            whole_number("n_neighbors", self.n_neighbors, 1),
        )
        objective, usual_anchor = suited_to_start(asked, self.init)
        anchor, cooling = _optional_number("anchor", self.anchor), real_number("cooling", self.cooling, 0, 1)
        if not cooling:
            raise refusal("cooling", "above 0", self.cooling)
        return objective, Annealing(
            iterations=whole_number("max_iter", self.max_iter, 0),
            step=_optional_number("step_size", self.step_size),
            temperature=_optional_number("temperature", self.temperature),
            cooling=cooling,
            anchor=usual_anchor if anchor is None else anchor,
            batch_size=whole_number("batch_size", self.batch_size, 3),  # a sample, one of its class, and one of another
        )

    def _random_state(self) -> np.random.RandomState:
        if isinstance(self.random_state, Integral):
            return np.random.RandomState(whole_number("random_state", self.random_state, 0, 2**32 - 1))
        with as_input_errors("random_state: "):
            state: np.random.RandomState = check_random_state(self.random_state)
        return state

    def _start(self, centred: Floats, classes: Ints, covariance: Floats) -> Floats:
        """The (n_components, n_features + 1) matrix that the search starts from."""
        features, shrinkage = centred.shape[1], _optional_number("shrinkage", self.shrinkage)
        useful = features + 2 * (self.metric == "correlation")  # `as_matrix` spends two factors on correlation
        count = self.n_components
        if count is not None:
            count = whole_number("n_components", count, 1, max(useful, _MOST_FACTORS))
        if not isinstance(self.init, str):
            with as_input_errors("init: "):
                given: Floats = check_array(self.init, dtype=_TYPES)
            wanted = (count or len(given), features)
            if given.shape != wanted:
                raise InputError(f"init must have the shape {wanted}, not {given.shape}.")
            if not given.any():
                raise InputError("init must have a value that is not zero.")
            return np.pad(given, ((0, 0), (0, 1)))
        count = count or min(len(self.classes_) + _SPARE_FACTORS, useful)
        if choice("init", self.init, STARTS) == "pca":
            return as_matrix(principal_start(covariance, count), covariance, self.metric)
        return as_matrix(discriminant_start(centred, classes, covariance, count, shrinkage), covariance, self.metric)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _optional_number(name: str, value: object) -> float | None:
    return None if value is None else real_number(name, value, 0, _LARGEST_SETTING)
