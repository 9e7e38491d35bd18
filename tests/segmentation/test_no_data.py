"""Areas count only pixels that hold data, and the images of an OME file are cut and measured one by one."""

import csv

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter
from tiled import SIDE, slide

import pixkin
from pixkin.errors import InputError
from pixkin.images.tiling import Tiling, regions

# A projection of the file's own, in metres, so that a pixel is exactly 100 square metres.
MAP = [
    (34735, "H", 16, (1, 1, 0, 3, 1024, 0, 1, 1, 3072, 0, 1, 32767, 3076, 0, 1, 9001)),
    (33550, "d", 3, (10, 10, 0)),
    (33922, "d", 6, (0, 0, 0, 500_000, 5_000_000, 0)),
]
LENGTH = 8 * SIDE
DOWN, ACROSS = np.mgrid[:LENGTH, :LENGTH]
COLLAR = (ACROSS + DOWN < 200) | (ACROSS + DOWN > 900)


def texture(blur, shape, seed=0):
    values = gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur, mode="wrap")
    return (values - values.mean()) / values.std()


def scene(path, mark, **options):
    """Forest on the left and sand on the right, in a slanted collar."""
    pixels = np.where(ACROSS[..., None] < LENGTH // 2, (40, 90, 40), (200, 170, 120))
    grain = (8 + 2 * texture(20, COLLAR.shape, 1)) * texture(1, COLLAR.shape) + 3 * texture(12, COLLAR.shape, 2)
    pixels = (pixels + grain[..., None]).astype(np.uint8 if mark != "nan" else np.float32)
    pixels[COLLAR] = float(mark) if mark in ("0", "255", "nan") else 0
    if mark == "alpha":
        pixels, options["extrasamples"] = np.dstack([pixels, np.uint8(255) * ~COLLAR]), ["unassalpha"]
    tags = MAP + [(42113, "s", 0, mark)] * (mark not in ("alpha", "mask")) + options.pop("tags", [])
    slide(path, pixels, extratags=tags, **options)
    if mark == "mask":
        tifffile.imwrite(path, ~COLLAR, append="force", subfiletype=4, photometric="mask", metadata=None)
    return path


def teach(collection, path):
    collection.index(path.parent, tiles=SIDE)
    collection.label({f"{path}#0,256,256,256": "forest", f"{path}#256,0,256,256": "sand"})


@pytest.mark.parametrize("mark", ["0", "255", "nan", "alpha", "mask"])
def test_a_collar_counts_for_nothing(collection, tmp_path, mark):
    teach(collection, path := scene(tmp_path / "s" / "a.tif", mark))
    forest, sand = (half.sum() / 1e4 for half in np.hsplit(~COLLAR, 2))
    for choices in {}, {"step": 32}, {"keep_blank": True}, {"tile": 50}:
        found = collection.segment(path, **choices)
        assert sum(found.areas.values()) + found.unknown_area == pytest.approx(forest + sand)
        assert found.blank_area == 0 and f"{COLLAR.sum() / 1e4:.4g} km²" in found.notes[-1]
    found = collection.segment(path)
    assert found.areas == pytest.approx(
        {"forest": forest, "sand": sand}, abs=0.41
    )  # one tile; ten have a gap in the forest


def test_the_marks_follow_levels_and_orientation(collection, tmp_path):
    teach(collection, scene(tmp_path / "s" / "a.tif", "0"))
    path = scene(tmp_path / "b.tif", "0", levels=2, tags=[(274, "H", 1, 3)])
    areas = collection.segment(path, level=1).survey.cells.areas
    expected = (~COLLAR)[::-1, ::-1].reshape(4, 2 * SIDE, 4, 2 * SIDE).sum(axis=(1, 3)) / 1e4
    assert areas == pytest.approx(expected, abs=0.0256)  # one pixel of that level along a side of a cell


def test_no_data_is_not_offered_as_a_class(collection, tmp_path, cli):
    teach(collection, path := scene(tmp_path / "s" / "a.tif", "0"))
    for each in path, scene(tmp_path / "unmarked.tif", "7"):
        assert "--keep-blank" not in cli("segment", each, "--no-files").output


def test_a_band_that_is_only_tagged_as_alpha_marks_nothing(collection, tmp_path):
    teach(collection, path := scene(tmp_path / "s" / "a.tif", "0"))
    infrared = (120 + 20 * texture(1, COLLAR.shape)).astype(np.uint8)
    infrared[200:300, 200:300] = 0  # a lake
    pixels = np.dstack([tifffile.imread(path), infrared])
    found = collection.segment(slide(tmp_path / "b.tif", pixels, extratags=MAP, extrasamples=["unassalpha"]))
    assert found.survey.cells.areas.sum() == pytest.approx(LENGTH**2 / 1e4)


def plate(path, shapes):
    """Fine and coarse wells by turns, with the same mean and spread."""
    path.parent.mkdir(exist_ok=True)
    with tifffile.TiffWriter(path, ome=True) as writer:
        for at, shape in enumerate(shapes):
            well = (2000 + 300 * texture((1, 3)[at % 2], shape, at)).astype(np.uint16)
            writer.write(well, metadata={"axes": "YX", "Name": f"A{at}", "PhysicalSizeX": 2, "PhysicalSizeY": 2})
    return path


@pytest.mark.parametrize("step", [None, 32, 40])
def test_each_well_has_its_own_tiles_and_area(collection, tmp_path, step):
    collection.index((path := plate(tmp_path / "s" / "a.ome.tif", [(256, 256)] * 2)).parent, tiles=SIDE)
    collection.label({f"{path}#0,0,256,256": "fine", f"{path}#256,0,256,256": "coarse"})
    shapes = [(150, 170), (140, 150), (150, 100), (90, 165), (130, 130)]
    found = collection.segment(plate(tmp_path / "b.ome.tif", shapes), step=step)
    assert found.blank_area == 0
    pixkin.save_segmentation(found, tmp_path / "out")
    tiles, wells = (
        list(csv.DictReader((tmp_path / "out" / name).read_text("utf-8-sig").splitlines()))
        for name in ("tiles.csv", "images.csv")
    )
    for at, (height, width) in enumerate(shapes):
        for table in tiles, wells:
            area = sum(float(row["area"]) for row in table if row["image"] == f"A{at}")
            assert area == pytest.approx(4e-6 * width * height)
        corners = [
            (int(row["x"]) - at % 3 * 170, int(row["y"]) - at // 3 * 150) for row in tiles if row["image"] == f"A{at}"
        ]
        assert all(0 <= x <= width - SIDE and 0 <= y <= height - SIDE for x, y in corners)
        assert found.summary(f"A{at}")[0][0] == ("fine", "coarse")[at % 2]
    with pytest.raises(InputError, match="images"):
        found.summary("B1")


@pytest.mark.parametrize("seed", range(20))
def test_tiles_that_keep_within_images_cover_them_and_are_distinct(seed):
    sizes = np.random.default_rng(seed).integers(10, 40, (6, 2))
    wide, tall = sizes.max(axis=0).tolist()
    images = [(at % 3 * wide, at // 3 * tall, *size) for at, size in enumerate(sizes.tolist())]
    size = 3 * wide, 2 * tall
    tiles = regions(size, Tiling(10, step=4 + seed % 7).within(images, size))
    assert tiles == sorted(set(tiles), key=lambda tile: tile[1::-1])
    for left, top, width, height in images:
        covered = np.zeros(size, bool)
        for x, y, _, _ in tiles:
            covered[x : x + 10, y : y + 10] |= left <= x <= left + width - 10 and top <= y <= top + height - 10
        assert covered.sum() == width * height
