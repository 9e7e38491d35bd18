"""The route that lays two pictures over each other."""

import base64
import io
from dataclasses import dataclass, fields

import numpy as np
from fastapi import APIRouter
from PIL import Image

from pixkin.results import Comparison, Difference, DifferenceMeasures
from pixkin.web.repeats import SLOW_REPLY, RepeatableRoute, Slow
from pixkin.web.requests import Id, Pictures

router = APIRouter(route_class=RepeatableRoute)

# Entries 0 to 254 of the palette are levels of difference, and the last is for what only the first picture shows.
_OUTSIDE = 255
_COLOURS = [255, 40, 200] * _OUTSIDE + [60, 130, 255]
# Even one level shows, and 64 are opaque.
_OPACITIES = bytes([0, *(min(255, 28 + round(3.6 * level)) for level in range(1, _OUTSIDE)), 130])


@dataclass(frozen=True)
class Overlay(DifferenceMeasures):
    """As `Difference` in Python. `png`, in base64, is to be stretched over the first picture."""

    png: str

    @classmethod
    def of(cls, found: Difference) -> "Overlay":
        """The same difference."""
        image = Image.fromarray(np.ma.filled(np.ma.minimum(found.levels, _OUTSIDE - 1), _OUTSIDE).astype(np.uint8))
        image.putpalette(_COLOURS)
        image.save(buffer := io.BytesIO(), "PNG", transparency=_OPACITIES, compress_level=1)
        measures = {each.name: getattr(found, each.name) for each in fields(DifferenceMeasures)}
        return cls(**measures, png=base64.b64encode(buffer.getvalue()).decode())


@dataclass(frozen=True)
class Compared:
    """Only `identical` says that nothing differs. `difference` is null if the pictures cannot be aligned."""

    identical: bool
    unseen: list[str]
    difference: Overlay | None

    @classmethod
    def of(cls, found: Comparison) -> "Compared":
        """The same comparison."""
        return cls(found.identical, found.unseen, Overlay.of(found.difference) if found.difference else None)


@router.get("/comparison", responses=SLOW_REPLY)
def comparison(pictures: Pictures, slow: Slow, first: Id, second: Id) -> Compared:
    """Where two pictures differ, once the second is laid on the first.

    Example: /api/comparison?first=1&second=2
    """
    return slow(lambda _: Compared.of(pictures.compare(first, second)))
