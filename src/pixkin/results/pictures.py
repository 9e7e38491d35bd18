"""What listing, searching and sorting return, and the explanation of a match."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pixkin.results.parts import Box, WithSkipped

DIGITS = 4  # of a confidence, and of a tile's similarity


@dataclass(frozen=True, slots=True)
class Prediction:
    """`label` is always the best class. `known` is false if the image resembles none of them.

    `path` is None for an image that was given as bytes or pixels, and `id` for one that is not in the collection.
    """

    path: Path | None
    label: str
    confidence: float
    known: bool
    id: int | None = field(default=None, compare=False)
    region: Box | None = None


class Predictions(WithSkipped[Prediction]):
    """A list of predictions. `skipped` has the files in a given folder that could not be read."""


@dataclass(frozen=True, slots=True)
class Item:
    """A picture of the collection, in one of its files.

    `width` and `height` are those of the whole upright picture, and `size` is the file's, in bytes. `taken` is the
    camera's local time of capture, if the file states it. `label` is the one that the user gave, and only a picture
    without one has a `prediction`. A `missing` file was not there at the last scan.
    """

    id: int = field(compare=False)  # it depends on the order in which files were indexed
    path: Path
    region: Box | None
    width: int
    height: int
    size: int
    taken: datetime | None
    camera: str | None
    frames: int | None
    bands: int | None
    missing: bool
    label: str | None
    prediction: Prediction | None


@dataclass(frozen=True, slots=True)
class Match(Item):
    """An item that a search found. `similarity` is to the nearest example, and 1 for the same picture.

    In a search with text it is the cosine with the text instead, which is small even for a right match.

    In a search by source, `region` is the part of this picture that the example shows.
    """

    similarity: float


class Matches(WithSkipped[Match]):
    """A list of matches. `skipped` has the indexed files that a search by source needed, but could not read."""


@dataclass(frozen=True, slots=True)
class Folder:
    """A folder that holds indexed files. `name` is its path from the indexed folder down. `under` takes the `id`."""

    id: int
    path: Path
    name: str


@dataclass(frozen=True, slots=True)
class Share:
    """How much something adds to the similarity of two images. It is negative if it sets them apart."""

    name: str
    share: float


@dataclass(frozen=True, slots=True)
class Explanation:
    """The shares of `themes` add up to `similarity`, which is that of a `Match`, and so do those of `blocks`.

    The three lists of single values are: what both images have much of, and what only the one or the other has.
    """

    similarity: float
    summary: str
    themes: list[Share]
    blocks: list[Share]
    shared: list[Share]
    only_first: list[Share]
    only_second: list[Share]
