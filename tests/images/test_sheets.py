"""The several images of an OME-TIFF file are one picture. Some are checked against the same pixels in one plane."""

import io

import numpy as np
import pytest
import tifffile
from helpers import picture

from pixkin.images import tiff_sheets
from pixkin.images.decode import decode
from pixkin.images.scene import open_scene

WHOLE = 10**9
SCALE = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}


def ome(*images, levels=1, **options):
    """Each image is an array, or an array and its metadata."""
    with tifffile.TiffWriter(buffer := io.BytesIO(), ome=True) as writer:
        for image in images:
            samples, metadata = image if isinstance(image, tuple) else (image, {})
            colour = samples.shape[-1] == 3
            own = options | {"photometric": "rgb" if colour else "minisblack"}
            writer.write(samples, subifds=levels - 1, metadata={"axes": "YXS" if colour else "CYX"} | metadata, **own)
            for level in range(1, levels):
                writer.write(np.full_like(samples[:: 2**level, :: 2**level], 10 * level), subfiletype=1, **own)
    return buffer.getvalue()


def photo(seed, size=(96, 64)):
    return np.asarray(picture(seed, size))


def channels(seed):
    return photo(seed).transpose(2, 0, 1)[:2].astype(np.uint16) * (seed + 2)


@pytest.mark.parametrize(("count", "columns"), [(2, 2), (3, 3), (4, 2), (5, 3), (6, 3), (7, 3), (96, 12), (384, 24)])
def test_the_grid_is_about_square_and_full_if_it_can_be(count, columns):
    assert tiff_sheets.columns_for(count) == columns


@pytest.mark.parametrize("make", [photo, channels])
@pytest.mark.parametrize("options", [{}, {"tile": (32, 48), "compression": "zlib"}])
@pytest.mark.parametrize("largest_block", [0, 10**6])
def test_wells_lie_side_by_side(make, options, largest_block, monkeypatch):
    monkeypatch.setattr(tiff_sheets, "_LARGEST_BLOCK", largest_block)
    monkeypatch.setattr(tiff_sheets, "_SQUARE", (40, 40))
    wells = list(map(make, range(4)))
    down, across = (0, 1) if make is photo else (1, 2)
    flat = np.concatenate([np.concatenate(row, across) for row in (wells[:2], wells[2:])], down)
    data, plane = ome(*wells, **options), decode(ome(flat), WHOLE)
    shown, expected = decode(data, WHOLE), plane.pixels
    assert np.array_equal(shown.pixels, expected)
    assert shown.level == (None if make is photo else pytest.approx(plane.level))
    small = decode(data, 48 * 32)
    assert (small.width, small.height) == (192, 128)
    assert np.abs(small.pixels - expected.reshape(32, 4, 48, 4, 3).mean(axis=(1, 3))).max() <= 1
    with open_scene(data) as scene:
        part = scene.read((70, 50, 60, 30), (60, 30))
        assert np.array_equal(part.pixels, expected[50:80, 70:130]) and part.level == shown.level


def test_images_of_any_size_and_depth_share_a_stretch_though_few_are_probed(monkeypatch):
    monkeypatch.setattr(tiff_sheets, "_MOST_PROBED", 4)
    random = np.random.default_rng(0)
    wells = [random.integers(1000, 2000 + 500 * at, (1 + at % 2, 40, 60 - at), np.uint16) for at in range(9)]
    for well in wells:
        well[:, :4, :4] = 1700
    with open_scene(ome(*((well, SCALE | {"axes": "ZYX"}) for well in wells))) as scene:
        corners = [scene.read((x, y, 4, 4), (4, 4)).pixels for x, y, _, _ in scene.places.values()]
    assert len(corners) == 9 and len(np.unique(corners)) == 1 and 20 < corners[0].max() < 100


def test_scenes_of_one_scale_are_shown_and_a_label_is_not():
    large, small = photo(1, (128, 96)), photo(2, (70, 90))
    data = ome(photo(3, (60, 50)), (large, SCALE), (small, SCALE), (large[::2, ::2], SCALE))
    expected = np.full((96, 256, 3), 255, np.uint8)
    expected[:, :128], expected[:90, 128:198] = large, small
    assert np.array_equal(decode(data, WHOLE).pixels, expected)
    with open_scene(data) as scene:
        assert (scene.size, scene.microns) == ((256, 96), 0.5)


def test_images_of_two_scales_have_none():
    with open_scene(ome((photo(1), SCALE), (photo(2), {"PhysicalSizeX": 2, "PhysicalSizeY": 2}))) as scene:
        assert (scene.size, scene.microns) == ((192, 64), None)


def test_the_levels_of_the_images_are_used():
    data = ome(photo(1, (256, 256)), photo(2, (256, 256)), levels=3, tile=(32, 32))
    assert (decode(data, 128 * 64).pixels == 20).all()
    with open_scene(data) as scene:
        assert scene.levels == (1, 2, 4) and (scene.overview(256).pixels == 10).all()


def test_files_that_differ_only_in_later_images_are_told_apart(collection, tmp_path):
    (folder := tmp_path / "plates").mkdir()
    for seed in range(1, 9):
        (folder / f"{seed}.ome.tif").write_bytes(ome(photo(0), photo(seed)))
    collection.index(folder)
    assert collection.search(folder / "1.ome.tif", k=1)[0].similarity < 0.99
    collection.index(folder, tiles=32)
    assert collection.info().tiles == 8 * 12
