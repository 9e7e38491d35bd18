"""Where a picture's pixels lie on a map, and how large they are, as far as its file says so."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

_PIXEL_SCALE, _TIE_POINTS, _TRANSFORMATION, _KEYS = 33550, 33922, 34264, 34735  # tags
_MODEL, _RASTER, _GEOGRAPHIC, _ANGULAR_UNITS, _PROJECTED, _LINEAR_UNITS = 1024, 1025, 2048, 2054, 3072, 3076  # GeoKeys
_IS_PROJECTED, _IS_GEOGRAPHIC, _PIXEL_IS_POINT, _USER_DEFINED = 1, 2, 2, 32767
_UNITS = {9001: "metre", 9002: "foot", 9003: "US survey foot", 9036: "kilometre", 9101: "radian", 9102: "degree"}
_METRES = {"metre": 1.0, "foot": 0.3048, "US survey foot": 1200 / 3937, "kilometre": 1000.0}
_WEB_MERCATOR, _WORLD_MERCATOR = 3857, 3395
# Common codes, for which pyproj need not be loaded: UTM on WGS 84, NAD83 and ETRS89, the Mercators,
# and the grids of Europe, the United States, Britain and France.
_IN_METRES = {*range(32601, 32661), *range(32701, 32761), *range(26901, 26924), *range(25828, 25839)}
_IN_METRES |= {_WEB_MERCATOR, _WORLD_MERCATOR, 3035, 5070, 27700, 2154}
_EQUATORIAL_RADIUS = 6_378_137.0  # metres, of WGS 84
_MICRONS = {
    "nm": 1e-3,
    "µm": 1,
    "μm": 1,
    "um": 1,
    r"\u00b5m": 1,
    "micron": 1,
    "microns": 1,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
_INCH = 25_400.0  # microns
_RESOLUTION = {2: _INCH, 3: 1e4}  # by TIFF's ResolutionUnit
_DEFAULT_DPI = (72, 96, 150, 300)
_FINER_THAN_PRINT = 5.0  # microns, or over 5,000 dots an inch, which no program writes as a default
_FINER_THAN_PRINT_IN_CM = 20.0  # microns, or over 1,200 dots an inch. Print is seldom stated in centimetres.
_SQUARE = 0.02  # scanners state sides that differ in the third digit


@dataclass(frozen=True, slots=True)
class Georeference:
    """An affine transform from upright pixels to a file's coordinate system.

    Attributes
    ----------
    transform : tuple of 6 floats
        `(a, b, c, d, e, f)`, as in rasterio: X = a x + b y + c and Y = d x + e y + f, where (0, 0) is the outer
        corner of the first pixel. X is the easting or the longitude.
    epsg : int or None
        The code of the coordinate system. None if the file defines one of its own.
    units : str or None
        "metre", "foot", "US survey foot", "kilometre", "degree" or "radian". None if the file does not say.
    """

    transform: tuple[float, float, float, float, float, float]
    epsg: int | None
    units: str | None

    def __call__(self, x: float, y: float) -> tuple[float, float]:
        """The coordinates of a point that is given in pixels."""
        a, b, c, d, e, f = self.transform
        return a * x + b * y + c, d * x + e * y + f

    def microns(self, width: int, height: int) -> float | None:
        """The side of a pixel on the ground, at the middle of a picture of this size. None unless it is square."""
        if self.units not in _METRES:
            return None
        a, b, _, d, e, _ = self.transform
        scale = 1e6 * _METRES[self.units]
        if self.epsg in (_WEB_MERCATOR, _WORLD_MERCATOR):  # their metres are true only at the equator
            first, last = (abs(self(width / 2, y)[1]) / _EQUATORIAL_RADIUS for y in (0, height))
            if max(first, last) > 2 * math.pi or abs(math.cosh(first) / math.cosh(last) - 1) > _SQUARE:
                return None  # no one scale holds for the whole picture
            scale /= math.cosh(self(width / 2, height / 2)[1] / _EQUATORIAL_RADIUS)
        return square_side(scale * math.hypot(a, d), scale * math.hypot(b, e))


def georeference_of(page: Any, upright_to_stored: Any) -> Georeference | None:
    """The georeference of a TIFF directory. `upright_to_stored` is the 3 x 3 matrix that undoes its orientation."""
    with suppress(TypeError, ValueError, IndexError):  # damaged tags say nothing
        tags = page.tags
        entries = np.reshape(tags.valueof(_KEYS, ()), (-1, 4))[1:].tolist()
        keys = {key: value for key, tag, _, value in entries if not tag}
        if _TRANSFORMATION in tags:
            matrix = np.reshape(tags.valueof(_TRANSFORMATION), (4, 4))[:2, [0, 1, 3]]
        else:
            (across, down), (x, y, _, east, north) = tags.valueof(_PIXEL_SCALE)[:2], tags.valueof(_TIE_POINTS)[:5]
            matrix = np.array([[across, 0, east - x * across], [0, -down, north + y * down]])
        if keys.get(_RASTER) == _PIXEL_IS_POINT:  # the file counts from the centre of the first pixel
            matrix = matrix @ [[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]
        if np.isfinite(matrix).all() and np.linalg.det(matrix[:, :2]):
            a, b, c, d, e, f = (matrix @ upright_to_stored).ravel().tolist()
            return Georeference((a, b, c, d, e, f), *_system(keys))
    return None


def _system(keys: Mapping[int, int]) -> tuple[int | None, str | None]:
    if keys.get(_MODEL, _IS_PROJECTED if _PROJECTED in keys else _IS_GEOGRAPHIC) == _IS_GEOGRAPHIC:
        code = keys.get(_GEOGRAPHIC, 0)
        units = _UNITS.get(keys.get(_ANGULAR_UNITS, 9102 if code else 0))
    else:
        code = keys.get(_PROJECTED, 0)
        units = _UNITS.get(keys[_LINEAR_UNITS]) if _LINEAR_UNITS in keys else _implied_units(code)
    return code if 0 < code < _USER_DEFINED else None, units


def _implied_units(code: int) -> str | None:
    """A file need not repeat the units that its EPSG code implies."""
    if code in _IN_METRES or not 0 < code < _USER_DEFINED:
        return "metre" if code in _IN_METRES else None
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    with suppress(CRSError):
        return name if (name := CRS.from_epsg(code).axis_info[0].unit_name) in _METRES else None
    return None


def stated_microns(page: Any, ome_index: int) -> float | None:
    """The side of a pixel as a microscope's TIFF states it. A resolution that may be for printing does not count."""
    file = page.parent
    first = file.pages.first
    with suppress(TypeError, ValueError, KeyError, IndexError, ZeroDivisionError):
        if file.is_ome:
            pixels = re.findall(r"<(?:\w+:)?Pixels\b[^>]*", file.ome_metadata)[ome_index]
            stated = dict(
                re.findall(r"""PhysicalSize(\w+)=["']([^"']*)""", re.sub("&#(181|xb5);", "µ", pixels, flags=re.I))
            )
            return square_side(*(float(stated[axis]) * _MICRONS[stated.get(f"{axis}Unit", "µm")] for axis in "XY"))
        if found := re.search(r"\|\s*MPP\s*=\s*([\d.,]+)", first.description):
            return square_side(*[float(found[1].replace(",", "."))] * 2)
        unit = _MICRONS[file.imagej_metadata["unit"].lower()] if file.is_imagej else _RESOLUTION[page.resolutionunit]
        across, down = (page.tags.valueof(name) for name in ("XResolution", "YResolution"))
        side = square_side(unit * across[1] / across[0], unit * down[1] / down[0])
        if side and file.is_imagej:  # it takes a default resolution over as a scale in centimetres
            return None if unit == _MICRONS["cm"] and round(_INCH / side, 1) in _DEFAULT_DPI else side
        return side if side and side < (_FINER_THAN_PRINT if unit == _INCH else _FINER_THAN_PRINT_IN_CM) else None
    return None


def square_side(across: float, down: float) -> float | None:
    """The side of a square pixel of the same area, or None if these sides are not nearly equal and positive."""
    if 0 < across < math.inf and 0 < down < math.inf and abs(across / down - 1) <= _SQUARE:
        return across if across == down else math.sqrt(across * down)
    return None
