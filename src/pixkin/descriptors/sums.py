"""Several descriptors side by side, from one decode."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import Block, Descriptor, as_floats, checked_values, fingerprint, portable_name
from pixkin.errors import InputError
from pixkin.images.picture import Picture


class Sum:
    """Descriptors joined end to end, each with the same share of the variance. A collection stores each separately."""

    dtype = np.float32

    def __init__(self, parts: Sequence[Descriptor]) -> None:
        self.parts = sorted(
            (part for each in parts for part in parts_of(each)), key=lambda part: part.name, reverse=True
        )
        self.name = "+".join(part.name for part in self.parts)
        self.portable_name = "+".join(sorted(map(portable_name, self.parts), reverse=True))
        self.area = max(part.area for part in self.parts)
        if len({part.name for part in self.parts}) < len(self.parts):
            raise InputError(f"{self.name} names a descriptor twice.")

    @property
    def settings(self) -> str:
        """The fingerprints of the parts."""
        return " ".join(map(fingerprint, self.parts))

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """The blocks of all the parts, with the weights of each part scaled to add up to 1."""
        totals = [sum(block.weight for block in part.blocks) for part in self.parts]
        return [
            replace(block, weight=block.weight / total)
            for part, total in zip(self.parts, totals, strict=True)
            for block in part.blocks
        ]

    def describe(self, picture: Picture) -> Floats:
        """The values of all the parts, as float32."""
        return np.concatenate([as_floats(checked_values(part, picture)) for part in self.parts])


def parts_of(descriptor: Descriptor) -> list[Descriptor]:
    """The parts of a sum, or a list of just this descriptor."""
    return descriptor.parts if isinstance(descriptor, Sum) else [descriptor]


def text_part(descriptor: Descriptor) -> Descriptor | None:
    """The part of a sum, or the descriptor itself, that has `describe_text`. None if there is none."""
    return next((part for part in parts_of(descriptor) if callable(getattr(part, "describe_text", None))), None)
