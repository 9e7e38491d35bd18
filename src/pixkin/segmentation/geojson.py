"""GeoJSON for QuPath, in pixels from the top left corner, or for a GIS, in the coordinates of the picture's own map.

QuPath reads a feature's `objectType`, `classification` and `measurements`. A GIS shows the plain properties as columns,
and GDAL, which reads for QGIS, takes the coordinate system from the `crs` member of the format's 2008 edition. RFC 7946
would ask for WGS 84 instead, in which the tiles' edges are no longer straight.
"""

import json
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from pixkin.arrays import Flags
from pixkin.segmentation import outlines
from pixkin.segmentation.ground import WGS_84, coordinate_system, on_map
from pixkin.segmentation.maps import UNKNOWN, UNREADABLE, HeatMap, Segmentation, Survey
from pixkin.text import printable

Colour = tuple[int, int, int]
_GREY, _BLACK = (128, 128, 128), (0, 0, 0)


def write(found: Segmentation | HeatMap, colours: Sequence[Colour], file: IO[str]) -> None:
    """One feature for each class that occurs, in the class's colour; or for a heat map, one for each tile."""
    head: dict[str, Any] = {"type": "FeatureCollection"}
    if code := epsg_of(found.survey):
        name = (
            "OGC:1.3:CRS84" if code == WGS_84 else f"EPSG::{code}"
        )  # both mean WGS 84, the first with longitude first
        head["crs"] = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:{name}"}}
    file.write(json.dumps(head)[:-1] + ', "features": [')
    encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode
    for number, feature in enumerate(_classes(found, colours) if isinstance(found, Segmentation) else _tiles(found)):
        file.write(",\n" if number else "\n")
        file.write(encode(feature))
    file.write("\n]}\n")


def epsg_of(survey: Survey) -> int | None:
    """The code of the picture's map, if it has one."""
    system = survey.georeference and coordinate_system(survey.georeference)
    return int(system.to_epsg()) if system else None


def _classes(found: Segmentation, colours: Sequence[Colour]) -> Iterator[dict[str, Any]]:
    for number, name in enumerate(found.areas):
        yield from _annotation(found.survey, printable(name), found.classes == number, colours[number])
    yield from _annotation(found.survey, UNKNOWN, found.unknown, _GREY)
    yield from _annotation(found.survey, UNREADABLE, found.survey.unreadable, _BLACK)


def _annotation(survey: Survey, name: str, cells: Flags, colour: Colour) -> Iterator[dict[str, Any]]:
    if cells.any():
        shapes = [[_placed(survey, ring) for ring in rings] for rings in outlines.polygons(cells)]
        properties = {
            "objectType": "annotation",
            "classification": {"name": name, "color": colour},
            "label": name,
            "area": float(survey.cells.areas[cells].sum()),
            "unit": survey.cells.unit,
        }
        yield {"type": "Feature", "geometry": {"type": "MultiPolygon", "coordinates": shapes}, "properties": properties}


def _tiles(found: HeatMap) -> Iterator[dict[str, Any]]:
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    for row, described in enumerate(found.survey.described):
        columns = np.flatnonzero(described)
        rings = _placed(found.survey, square + np.column_stack([columns, np.full_like(columns, row)])[:, None])
        for ring, similarity in zip(rings, found.similarity[row, columns].tolist(), strict=True):
            measured = {"similarity": round(similarity, 4)}
            yield {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring]},
                "properties": {"objectType": "tile", "measurements": measured, **measured},
            }


def _placed(survey: Survey, ring: outlines.Ring) -> Any:
    """The coordinates of a ring, or of a stack of rings. Outer rings run anticlockwise in them, as the format asks."""
    x, y = survey.cells.xs[ring[..., 0]], survey.cells.ys[ring[..., 1]]
    if not (place := survey.georeference):
        return np.stack([x, y], axis=-1).astype(int).tolist()
    a, b, _, d, e, _ = place.transform
    return np.stack(on_map(place, x, y), axis=-1)[..., :: 1 if a * e > b * d else -1, :].tolist()
