"""Regions of large pictures, against tifffile, Pillow and the decoder of whole pictures."""

import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import encoded, scene, shared
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from pixkin.errors import ImageError, InputError
from pixkin.images import tiff_blocks, tiff_samples
from pixkin.images.decode import decode, decode_region
from pixkin.images.inputs import check_header
from pixkin.images.scene import open_scene
from pixkin.images.tiling import Tiling, is_blank, read_tiles, regions, tiling_for

WHOLE = 10**9
PHOTO = np.asarray(scene(1, (300, 200)))
NOISE = np.random.default_rng(0).integers(0, 256, (150, 170, 3), np.uint8)
RAMP = (np.linspace(1, 15, 300)[:, None] * PHOTO + 500).astype(np.uint16)  # a stretch for each tile would flatten it
LAYOUTS = [
    {},
    {"tile": (32, 48)},
    {"tile": (16, 16), "compression": "zlib", "predictor": True},
    {"rowsperstrip": 1, "compression": "lzw"},
    {"rowsperstrip": 67, "compression": "zstd"},
]


def tiff(samples, *, orientation=1, tags=(), file=None, **options):
    tags = [(274, "H", 1, orientation), *tags]
    tifffile.imwrite(buffer := io.BytesIO(), samples, extratags=tags, **{"metadata": None, **options}, **file or {})
    return buffer.getvalue()


def pyramid(*levels, **options):
    with tifffile.TiffWriter(buffer := io.BytesIO()) as writer:
        for number, samples in enumerate(levels):
            writer.write(samples, subfiletype=min(number, 1), **{"tile": (32, 32), "metadata": None, **options})
    return buffer.getvalue()


def repeated(path, side, tile=256, **options):
    """A huge file that takes little room, since all its tiles are one."""
    data = imagecodecs.zstd_encode(np.full((tile, tile, 3), (200, 90, 30), np.uint8))
    tiles = (data for _ in range((side // tile) ** 2))
    tifffile.imwrite(path, tiles, shape=(side, side, 3), dtype="u1", tile=(tile, tile), compression="zstd", **options)
    return path


def assembled(source, side=40, bands=None):
    """The picture, put together from its tiles."""
    with open_scene(source, bands) as opened:
        pixels, grid = np.zeros((opened.height, opened.width, 3), np.uint8), regions(opened.size, Tiling(side))
        for (x, y, w, h), tile in zip(grid, read_tiles(opened, Tiling(side), grid, WHOLE), strict=True):
            pixels[y : y + h, x : x + w] = tile.pixels
    return pixels


def upright(samples, orientation):
    image = Image.fromarray(samples)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(image)


@st.composite
def boxes(draw, width, height, least=1):
    w, h = draw(st.integers(least, width)), draw(st.integers(least, height))
    return draw(st.integers(0, width - w)), draw(st.integers(0, height - h)), w, h


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([*LAYOUTS, None]), st.integers(1, 8), st.booleans(), st.data())
def test_a_region_is_that_part_of_the_upright_picture(layout, orientation, planar, data):
    if layout is None:
        (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
        file = encoded(Image.fromarray(NOISE), exif=exif)
    else:
        samples, config = (NOISE.transpose(2, 0, 1), "separate") if planar else (NOISE, "contig")
        file = tiff(samples, orientation=orientation, photometric="rgb", planarconfig=config, **layout)
    expected = np.asarray(upright(NOISE, orientation))
    with open_scene(file) as opened:
        assert (opened.height, opened.width, opened.streamed) == (*expected.shape[:2], layout is not None)
        x, y, w, h = region = data.draw(boxes(opened.width, opened.height))
        found = opened.read(region, (w, h))
    np.testing.assert_array_equal(found.pixels, expected[y : y + h, x : x + w])
    assert found.pixels.flags.writeable and found.pixels.flags.c_contiguous


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([*LAYOUTS, None]), st.integers(1, 8), st.data())
def test_a_region_at_any_size_shows_the_right_place(layout, orientation, data):
    y, x = np.mgrid[:250, :241]
    places = np.dstack([x, y, x * 0]).astype(np.uint8)  # a pixel's colour says where it is
    if layout is None:
        levels = (np.asarray(Image.fromarray(places).reduce(factor)) for factor in (1, 2, 4))
        file = pyramid(*levels, extratags=[(274, "H", 1, orientation)])
    else:
        file = tiff(places, orientation=orientation, **layout)
    with open_scene(file) as opened:
        x, y, w, h = region = data.draw(boxes(opened.width, opened.height))
        size = data.draw(st.tuples(st.integers(1, 300), st.integers(1, 300)))
        found = opened.read(region, size).pixels
    expected = upright(places, orientation).crop((x, y, x + w, y + h)).resize(size, Image.Resampling.BICUBIC)
    assert found.shape == (*size[::-1], 3)
    assert np.abs(found - np.asarray(expected, int)).max() <= 2 + max(w / size[0], h / size[1])


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 150), st.integers(1, 150), st.integers(8, 64), st.floats(0.3, 5), st.floats(0.3, 1))
def test_tiles_of_one_size_cover_the_picture(width, height, side, scale, share):
    tiling = Tiling(side, scale, round(side * share))
    with open_scene(NOISE[:height, :width]) as opened:
        grid = regions(opened.size, tiling)
        (shape,) = {tile.pixels.shape for tile in read_tiles(opened, tiling, grid[:3] + grid[-3:], WHOLE)}
    covered = np.zeros((height, width), bool)
    for x, y, w, h in grid:
        assert x >= 0 and y >= 0 and x + w <= width and y + h <= height
        covered[y : y + h, x : x + w] = True
    assert covered.all() and grid == sorted(set(grid), key=lambda region: region[1::-1])
    assert shape == (side, side, 3) or min(width, height) < tiling.span


def with_alpha(samples):
    alpha = np.full(samples.shape[:2], np.iinfo(samples.dtype).max, samples.dtype)
    alpha[:90, :130] = 0
    return np.dstack([samples, alpha])


def with_hole(samples, value):
    samples = samples.copy()
    samples[:90, :130] = value
    return samples


PLANES = np.moveaxis(RAMP, 2, 0)
STACKED = {"photometric": "minisblack", "file": {"ome": True}}
KINDS = {
    "deep": (RAMP, {}),
    "no-data": (with_hole(RAMP[..., 0].astype(np.float32), -9999), {"tags": [(42113, "s", 0, "-9999")]}),
    "alpha": (with_alpha(PHOTO), {"extrasamples": ["unassalpha"]}),
    "deep alpha": (with_alpha(RAMP), {"extrasamples": ["unassalpha"]}),
    "white beside clear": (with_alpha(np.where(np.arange(300)[:, None] < 200, 255, PHOTO)), {"extrasamples": [2]}),
    "infrared": (np.dstack([PHOTO, NOISE[0, :1, 0] // 8 + np.resize(NOISE[..., 0], (200, 300)) // 2]), {}),
    "bands": (np.dstack([RAMP, RAMP[::-1]]), {"photometric": "minisblack", "planarconfig": "contig"}),
    "channels": (PLANES, {**STACKED, "metadata": {"axes": "CYX"}}),
    "depths": (PLANES, {**STACKED, "metadata": {"axes": "ZYX"}}),
    "mask": ((PHOTO[..., 0] > 128).astype(np.uint8), {}),
    "dark corner": (with_hole(PHOTO[..., 0], NOISE[:90, :130, 0] % 2), {}),
    "bilevel": (PHOTO[..., 0] > 128, {}),
    "palette": (PHOTO[..., 0], {"colormap": np.resize(NOISE, (3, 256)).astype(np.uint16) * 257}),
    "cmyk": (np.dstack([PHOTO, PHOTO[..., 0] // 4]), {"photometric": "separated"}),
}


@pytest.mark.parametrize("bands", [None, (3, 2, 1)])
@pytest.mark.parametrize("kind", KINDS)
def test_tiles_have_the_colours_of_the_whole_picture(kind, bands):
    samples, options = KINDS[kind]
    file = tiff(samples, tile=(32, 32), compression="zlib", **options)
    whole = decode(file, WHOLE, bands)
    np.testing.assert_array_equal(assembled(file, bands=bands), whole.pixels)
    assert decode_region(file, WHOLE, (0, 0, 9, 9), bands).level == whole.level


def test_a_stretch_from_a_sample_of_the_blocks_is_near_that_of_the_whole(monkeypatch):
    file = tiff(RAMP, tile=(16, 16), compression="zlib")
    monkeypatch.setattr(tiff_blocks, "_PROBED_PIXELS", 30_000)
    found = assembled(file)
    assert np.abs(found - decode(file, WHOLE).pixels.astype(int)).mean() < 5
    assert len({*zip(RAMP.ravel().tolist(), found.ravel().tolist(), strict=True)}) == len(np.unique(RAMP))


def test_levels_share_the_stretch_of_the_full_size():
    small = RAMP[::4, ::4] // 2 + 250
    with open_scene(pyramid(RAMP, small)) as opened:
        full, reduced = opened.overview(300).pixels, opened.overview(75).pixels
    assert reduced.mean() == pytest.approx(full.mean() / 2, rel=0.05)


@pytest.mark.parametrize("path", ["geo/RGB.byte.tif", "geo/RGBA.uint16.tif", "geo/cogeo.tif", "other/ojpeg-tile.tif"])
def test_real_files_agree_with_the_decoder(path):
    np.testing.assert_array_equal(assembled(path := shared("field") / path, 100), decode(path, WHOLE).pixels)


def test_an_aperio_slide_agrees_with_tifffile_and_its_photos_are_not_read(monkeypatch):
    path, read = shared("field") / "slides" / "CMU-1-Small-Region.svs", set()
    original = tiff_samples.Plane._bytes
    monkeypatch.setattr(
        tiff_samples.Plane, "_bytes", lambda plane, *span: read.add(plane.page.index) or original(plane, *span)
    )
    np.testing.assert_array_equal(assembled(path, 256), tifffile.imread(path, key=0))
    with open_scene(path) as opened:
        opened.overview(50)
        assert (opened.microns, opened.levels, read) == (0.499, (1.0,), {0})


@pytest.mark.parametrize("area", [WHOLE, 64 * 64, 16 * 16])
def test_a_jpeg_tile_is_exactly_that_tile_as_a_file(area):
    files = [encoded(scene(seed, (128, 128)), "JPEG", subsampling=2) for seed in range(4)]
    options = {"compression": "jpeg", "photometric": "ycbcr", "subsampling": (2, 2)}
    file = tiff(iter(files), shape=(256, 256, 3), dtype="u1", tile=(128, 128), **options)
    with open_scene(file) as opened:
        tiles = read_tiles(opened, Tiling(128), regions(opened.size, Tiling(128)), area)
        for tile, alone in zip(tiles, files, strict=True):
            np.testing.assert_array_equal(tile.pixels, decode(alone, area).pixels)


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_threads_decode_each_block_about_once(layout, monkeypatch):
    file, calls, original = tiff(PHOTO, **{"compression": "zlib", **layout}), [], tiff_samples.Plane.segment
    monkeypatch.setattr(tiff_samples.Plane, "segment", lambda plane, n: calls.append(n) or original(plane, n))
    with open_scene(file) as opened, ThreadPoolExecutor(4) as pool:
        grid = regions(opened.size, tiling := Tiling(50, step=25))
        runs = pool.map(lambda at: list(read_tiles(opened, tiling, grid[at : at + 7], WHOLE)), range(0, len(grid), 7))
        for (x, y, w, h), tile in zip(grid, (tile for run in runs for tile in run), strict=True):
            np.testing.assert_array_equal(tile.pixels, PHOTO[y : y + h, x : x + w])
    assert sorted(calls) == list(range(len(set(calls))))


def test_a_plain_picture_is_decoded_once(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "pixkin.images.scene.decode_file", lambda data, _, *rest: calls.append(1) or decode(data, *rest)
    )
    np.testing.assert_array_equal(assembled(encoded(Image.fromarray(PHOTO))), PHOTO)
    assert len(calls) == 1


@pytest.mark.parametrize(("samples", "codec"), [(PHOTO, "zlib"), (RAMP, "zlib"), (PHOTO, "jpeg")])
def test_a_damaged_tile_is_named_and_the_rest_go_on(samples, codec):
    file = bytearray(tiff(samples[:128, :192], tile=(64, 64), compression=codec))
    page = tifffile.TiffFile(io.BytesIO(file)).pages.first
    end = page.dataoffsets[4] + page.databytecounts[4]
    file[end - 100 : end] = b"\xff\xd9" * 50
    with open_scene(file) as opened:
        tiles = list(read_tiles(opened, Tiling(64), regions(opened.size, Tiling(64)), WHOLE))
    assert [isinstance(tile, ImageError) for tile in tiles] == [False] * 4 + [True, False]
    assert "64,64,64,64" in str(tiles[4]) and "damaged" in str(tiles[4])


def test_a_picture_past_500_megapixels_is_read_in_little_memory(tmp_path):
    path = repeated(tmp_path / "huge.tif", 23 * 1024, 1024)
    tracemalloc.start()
    try:
        part, whole = decode_region(path, 100**2, (20_000, 20_000, 900, 700)), decode(path, 100**2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (whole.width, part.width) == (23 * 1024, 900) and peak < 60e6
    assert (whole.pixels == (200, 90, 30)).all() and (part.pixels == (200, 90, 30)).all()


def test_past_100_gigapixels_is_refused_from_the_header(tmp_path):
    options = {"tile": (8192, 8192), "compression": "zlib"}
    file = tiff((b"x" for _ in range(40 * 40)), shape=(40 * 8192, 40 * 8192), dtype="u1", **options)
    for read in (open_scene, lambda data: decode(data, 100), lambda data: check_header(io.BytesIO(data), b".tif")):
        with pytest.raises(ImageError, match="limit of 100 gigapixels"):
            read(file)


def test_a_region_outside_the_picture_is_refused():
    with open_scene(PHOTO) as opened, pytest.raises(InputError, match="300 wide and 200 high"):
        opened.read((290, 0, 11, 10), (5, 5))


def test_a_level_or_microns_choose_the_scale():
    file = pyramid(PHOTO, NOISE[:50, :75], description="Aperio Image Library\n|MPP = 0.2520")
    with open_scene(file) as opened:
        assert tiling_for(opened, 32, level=1) == tiling_for(opened, 32, microns=1) == Tiling(32, 4.0)
        assert tiling_for(opened, 32, microns=0.63).scale == pytest.approx(2.5)
        (tile,) = read_tiles(opened, Tiling(32, 4.0), [(128, 0, 128, 128)], WHOLE)
        np.testing.assert_array_equal(tile.pixels, NOISE[:32, 32:64])
        with pytest.raises(ImageError, match="no level 2, but levels 0 to 1"):
            tiling_for(opened, 32, level=2)
        with pytest.raises(ImageError, match="too coarse"):
            tiling_for(opened, 32, microns=0.01)
    with open_scene(PHOTO) as opened, pytest.raises(ImageError, match="does not state"):
        tiling_for(opened, 32, microns=1)


@pytest.mark.parametrize("fill", [0, 64, 243, 255])
def test_a_plain_fill_is_blank(fill):
    assert is_blank(decode(np.full((64, 64, 3), fill, np.uint8), WHOLE))


def test_one_star_on_black_is_not_blank():
    sky = np.zeros((256, 256, 3), np.uint8)
    sky[101, 77] = 200
    assert not is_blank(decode(sky, WHOLE))


@pytest.mark.parametrize("name", ["eurosat", "neu"])
def test_sea_forest_and_steel_are_not_blank(name):
    paths = sorted(path for path in shared(name).glob("*/*") if path.is_file())[::3]
    assert len(paths) > 500 and [path for path in paths if is_blank(decode(path, WHOLE))] == []


def test_glass_is_blank_and_pale_tissue_is_not():
    with open_scene(shared("field") / "slides" / "CMU-1-Small-Region.svs") as opened:
        tiles = list(read_tiles(opened, Tiling(256), regions(opened.size, Tiling(256)), WHOLE))
    stained = [(tile.pixels[..., 1] < 200).mean() for tile in tiles]
    glass = [tile for tile, share in zip(tiles, stained, strict=True) if share < 0.002]
    tissue = [tile.pixels for tile, share in zip(tiles, stained, strict=True) if share > 0.2]
    assert len(glass) > 30 and all(map(is_blank, glass))
    faded = (decode((243 * 0.85 + 0.15 * pixels).astype(np.uint8), WHOLE) for pixels in tissue)
    assert len(tissue) > 30 and not any(map(is_blank, faded))


def test_tiles_that_a_sparse_file_leaves_out_are_blank():
    tiles = (None if number == 1 else RAMP[:64, :64] for number in range(4))
    options = {"tile": (64, 64), "compression": "zlib", "tags": [(42113, "s", 0, "65535")]}
    with open_scene(tiff(tiles, shape=(128, 128, 3), dtype="u2", **options)) as opened:
        found = read_tiles(opened, Tiling(64), regions(opened.size, Tiling(64)), WHOLE)
        assert list(map(is_blank, found)) == [False, True, False, False]


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("codec", [None, "jpeg"])
def test_a_spoilt_header_gives_pixels_or_an_image_error(codec):
    file, rng, outcomes = pyramid(PHOTO[:64, :96], PHOTO[:64:2, :96:2], compression=codec), np.random.default_rng(0), []
    for _ in range(150):
        spoilt = bytearray(file)
        spoilt[rng.integers(8, 260)] = rng.choice([0, 1, 3, 64, 255])
        try:
            with open_scene(spoilt) as opened:
                outcomes.append(opened.read((0, 0, 1, 1), (1, 1)).pixels.shape)
        except ImageError:
            outcomes.append(None)
    assert set(outcomes) == {(1, 1, 3), None}
