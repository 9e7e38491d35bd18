"""The size of a pixel and its place on the map, as files state them."""

import io
import math

import numpy as np
import pytest
import tifffile
from helpers import shared

from pixkin.images.scene import open_scene

SCALE, TIE = (33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (2, 3, 0, 500_020, 3_999_970, 0))
UTM = {1024: 1, 3072: 32618}


def opened(**options):
    samples = np.zeros((40, 60), np.uint8)
    samples[5, 7] = 255
    tifffile.imwrite(buffer := io.BytesIO(), samples, **options)
    return open_scene(buffer.getvalue())


def mapped(keys, *tags):
    directory = [1, 1, 0, len(keys), *(each for key in sorted(keys) for each in (key, 0, 1, keys[key]))]
    return opened(extratags=[(34735, "H", len(directory), directory), *tags])


def ome(x, y, unit=None):
    units = {"PhysicalSizeXUnit": unit, "PhysicalSizeYUnit": unit} if unit else {}
    return {"ome": True, "metadata": {"PhysicalSizeX": x, "PhysicalSizeY": y, **units}}


@pytest.mark.parametrize(
    ("options", "microns"),
    [
        (ome(0.25, 0.25), 0.25),
        (ome(0.25, 0.25, "µm"), 0.25),
        (ome(250, 250, "nm"), 0.25),
        (ome(0.25, 0.5), None),
        (ome(1, 1, "pixel"), None),
        (ome(0, 0), None),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "micron"}}, 0.25),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}}, 0.25),
        ({"imagej": True, "resolution": (300, 300), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "resolution": (28.3465, 28.3465), "metadata": {"unit": "cm"}}, None),
        ({"imagej": True}, None),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (118.11, 118.11), "resolutionunit": "centimeter"}, None),
        ({"resolution": (40_000, 40_000), "resolutionunit": "centimeter"}, 0.25),
        ({"description": "Aperio Image Library\n|AppMag = 20|MPP = 0,4990|Left = 2", "metadata": None}, 0.499),
    ],
)
def test_microns_are_given_only_where_the_file_states_them(options, microns):
    with opened(**options) as scene:
        assert scene.microns == pytest.approx(microns) and scene.georeference is None


def test_tie_points_and_pixel_is_point():
    with mapped(UTM, SCALE, TIE) as area, mapped({**UTM, 1025: 2}, SCALE, TIE) as point:
        assert area.georeference.transform == (10, 0, 500_000, 0, -10, 4_000_000)
        assert (area.georeference.epsg, area.georeference.units, area.microns) == (32618, "metre", 1e7)
        assert point.georeference(2.5, 3.5) == (500_020, 3_999_970)


def test_a_rotated_transformation():
    with mapped(UTM, (34264, "d", 16, (3, 4, 0, 100, 4, -3, 0, 200, *[0] * 7, 1))) as scene:
        assert scene.georeference(1, 2) == (111, 198) and scene.microns == 5e6


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_pixel_keeps_its_place_on_the_map(orientation):
    with mapped(UTM, SCALE, TIE, (274, "H", 1, orientation)) as scene:
        ((y, x),) = np.argwhere(scene.overview(60).pixels[..., 0])
        assert scene.georeference(x + 0.5, y + 0.5) == (500_075, 3_999_945)


@pytest.mark.parametrize(
    ("keys", "epsg", "units", "microns"),
    [
        ({1024: 2, 2048: 4326}, 4326, "degree", None),
        ({1024: 1, 3072: 2263, 3076: 9002}, 2263, "foot", 3.048e6),
        ({1024: 1, 3072: 2263}, 2263, "US survey foot", 1e7 * 1200 / 3937),
        ({1024: 1, 2048: 4326, 3072: 32767, 3076: 9001}, None, "metre", 1e7),
    ],
)
def test_units_come_from_the_file_or_its_epsg_code(keys, epsg, units, microns):
    with mapped(keys, SCALE, TIE) as scene:
        assert (scene.georeference.epsg, scene.georeference.units) == (epsg, units)
        assert scene.microns == pytest.approx(microns)


def test_web_mercator_metres_are_halved_at_sixty_degrees():
    north = 6_378_137 * math.log(math.tan(math.radians(45 + 60 / 2)))
    with mapped({1024: 1, 3072: 3857}, SCALE, (33922, "d", 6, (30, 20, 0, 0, north, 0))) as scene:
        assert scene.microns == pytest.approx(5e6)


def test_a_real_scene():
    with open_scene(shared("field") / "geo" / "RGB.byte.tif") as scene:
        assert scene.georeference(scene.width, scene.height) == pytest.approx((339_315, 2_611_485))
        assert scene.georeference.epsg == 32618
