"""Searching a grey collection with a picture in colour, and the reverse.

A space is fitted to what its collection shows. Values that are the same throughout it, as the colours of grey pictures
are, say nothing there, yet they would swamp the rest. So a query from outside is first made comparable:

- In a grey collection, a picture in colour is described in grey.
- In a collection in colour, a grey picture is given the collection's mean colours, so that only the rest counts.

A collection that holds many of both kinds has learned the difference, and its queries are left as they are.
"""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import Descriptor, as_floats, block_numbers, checked_values
from pixkin.descriptors.sketch import SIDE
from pixkin.images.picture import Picture, pixels_of
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog

_LOOKED_AT = 64  # sketches that tell a collection's kind; they are read for each query, so they are few
_STRAYS = 0.1  # the share of those that may be of the other kind, such as a logo among scans
_GREY_SKETCH = 1  # the most that a grey picture's blue and red differences are off 128, from rounding
_GREY_PIXEL = 4  # the most that the channels of a grey pixel differ by, from compression
_COPY = 0.9  # a similarity at which a query has probably found its own copy among the strays


@dataclass(frozen=True)
class Palette:
    """A collection that is nearly all `grey`, or else nearly all in colour."""

    descriptor: Descriptor
    space: Space
    grey: bool

    @classmethod
    def of(cls, catalog: Catalog, space: Space) -> "Palette | None":
        """The kind of this collection, or None if it is mixed."""
        items = space.sample[:_LOOKED_AT].tolist()
        if not (items := list(set(items).difference(catalog.undescribed(items)))):
            return None
        differences = catalog.sketches.get(items)[:, SIDE * SIDE :].astype(np.int16) - 128
        share = float(np.mean(np.abs(differences).max(axis=1) <= _GREY_SKETCH))
        return None if _STRAYS < share < 1 - _STRAYS else cls(catalog.descriptor, space, share > _STRAYS)

    def comparable(self, picture: Picture, values: Floats) -> Floats:
        """What to search with, for a picture that has these `values`."""
        if _is_grey(picture) == self.grey:
            return values
        if self.grey:
            pixels = pixels_of(Image.fromarray(picture.pixels).convert("L").convert("RGB"))
            adapted = as_floats(checked_values(self.descriptor, replace(picture, pixels=pixels)))
        else:
            blocks = self.descriptor.blocks
            of_colour = np.array(["colour" in block.name for block in blocks])[block_numbers(blocks)]
            adapted = np.where(of_colour, self.space.fitted.mean, values)
        plain = self._best_similarity(values)
        return values if plain > _COPY and plain > self._best_similarity(adapted) else adapted

    def _best_similarity(self, values: Floats) -> float:
        return float(self.space.nearest(self.space.projection(values), 1)[1][0])


def _is_grey(picture: Picture) -> bool:
    red, green, blue = (picture.pixels[::4, ::4, channel].astype(np.int16) for channel in range(3))
    return bool(max(np.abs(red - green).max(), np.abs(blue - green).max()) <= _GREY_PIXEL)
