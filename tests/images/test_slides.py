"""Slides that OpenSlide reads, and thumbnails of regions from scenes that stay open."""

import io
import os

import numpy as np
import pytest
import tifffile
from helpers import eventually, require_module, scene, shared
from PIL import Image

from pixkin import Collection
from pixkin.errors import ImageError, InputError, MissingExtraError
from pixkin.images import kept_scenes
from pixkin.images.decode import decode, decode_region
from pixkin.images.scene import open_scene
from pixkin.images.slides import Slide

WHOLE = 10**9


@pytest.fixture
def vms(tmp_path):
    """A slide as Hamamatsu stores it: a text file that names JPEG files with restart markers."""
    (folder := tmp_path / "slides").mkdir()
    photo, options = scene(2, (1280, 768)), {"quality": 95, "subsampling": 0, "restart_marker_blocks": 8}
    photo.crop((0, 0, 640, 768)).save(folder / "left.jpg", **options)
    photo.crop((640, 0, 1280, 768)).save(folder / "right.jpg", **options)
    photo.resize((160, 96)).save(folder / "map.jpg", **{**options, "restart_marker_blocks": 4})
    keys = "NoLayers=1 NoJpegColumns=2 NoJpegRows=1 ImageFile=left.jpg ImageFile(1,0)=right.jpg MapFile=map.jpg"
    keys += " PhysicalWidth=640000 PhysicalHeight=384000"
    (folder / "slide.vms").write_text("\n".join(["[Virtual Microscope Specimen]", *keys.split(), ""]))
    return folder / "slide.vms"


def test_another_makers_slide_is_read_by_openslide(vms):
    require_module("openslide")
    expected = np.hstack([Image.open(vms.with_name(name)) for name in ("left.jpg", "right.jpg")])
    with open_scene(vms) as opened:
        assert (opened.width, opened.height, opened.microns, opened.levels[:2]) == (1280, 768, 0.5, (1, 2))
        found = opened.read((500, 400, 300, 200), (300, 200)).pixels
    assert np.abs(found - expected[400:600, 500:800].astype(int)).max() <= 2
    whole = decode(vms, 300 * 180)
    assert np.abs(whole.pixels - np.asarray(Image.fromarray(expected).reduce(4), int)).mean() < 2


def test_the_scanner_finds_such_a_slide(vms, tmp_path):
    require_module("openslide")
    with Collection(tmp_path / "collection") as pictures:
        assert not pictures.index(vms.parent).failed
        assert [item.width for item in pictures.pictures()] == [1280]


def test_the_parts_of_a_slide_are_no_pictures(vms, tmp_path):
    folder = vms.parent
    vms.write_text(vms.read_text() + "MacroImage = Patient.JPG\r\n")
    (folder / "other").mkdir()
    (folder / "other.MRXS").touch()
    for seed, name in enumerate(("patient.jpg", "slide_macro.jpg", "other/label.jpg", "slide-notes.jpg")):
        scene(seed, (64, 64)).save(folder / name)
    with Collection(tmp_path / "collection") as pictures:
        pictures.index(folder)
        assert [item.path.name for item in pictures.pictures(name="*.jpg")] == ["slide-notes.jpg"]


def test_such_a_slide_says_what_it_lacks(vms, monkeypatch):
    require_module("openslide")
    vms.with_name("right.jpg").unlink()
    with pytest.raises(ImageError, match=r"right\.jpg"):
        decode(vms, 100)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="formats"):
        open_scene(vms)


def test_one_damaged_tile_does_not_spoil_openslide_for_the_rest(tmp_path):
    require_module("openslide")
    photo = np.asarray(scene(1, (1024, 512)))
    tifffile.imwrite(path := tmp_path / "slide.tif", photo, tile=(256, 256), compression="zlib")
    with tifffile.TiffFile(path) as file, open(path, "r+b") as stream:
        stream.seek(file.pages.first.dataoffsets[0])
        stream.write(b"\xff" * 50)
    with open(path, "rb") as stream:
        (layer,) = (slide := Slide(stream)).layers
    with pytest.raises(ImageError, match="0,0,512,512"):
        layer.decode((0, 0, 512, 512), 1)
    np.testing.assert_array_equal(layer.decode((512, 0, 1024, 512), 1), photo[:, 512:])
    slide.close()


@pytest.mark.parametrize("name", ["CMU-1-Small-Region.svs", "boxes.tiff"])
def test_our_own_reader_agrees_with_openslide(name):
    require_module("openslide")
    import openslide

    with open_scene(path := shared("field") / "slides" / name) as ours, openslide.OpenSlide(path) as theirs:
        assert (ours.width, ours.height) == theirs.dimensions
        assert ours.levels == pytest.approx(theirs.level_downsamples, rel=0.02)
        rng = np.random.default_rng(0)
        for _ in range(10):
            x, y = (int(rng.integers(side - 200)) for side in theirs.dimensions)
            expected = theirs.read_region((x, y), 0, (200, 150)).convert("RGB")
            np.testing.assert_array_equal(ours.read((x, y, 200, 150), (200, 150)).pixels, expected)


@pytest.fixture
def scenes(monkeypatch):
    """The scenes that are opened to be kept."""
    found = []
    monkeypatch.setattr("pixkin.images.scene.open_scene", lambda *given: found.append(open_scene(*given)) or found[-1])
    yield found
    kept_scenes.close_scenes()


def quarters(path, first=(255, 0, 0)):
    colours = np.array([[first, (0, 255, 0)], [(0, 0, 255), (0, 0, 0)]], np.uint8)
    tifffile.imwrite(path, colours.repeat(512, 0).repeat(512, 1), tile=(256, 256))
    return path


def is_closed(opened):
    try:
        opened.overview(1)
    except InputError:
        return True
    return False


def shown(data):
    image = Image.open(io.BytesIO(data))
    return image.size, np.round(np.mean(image, axis=(0, 1)) / 255, 1).tolist()


def test_a_thumbnail_shows_a_region_or_a_tile(tmp_path, scenes):
    (folder := tmp_path / "pictures").mkdir()
    path = quarters(folder / "slide.tif")
    with Collection(tmp_path / "collection") as pictures:
        pictures.index(folder, tiles=256)
        assert is_closed(scenes.pop())
        (tile,) = (item for item in pictures.pictures() if item.region == (512, 0, 256, 256))
        assert shown(pictures.thumbnail(tile.id, region=(0, 512, 400, 200))) == ((320, 160), [0, 0, 1])
        assert shown(pictures.thumbnail(tile.id)) == ((256, 256), [0, 1, 0])
        assert shown(pictures.thumbnail(path, 50, region=(0, 0, 512, 512))) == ((50, 50), [1, 0, 0])
        assert len(scenes) == 1 and not is_closed(scenes[0])
    assert is_closed(scenes[0])


def test_a_file_that_changes_is_opened_anew(tmp_path, scenes):
    path = quarters(tmp_path / "slide.tif")
    assert decode_region(path, WHOLE, (5, 5, 1, 1)).pixels.tolist() == [[[255, 0, 0]]]
    os.utime(quarters(path, (9, 9, 9)), (1, 1))
    assert decode_region(path, WHOLE, (5, 5, 1, 1)).pixels.tolist() == [[[9, 9, 9]]]


def test_scenes_close_after_a_rest_but_not_while_they_are_read(tmp_path, scenes, monkeypatch):
    monkeypatch.setattr(kept_scenes, "_REST", 0.02)
    kept_scenes.close_scenes()
    with kept_scenes.borrowed(path := quarters(tmp_path / "slide.tif")) as opened:
        kept_scenes.close_scenes()
        assert not is_closed(opened)
    assert is_closed(opened)
    decode_region(path, WHOLE, (5, 5, 1, 1))
    eventually(lambda: is_closed(scenes[1]))
