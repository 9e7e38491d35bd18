"""What a descriptor is."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Protocol, runtime_checkable

import numpy as np

from pixkin import checks
from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.errors import ImageError, InputError
from pixkin.images.limits import MAX_PIXELS
from pixkin.images.picture import Picture

USUAL_AREA = 24_576  # pixels: a 384 x 256 photo at half scale
LARGEST_VALUE = 1e30  # bounds the numbers that define a descriptor, well inside float32
DEVICES = ("cpu", "cuda")
_FINGERPRINT_FORMAT = 1
_BINS = attrgetter("bins")


def listed(name: str, values: Any, wanted: str) -> list[Any]:
    """The items of an argument that must hold one or more. Text does not count as a list of its letters."""
    if np.iterable(values) and not isinstance(values, str | bytes) and (items := list(values)):
        return items
    raise checks.refusal(name, wanted, values)


def finite_array(values: Any) -> Floats | None:
    """An argument as a float32 array, or None unless it holds one or more numbers, all real and finite."""
    with suppress(TypeError, ValueError), np.errstate(over="ignore"):
        if (array := np.asarray(values)).dtype.kind in "buif" and array.size:
            floats = array.astype(np.float32)
            return floats if np.isfinite(floats).all() else None
    return None


@dataclass(frozen=True, slots=True)
class Block:
    """A run of consecutive values of a descriptor that measure one thing, such as one histogram.

    Parameters
    ----------
    name : str
        What the block measures, such as "colour".
    bins : sequence of str
        A name for each of its values. Explanations show a value as "name: bin".
    weight : float, default=1.0
        The block's share of the variance in the search space, relative to the other blocks.
    theme : str, optional
        Explanations add up the blocks that share a theme. By default a block stands alone.
    signed : bool, default=False
        Whether the values may be negative.
    named : bool, default=True
        False if the bins mean nothing to a person, as in a network's output. They are then not shown.

    Raises
    ------
    InputError
        If there are no bins, the weight is negative, or an argument has the wrong type.

    Examples
    --------
    >>> Block("mean", ["red", "green", "blue"]).bins
    ('red', 'green', 'blue')
    """

    name: str
    bins: tuple[str, ...]
    weight: float = 1.0
    theme: str | None = None
    signed: bool = False
    named: bool = True

    def __post_init__(self) -> None:
        checks.text("A block's name", self.name)
        bins = tuple(map(str, listed("bins", self.bins, "a list of one or more names")))
        weight = checks.real_number("weight", self.weight, 0, LARGEST_VALUE)
        checks.text("theme", "" if self.theme is None else self.theme)
        signed, named = checks.flag("signed", self.signed), checks.flag("named", self.named)
        for name, value in (("bins", bins), ("weight", weight), ("signed", signed), ("named", named)):
            object.__setattr__(self, name, value)


@runtime_checkable
class Descriptor(Protocol):
    """The protocol of an object that turns a picture into a fixed number of values.

    Any object with these attributes and a `describe` method will do. It need not inherit from this class.

    It may also have a method ``describe_text(texts)``, which takes a sequence of strings and returns unit vectors of
    shape (n_texts, n_values), in the space of its pictures' vectors. Collections can then be searched by words.

    Attributes
    ----------
    name : str
        Names the descriptor in collections and reports.
    settings : str
        Text that changes whenever the values would. Stored vectors are used only while it stays the same.
    area : int
        The fewest pixels that the decoder should keep.
    blocks : sequence of Block
        The names and weights of the values, in their order.
    dtype : type
        How the values are stored: numpy.float32, numpy.float16, or numpy.uint8, in which 255 stands for 1.

    Examples
    --------
    >>> import pixkin
    >>> class MeanColour:
    ...     name, settings, area, dtype = "mean-colour", "1", 1024, np.float32
    ...     blocks = [Block("mean", ["red", "green", "blue"])]
    ...
    ...     def describe(self, picture):
    ...         return picture.pixels.mean(axis=(0, 1))
    >>> pixkin.describe(np.full((8, 8, 3), (255, 128, 0), np.uint8), MeanColour()).tolist()
    [[255.0, 128.0, 0.0]]
    """

    @property
    def name(self) -> str:
        """The name in collections and reports."""

    @property
    def settings(self) -> str:
        """Text that changes whenever the values would."""

    @property
    def area(self) -> int:
        """The fewest pixels that the decoder should keep."""

    @property
    def blocks(self) -> Sequence[Block]:
        """The names and weights of the values, in their order."""

    @property
    def dtype(self) -> type[np.generic]:
        """float32, float16, or uint8 for values from 0 to 1 in steps of 1/255."""

    def describe(self, picture: Picture) -> Array:
        """Describe one picture. This is called from several threads at once.

        Parameters
        ----------
        picture : Picture
            Its `pixels` are upright sRGB, uint8 of shape (rows, columns, 3), and number at least `area` if the
            image is that large.

        Returns
        -------
        ndarray of shape (n_values,)
            One value for each bin of each block. A NaN or an infinity makes this one picture fail.
        """


def check_descriptor(descriptor: object) -> None:
    """Raise InputError unless this is an object that follows the `Descriptor` protocol."""
    if isinstance(descriptor, type) or not isinstance(descriptor, Descriptor) or not callable(descriptor.describe):
        raise checks.refusal("descriptor", "a name, or an instance of a class with the Descriptor protocol", descriptor)
    name = checks.text("A descriptor's name", descriptor.name)
    checks.real_number(f"The area of {name}", descriptor.area, 1, MAX_PIXELS)
    blocks = descriptor.blocks
    if not isinstance(blocks, Sequence) or not blocks or not all(isinstance(each, Block) for each in blocks):
        raise checks.refusal(f"The blocks of {name}", "a list of one or more Block objects", blocks)
    with suppress(TypeError, ValueError, SyntaxError):
        if descriptor.dtype is not None and np.dtype(descriptor.dtype).kind in "fiu":
            return
    raise checks.refusal(f"The dtype of {name}", "numpy.float32, numpy.float16 or numpy.uint8", descriptor.dtype)


def fingerprint(descriptor: Descriptor) -> str:
    """What identifies a descriptor's values. Stored tables are named after it, so its recipe must not change."""
    return fingerprint_from(portable_name(descriptor), descriptor.area, descriptor.settings)


def fingerprint_from(name: str, area: int, settings: str) -> str:
    """The recipe of `fingerprint`."""
    text = f"{_FINGERPRINT_FORMAT} {name} {area} {settings}"
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def portable_name(descriptor: Descriptor) -> str:
    """The name without the path of a network's files, since a model that has moved is the same model."""
    return getattr(descriptor, "portable_name", descriptor.name)


def decoded_area(descriptors: Iterable[Descriptor]) -> int:
    """The pixels to ask the decoder for.

    Never fewer than `USUAL_AREA`, so that a descriptor's values hardly depend on which others share the decode.
    """
    return max(USUAL_AREA, *(descriptor.area for descriptor in descriptors))


def size_of(descriptor: Descriptor) -> int:
    """The number of values that a descriptor gives."""
    return sum(map(len, map(_BINS, descriptor.blocks)))  # not a generator, since this runs for every picture


def block_numbers(blocks: Sequence[Block]) -> Ints:
    """For every value, the number of its block."""
    return np.repeat(np.arange(len(blocks)), [len(block.bins) for block in blocks])


def named_values(descriptor: Descriptor) -> Flags:
    """For every value, whether its name means anything to a person."""
    flags: Flags = np.array([block.named for block in descriptor.blocks])[block_numbers(descriptor.blocks)]
    return flags


def strongest(descriptor: Descriptor, strength: Floats, count: int) -> list[int]:
    """The values of greatest positive strength, no two from one block, since those would say nearly the same."""
    strength = strength * named_values(descriptor)
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > 0)]
    firsts = np.unique(block_numbers(descriptor.blocks)[order], return_index=True)[1]
    chosen: list[int] = order[np.sort(firsts)[:count]].tolist()
    return chosen


def value_names(descriptor: Descriptor) -> list[str]:
    """A name that a person can read for every value."""
    return [f"{block.name}: {name}" for block in descriptor.blocks for name in block.bins]


def checked_values(descriptor: Descriptor, picture: Picture) -> Array:
    """Describe a picture, and refuse values that must not be stored.

    Raises ImageError for a NaN or an infinity, which is a failure of this one picture. Raises InputError for values
    of the wrong shape, type or sign, which show a fault in the descriptor.
    """
    given, size = descriptor.describe(picture.reduced(descriptor.area)), size_of(descriptor)
    try:
        values = np.asarray(given)
    except ValueError:  # lists of unequal lengths
        values = np.asarray(given, object)
    if values.shape != (size,):
        raise InputError(f"The descriptor {descriptor.name} names {size} values but gave the shape {values.shape}.")
    if values.dtype == descriptor.dtype == np.uint8:
        return values
    if values.dtype.kind not in "buif":
        raise InputError(f"The descriptor {descriptor.name} must give numbers, not values of type {values.dtype}.")
    with np.errstate(over="ignore", invalid="ignore"):
        stored = values.astype(descriptor.dtype, copy=False)
    if not (np.isfinite(values).all() and np.isfinite(stored).all()):
        raise ImageError(f"the descriptor {descriptor.name} gave a value that is NaN or infinite")
    if stored.dtype == np.uint8 and not 0 <= values.min() <= values.max() < 256:
        raise InputError(f"The descriptor {descriptor.name} has the dtype uint8 but gave values outside 0 to 255.")
    if stored.min() < 0 and not any(each.signed for each in descriptor.blocks):
        raise InputError(f"The descriptor {descriptor.name} gave negative values. Give their Block signed=True.")
    return stored


def as_floats(values: Array) -> Floats:
    """The float32 values that a descriptor's output stands for."""
    return values / np.float32(255) if values.dtype == np.uint8 else values.astype(np.float32, copy=False)
