"""The part of a picture that each tile stands for, and its area on the specimen or on the ground."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixkin.arrays import Floats
from pixkin.images.scene import Georeference, Scene
from pixkin.images.tiling import Tiling
from pixkin.results import Box
from pixkin.text import counted

_METRES = {"metre": 1.0, "foot": 0.3048, "US survey foot": 1200 / 3937, "kilometre": 1000.0}
WGS_84 = 4326
_NO_SYSTEM = (
    "The file's projection has no known EPSG code, so GeoJSON cannot name it. "
    "In QGIS, set the layer's coordinate system to that of the picture."
)
# A cell's area on the globe is summed over flat facets: this many across it at most, and about so many in all.
_MOST_CUTS, _FACETS = 64, 250_000


@dataclass(frozen=True, eq=False)
class Cells:
    """Each pixel counts for the tile whose centre is nearest, so that tiles that overlap are not counted twice.

    `xs` and `ys` are the borders of those cells in pixels, and `areas` is (rows, columns), in `unit`.
    """

    xs: Floats
    ys: Floats
    areas: Floats
    unit: str

    @classmethod
    def of(cls, scene: Scene, tiling: Tiling, *, on_edges: bool = False) -> tuple["Cells", list[str]]:
        """The cells, and notes on how they were measured.

        With `on_edges`, and a step that divides the side, they move by up to half a step to where tiles' edges are. A
        tile then covers a cell wholly or not at all.
        """
        xs, ys = (_borders(tiling, length, axis, on_edges) for axis, length in enumerate(scene.size))
        pixels, place = np.outer(np.diff(ys), np.diff(xs)), scene.georeference
        if place and (system := coordinate_system(place)):
            return cls(xs, ys, _on_globe(xs, ys, place, system) / 1e6, "km²"), []
        notes = [_NO_SYSTEM] if place else []
        if place and place.units in _METRES:
            a, b, _, d, e, _ = place.transform
            notes.append("Areas are measured on that map, and share its distortion.")
            return cls(xs, ys, pixels * abs(a * e - b * d) * _METRES[place.units] ** 2 / 1e6, "km²"), notes
        if scene.left_out:
            notes.append(f"Left out {counted(scene.left_out, 'image')} of this file, taken for a preview or a label.")
        stated = [microns for _, microns in scene.parts if microns]
        if stated and len(stated) == len(scene.parts):
            covered, weighted = (_covered(xs, ys, scene, each) for each in (np.ones(len(stated)), np.square(stated)))
            return cls(xs, ys, pixels * weighted / covered.clip(min=1) / 1e6, "mm²"), notes
        if scene.microns and not place:
            return cls(xs, ys, pixels * scene.microns**2 / 1e6, "mm²"), notes
        if stated:
            notes.append(
                f"The pixels' size is known for only {len(stated):,} of this file's {len(scene.parts):,} images, "
                "so areas and shares are of pixels."
            )
        return cls(xs, ys, pixels, "pixels"), notes

    def padding(self, scene: Scene) -> Floats:
        """The share of each cell that lies between the images of a sheet."""
        if not scene.parts:
            return np.zeros_like(self.areas)
        covered = _covered(self.xs, self.ys, scene, np.ones(len(scene.parts)))
        return 1 - covered / np.outer(np.diff(self.ys), np.diff(self.xs))

    def regions(self, numbers: range) -> list[Box]:
        """The regions of some cells, which are counted row by row."""
        rows, columns = np.divmod(numbers, len(self.xs) - 1)
        x, y = self.xs[columns], self.ys[rows]
        found = np.column_stack([x, y, self.xs[columns + 1] - x, self.ys[rows + 1] - y])
        return list(map(tuple, found.astype(int).tolist()))

    def of_images(self, places: Mapping[str, Box]) -> dict[str, tuple[slice, slice]]:
        """The rows and columns of each image of a sheet. It is empty if some cell lies across two."""
        if not all(x in self.xs and y in self.ys for x, y, _, _ in places.values()):
            return {}
        return {
            name: (slice(*np.searchsorted(self.ys, [y, y + height])), slice(*np.searchsorted(self.xs, [x, x + width])))
            for name, (x, y, width, height) in places.items()
        }


def coordinate_system(place: Georeference) -> Any:
    """The `pyproj.CRS` of a map, or None if it is not known. Degrees with no code are taken as WGS 84's."""
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    if not (code := place.epsg or (WGS_84 if place.units == "degree" else None)):
        return None
    try:
        system = CRS.from_epsg(code)
    except CRSError:
        return None
    return system if system.is_projected or system.is_geographic else None


def on_map(place: Georeference, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The map coordinates of some points that are given in pixels."""
    a, b, c, d, e, f = place.transform
    return a * x + b * y + c, d * x + e * y + f


def _covered(xs: Floats, ys: Floats, scene: Scene, weights: Floats) -> Floats:
    """For each cell, the sum over a sheet's images of the pixels that it has of the image, times the image's weight."""
    left, top, width, height = np.array([region for region, _ in scene.parts], float).T[..., None]
    across, down = np.diff(xs.clip(left, left + width)), np.diff(ys.clip(top, top + height))
    return (down.T * weights) @ across


def _borders(tiling: Tiling, length: int, axis: int, on_edges: bool) -> Floats:
    parts = (start + _ends(tiling, end - start, on_edges) for start, end in tiling.parts(length, axis))
    return np.concatenate([[0], *parts]).astype(float)


def _ends(tiling: Tiling, length: int, on_edges: bool) -> Floats:
    starts, side, step = np.array(tiling.starts(length)), tiling.side, tiling.step or tiling.side
    inner = (starts[:-1] + starts[1:] + tiling.span) // 2
    if on_edges and side % step == 0:
        inner = starts[1:] + round((side // step - 1) // 2 * step * tiling.scale)
    return np.append(inner, length)


def _on_globe(xs: Floats, ys: Floats, place: Georeference, system: Any) -> Floats:
    """Square metres on the ellipsoid, whatever the projection distorts. What lies off the globe has none."""
    from pyproj import Transformer

    rows, columns = len(ys) - 1, len(xs) - 1
    cuts = min(max(1, math.isqrt(_FACETS // (rows * columns))), _MOST_CUTS)
    x, y = (np.interp(np.arange((len(each) - 1) * cuts + 1) / cuts, np.arange(len(each)), each) for each in (xs, ys))
    geodetic, ellipsoid = system.geodetic_crs, system.ellipsoid
    angles = Transformer.from_crs(system, geodetic, always_xy=True).transform(*on_map(place, *np.meshgrid(x, y)))
    longitude, latitude = np.array(angles) * geodetic.axis_info[0].unit_conversion_factor
    flat = (ellipsoid.semi_minor_metre / ellipsoid.semi_major_metre) ** 2
    with np.errstate(invalid="ignore"):
        sine = np.sin(latitude.clip(-np.pi / 2, np.pi / 2))
        radius = ellipsoid.semi_major_metre / np.sqrt(1 - (1 - flat) * sine**2)
        from_axis = radius * np.sqrt(1 - sine**2)
        points = np.dstack([from_axis * np.cos(longitude), from_axis * np.sin(longitude), radius * flat * sine])
        # A facet's area is half the cross product of its diagonals.
        doubled = np.linalg.norm(np.cross(points[1:, 1:] - points[:-1, :-1], points[1:, :-1] - points[:-1, 1:]), axis=2)
    areas: Floats = np.nan_to_num(doubled / 2, posinf=0).reshape(rows, cuts, columns, cuts).sum(axis=(1, 3))
    return areas
