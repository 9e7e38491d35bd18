"""Checking the arguments of public calls, before anything is done with them.

Each check takes the argument's name for the message, returns the value as a plain Python one, and raises
InputError otherwise. NumPy's integers, floats and booleans count as Python's.
"""

import inspect
import numbers
import os
import reprlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from pixkin.errors import InputError
from pixkin.paths import absolute
from pixkin.progress import silent

F = TypeVar("F")

LARGEST_INTEGER = 2**63 - 1  # SQLite's and NumPy's


def refusal(name: str, wanted: str, value: object) -> InputError:
    """The error for an argument that is not what is `wanted`."""
    return InputError(f"{name} must be {wanted}, not {reprlib.repr(value)}.")


def is_whole(value: object) -> bool:
    """Whether this is an integer. True and False are not."""
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """An integer from `least` to `most`."""
    largest, too_large = LARGEST_INTEGER if most is None else most, False
    if isinstance(value, numbers.Integral) and is_whole(value):
        if least <= int(value) <= largest:
            return int(value)
        value, too_large = int(value), int(value) > largest
    span = f"of {least:,} or more" if most is None and not too_large else f"from {least:,} to {largest:,}"
    raise refusal(name, f"a whole number {span}", value)


def real_number(name: str, value: object, least: float, most: float) -> float:
    """A number from `least` to `most`. NaN is none."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and not value < least and value <= most:
        return float(value)
    raise refusal(name, f"a number from {least:g} to {most:g}", value)


def flag(name: str, value: object) -> bool:
    """True or False, or 1 or 0. Text such as "no" is refused, since it would count as true."""
    if (isinstance(value, numbers.Integral) or type(value).__name__ == "bool") and value in (0, 1):
        return bool(value)
    raise refusal(name, "True or False", value)


def text(name: str, value: object) -> str:
    """A string."""
    if isinstance(value, str):
        return str(value)
    raise refusal(name, "text", value)


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    """One of `choices`."""
    if isinstance(value, str) and value in choices:
        return str(value)
    raise refusal(name, f"one of {', '.join(choices)}", value)


def callback(name: str, value: F) -> F:
    """A function that takes the three arguments of a report of progress."""
    if value is silent or (callable(value) and not isinstance(value, type) and _takes_three(value)):
        return value
    raise refusal(name, "a function of stage, done and total", value)


def _takes_three(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(1, 2, 3)
    except TypeError:
        return False
    except ValueError:  # some built-in functions do not tell their signature
        pass
    return True


def path_of(name: str, value: object) -> Path:
    """An absolute path, with `~` expanded. An empty one is refused: it is usually an unset shell variable."""
    spelled = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(spelled, str) and "\0" not in spelled:
        if not spelled:
            raise InputError(f"{name} must be a path, but is empty.")
        try:
            os.fsencode(spelled)
            return absolute(spelled)
        except UnicodeEncodeError:
            pass
    raise refusal(name, "a path", value)
