"""The size of a pixel, as files state it and as users read and type it."""

import pytest
import tifffile
from tiled import mosaic, slide

from pixkin.images.scene import open_scene
from pixkin.text import length


def in_feet(path):
    keys = (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 2263)
    tags = [(33550, "d", 3, (100, 100, 0)), (33922, "d", 6, (0, 0, 0, 1e6, 2e5, 0)), (34735, "H", len(keys), keys)]
    return slide(path, mosaic(1), extratags=tags)


def test_a_code_implies_its_units(tmp_path):
    with open_scene(in_feet(tmp_path / "a.tif")) as scene:
        assert scene.microns == pytest.approx(100 * 1200 / 3937 * 1e6)


@pytest.mark.parametrize(("per_cm", "microns"), [(20_000, 0.5), (1000, 10), (118.11, None), (472.44, None)])
def test_a_resolution_in_centimetres_counts_unless_it_is_for_print(tmp_path, per_cm, microns):
    tifffile.imwrite(tmp_path / "a.tif", mosaic(1), resolution=(per_cm, per_cm), resolutionunit="CENTIMETER")
    with open_scene(tmp_path / "a.tif") as scene:
        assert scene.microns == microns


def test_lengths_have_fitting_units():
    told = ["5 nanometres", "0.25 microns", "2 millimetres", "0.3 metres", "300 metres", "1 kilometre"]
    assert list(map(length, (0.005, 0.25, 2000, 3e5, 3.0004e8, 1e9))) == told


def test_a_scale_is_typed_and_shown_in_metres(cli, tmp_path):
    path = in_feet(tmp_path / "s" / "a.tif")
    assert "Described 12 tiles" in cli("index", path.parent, "--tiles", 32, "--metres", 60.96).stdout
    assert "at 60.96 metres a pixel" in cli("info").stdout
    refused = cli("segment", path, "--like", "0,0,64,64", "--metres", 2, status=1).output
    assert "30.48 metres wide, which is too coarse for 2 metres" in refused
