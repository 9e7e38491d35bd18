"""What can be laid over a large picture: its classes with their areas, or its likeness to an example."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from fastapi import APIRouter

from pixkin.progress import Progress
from pixkin.results import Package
from pixkin.segmentation.maps import HeatMap, Segmentation, TileMap
from pixkin.text import printable
from pixkin.web.downloads import Download
from pixkin.web.repeats import SLOW_REPLY, RepeatableRoute, Slow
from pixkin.web.requests import Id, Pictures, Served

router = APIRouter(route_class=RepeatableRoute, responses=SLOW_REPLY)


@dataclass(frozen=True)
class Cut:
    """Tiles as columns, without the blank and the unreadable ones. They need not be those that were indexed.

    `notes` say what to know before relying on the scale or the areas.
    """

    regions: list[tuple[int, ...]]
    unreadable: list[tuple[int, ...]]
    notes: list[str]


def _cut(found: TileMap[Any]) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]], list[str]]:
    unreadable: list[tuple[int, ...]] = [each.region for each in found.skipped if each.region]
    return [each.region for each in found], unreadable, list(map(printable, found.notes))


@dataclass(frozen=True)
class Segments(Cut):
    """`classes` index `names` and `areas`, and are -1 for a tile that is like no class. All areas are in `unit`."""

    classes: list[int]
    confidences: list[float]
    names: list[str]
    areas: list[float]
    unknown_area: float
    blank_area: float
    unreadable_area: float
    unit: str

    @classmethod
    def of(cls, found: Segmentation) -> Self:
        """The same segmentation."""
        numbers = {name: number for number, name in enumerate(found.areas)}
        classes = [numbers[each.label] if each.known else -1 for each in found]
        confidences, areas = [each.confidence for each in found], list(found.areas.values())
        unsorted = found.unknown_area, found.blank_area, found.unreadable_area
        return cls(*_cut(found), classes, confidences, list(numbers), areas, *unsorted, found.unit)


@dataclass(frozen=True)
class Likeness(Cut):
    """Each tile's similarity to the example, as a search by look gives it."""

    similarities: list[float]


@router.get("/images/{id}/segments")
def segments(pictures: Pictures, slow: Slow, id: Id, neighbours: bool = True) -> Segments:
    """A whole picture sorted into the classes tile by tile, with each class's area, as by `pixkin segment`.

    Example: /api/images/40/segments
    """

    def work(progress: Progress) -> Segments:
        found = pictures.segment(id, neighbours=neighbours, progress=progress)
        assert isinstance(found, Segmentation)
        return Segments.of(found)

    return slow(work)


@router.post("/images/{id}/segments/download")
def segment_file(
    service: Served,
    slow: Slow,
    id: Id,
    name: Literal["areas.csv", "tiles.csv", "shapes.geojson", "overlay.png"] = "areas.csv",
) -> Download:
    """Get one of the files of `pixkin segment` ready for `/api/downloads/{id}`. It changes nothing.

    Example: /api/images/40/segments/download?name=shapes.geojson
    """

    def work(progress: Progress) -> Package:
        from pixkin.drawing.segment_files import save_segmentation

        found = service.collection.segment(id, progress=progress)
        with tempfile.TemporaryDirectory(prefix="pixkin-") as folder:
            save_segmentation(found, folder)
            data = Path(folder, name).read_bytes()
        return Package(name, len(found), [], lambda: iter([data]))

    package = slow(work)
    return Download(service.packages.add(package), package.name, package.count, 0)


@router.get("/images/{id}/likeness")
def likeness(pictures: Pictures, slow: Slow, id: Id, like: Id) -> Likeness:
    """How much each tile of a whole picture is `like` a tile or a picture.

    Example: /api/images/40/likeness?like=41
    """
    found = slow(lambda progress: pictures.segment(id, like=[like], progress=progress))
    assert isinstance(found, HeatMap)
    return Likeness(*_cut(found), [each.similarity for each in found])
