"""scikit-learn's checks of input, raising errors that are both its kind and pixkin's."""

from collections.abc import Iterator
from contextlib import contextmanager

from sklearn import exceptions
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pixkin.errors import InputError


class InputTypeError(InputError, TypeError):
    """Input for which scikit-learn's conventions call for a TypeError, such as a sparse matrix."""


class NotFittedError(InputError, exceptions.NotFittedError):
    """An estimator that was used before `fit`."""


@contextmanager
def as_input_errors(prefix: str = "") -> Iterator[None]:
    """Raise what scikit-learn's checks refuse as an InputError, with their message after `prefix`."""
    try:
        yield
    except TypeError as error:
        raise InputTypeError(f"{prefix}{error}") from error
    except (ValueError, OverflowError) as error:
        raise InputError(f"{prefix}{error}") from error


def require_fitted(estimator: BaseEstimator) -> None:
    """Raise NotFittedError unless `fit` has succeeded."""
    try:
        check_is_fitted(estimator)
    except exceptions.NotFittedError as error:
        raise NotFittedError(str(error)) from None


@contextmanager
def restored_on_error(estimator: BaseEstimator) -> Iterator[None]:
    """Put back the estimator's attributes if its fit fails. scikit-learn's checks set some before they refuse."""
    before = vars(estimator).copy()
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
