"""Areas count only pixels that hold data, and the images of an OME file are cut and measured one by one."""

import csv

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter
from tiled import SIDE, slide

import pixkin
from pixkin.errors import InputError
from pixkin.images.scene import open_scene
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
    pixels = (pixels + grain[..., None]).astype(np.float32 if mark.endswith(("nan", "inf")) else np.uint8)
    pixels[COLLAR] = 0 if mark in ("alpha", "mask", "7") else float(mark.removeprefix("bare "))
    if mark == "alpha":
        pixels, options["extrasamples"] = np.dstack([pixels, np.uint8(255) * ~COLLAR]), ["unassalpha"]
    tags = MAP + [(42113, "s", 0, mark)] * (mark.split()[0] not in ("alpha", "mask", "bare")) + options.pop("tags", [])
    slide(path, pixels, extratags=tags, **options)
    if mark == "mask":
        tifffile.imwrite(path, ~COLLAR, append="force", subfiletype=4, photometric="mask", metadata=None)
    return path


def teach(collection, path):
    collection.index(path.parent, tiles=SIDE)
    collection.label({f"{path}#0,256,256,256": "forest", f"{path}#256,0,256,256": "sand"})


@pytest.mark.parametrize("mark", ["0", "255", "nan", "alpha", "mask", "bare nan", "bare inf", "bare -inf"])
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


def test_infinity_is_not_indexed_as_snow(tmp_path):
    with open_scene(scene(tmp_path / "a.tif", "bare inf")) as opened:
        assert not opened.shows_ground((0, 0, SIDE, SIDE)) and opened.shows_ground((256, 256, SIDE, SIDE))


def test_a_mask_does_not_make_data_of_nan(tmp_path):
    path = scene(tmp_path / "a.tif", "bare nan")
    tifffile.imwrite(path, DOWN >= 50, append="force", subfiletype=4, photometric="mask", metadata=None, rowsperstrip=7)
    assert np.array_equal(marked(path), COLLAR | (DOWN < 50))


def marked(path, bands=None):
    with open_scene(path, bands) as opened:
        marks = opened.marks()
        return marks and marks.read((0, 0, *opened.size), opened.size).pixels[..., 0] > 0


def floats(*shape):
    samples = (2000 + 300 * texture(1, (*shape, *COLLAR.shape))).astype(np.float32)
    samples[..., COLLAR] = np.nan
    return samples


@pytest.mark.parametrize("axes", ["YX", "CYX", "ZYX", "TYX", "TZCYX"])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_nan_counts_for_nothing_in_a_file_that_is_no_map(collection, tmp_path, axes, kind):
    teach(collection, scene(tmp_path / "s" / "a.tif", "0"))
    tifffile.imwrite(
        path := tmp_path / "b.tif", floats(*[2] * (len(axes) - 2)), metadata={"axes": axes}, **{kind: True}
    )
    found = collection.segment(path, keep_blank=True)
    assert sum(found.areas.values()) + found.unknown_area == pytest.approx((~COLLAR).sum())
    assert f"the {COLLAR.sum():,} pixels in which the file has no data" in found.notes[-1]


def test_a_pixel_has_data_if_a_channel_that_is_shown_has_some(tmp_path):
    (samples := floats(2))[1, :300] = 2000
    tifffile.imwrite(path := tmp_path / "a.tif", samples, imagej=True, metadata={"axes": "CYX"})
    assert np.array_equal(marked(path), COLLAR & (DOWN >= 300)) and np.array_equal(marked(path, [1]), COLLAR)


def test_an_empty_time_does_not_mark_the_one_that_is_shown_for_it(tmp_path):
    (samples := floats(3))[1] = np.nan
    tifffile.imwrite(path := tmp_path / "a.tif", samples, imagej=True, metadata={"axes": "TYX"})
    assert marked(path) is None


def wells(path, *images):
    """An OME file of some samples, each with its microns a pixel."""
    with tifffile.TiffWriter(path, ome=True) as writer:
        for at, (samples, microns) in enumerate(images):
            scale = {"PhysicalSizeX": microns, "PhysicalSizeY": microns} if microns else {}
            writer.write(samples, metadata={"axes": "YX", "Name": f"A{at}"} | scale)
    return path


@pytest.fixture
def taught_wells(collection, tmp_path):
    collection.index((path := plate(tmp_path / "s" / "a.ome.tif", [(256, 256)] * 2)).parent, tiles=SIDE)
    collection.label({f"{path}#0,0,256,256": "fine", f"{path}#256,0,256,256": "coarse"})
    return collection


def well(blur, shape):
    return (2000 + 300 * texture(blur, shape)).astype(np.uint16)


def test_nan_counts_for_nothing_in_a_well(taught_wells, tmp_path):
    found = taught_wells.segment(wells(tmp_path / "b.ome.tif", (floats(), 2), (floats()[:300, :400], 2)))
    for name, gaps in ("A0", COLLAR), ("A1", COLLAR[:300, :400]):
        assert sum(area for _, area, _ in found.summary(name)) == pytest.approx(4e-6 * (~gaps).sum())
    assert f"the {4e-6 * (COLLAR.sum() + COLLAR[:300, :400].sum()):.4g} mm² in which" in found.notes[-1]


@pytest.mark.parametrize("side", [150, 50])  # the smaller lie across tiles
@pytest.mark.parametrize("scales", [(2, 4, 3, 2, 1), (2, 2.03, 2, 2, 2)])
def test_each_well_is_measured_at_its_own_scale(taught_wells, tmp_path, side, scales):
    images = [(well((1, 3)[at % 2], (side, side)), microns) for at, microns in enumerate(scales)]
    found = taught_wells.segment(wells(tmp_path / "b.ome.tif", *images), keep_blank=True)
    areas = [(side * microns) ** 2 / 1e6 for microns in scales]
    assert found.unit == "mm²" and sum(found.areas.values()) + found.unknown_area == pytest.approx(sum(areas))
    if side > SIDE:
        assert [sum(area for _, area, _ in found.summary(name)) for name in found.images] == pytest.approx(areas)
    assert ["from 1 micron to 4 microns" in note for note in found.notes] == [True] * (4 in scales)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_scales_turn_with_the_sheet(tmp_path, orientation):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif", ome=True) as writer:
        for at in range(1, 6):
            scale = {"PhysicalSizeX": at, "PhysicalSizeY": at}
            writer.write(np.full((20, 30), at, np.uint8), metadata=scale, extratags=[(274, "H", 1, orientation)])
    with open_scene(path) as opened:
        shown = [(np.unique(opened.read(region, region[2:]).pixels).tolist(), size) for region, size in opened.parts]
    assert shown == [([at], at) for at in range(1, 6)]


def test_it_is_said_if_only_some_wells_have_a_scale_or_an_image_is_left_out(taught_wells, tmp_path):
    images = (well(1, (150, 150)), 2), (well(3, (150, 150)), None), (well(3, (100, 90)), 8)
    found = taught_wells.segment(wells(tmp_path / "b.ome.tif", *images))
    notes = " ".join(found.notes)
    assert found.unit == "pixels" and "only 1 of this file's 2 images" in notes and "Left out 1 image" in notes


def plate(path, shapes):
    """Fine and coarse wells by turns, with the same mean and spread."""
    path.parent.mkdir(exist_ok=True)
    with tifffile.TiffWriter(path, ome=True) as writer:
        for at, shape in enumerate(shapes):
            well = (2000 + 300 * texture((1, 3)[at % 2], shape, at)).astype(np.uint16)
            writer.write(well, metadata={"axes": "YX", "Name": f"A{at}", "PhysicalSizeX": 2, "PhysicalSizeY": 2})
    return path


@pytest.mark.parametrize("step", [None, 32, 40])
def test_each_well_has_its_own_tiles_and_area(taught_wells, tmp_path, step):
    shapes = [(150, 170), (140, 150), (150, 100), (90, 165), (130, 130)]
    found = taught_wells.segment(plate(tmp_path / "b.ome.tif", shapes), step=step)
    assert found.blank_area == 0 and not found.notes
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
    assert not taught_wells.segment(tmp_path / "b.ome.tif", step=step, microns=2.7).notes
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
