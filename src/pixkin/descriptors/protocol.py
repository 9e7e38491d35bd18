"""What a descriptor is."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.errors import InputError
from pixkin.images.picture import Picture

USUAL_AREA = 24_576  # pixels: a 384 x 256 photo at half scale
_FINGERPRINT_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive values that measure one thing.

    `weight` is their share of variance in the search space. Explanations add up the blocks of one `theme`.
    Values that are `signed` may be negative. Bins that are not `named` mean nothing to a person, and are not shown.
    """

    name: str
    bins: tuple[str, ...]
    weight: float = 1.0
    theme: str | None = None
    signed: bool = False
    named: bool = True


@runtime_checkable
class Descriptor(Protocol):
    """Turns a picture into a fixed number of values. Called from several threads at once."""

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> str:
        """Text that changes whenever the values would."""

    @property
    def area(self) -> int:
        """The fewest pixels that the decoder should keep."""

    @property
    def blocks(self) -> Sequence[Block]: ...

    @property
    def dtype(self) -> type[np.generic]:
        """float32, float16, or uint8 for values from 0 to 1 in steps of 1/255."""

    def describe(self, picture: Picture) -> np.ndarray[Any, Any]: ...


def fingerprint(descriptor: Descriptor) -> str:
    """What identifies a descriptor's values. Stored tables are named after it, so its recipe must not change."""
    text = f"{_FINGERPRINT_FORMAT} {descriptor.name} {descriptor.area} {descriptor.settings}"
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def decoded_area(descriptors: Iterable[Descriptor]) -> int:
    """What to ask of the decoder. It is never less than usual, so that a vector hardly depends on its company."""
    return max(USUAL_AREA, *(descriptor.area for descriptor in descriptors))


def size_of(descriptor: Descriptor) -> int:
    return sum(len(block.bins) for block in descriptor.blocks)


def block_numbers(blocks: Sequence[Block]) -> Ints:
    """For every value, the number of its block."""
    return np.repeat(np.arange(len(blocks)), [len(block.bins) for block in blocks])


def named_values(descriptor: Descriptor) -> Flags:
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


def checked_values(descriptor: Descriptor, picture: Picture) -> np.ndarray[Any, Any]:
    """Describe a picture, and refuse what a faulty descriptor of the user's own would otherwise store."""
    values = np.asarray(descriptor.describe(picture.reduced(descriptor.area)), descriptor.dtype)
    if values.dtype != np.uint8:
        if values.shape != (size_of(descriptor),):
            raise InputError(
                f"The descriptor {descriptor.name} names {size_of(descriptor)} values but gave {values.shape}."
            )
        if not np.isfinite(values).all() or (values.min() < 0 and not any(each.signed for each in descriptor.blocks)):
            raise InputError(
                f"The descriptor {descriptor.name} gave values that are not finite, or negative but not signed."
            )
    return values


def as_floats(values: np.ndarray[Any, Any]) -> Floats:
    """The float32 values that a descriptor's output stands for."""
    return values / np.float32(255) if values.dtype == np.uint8 else values.astype(np.float32, copy=False)
