"""TIFF files: codecs, colour models, pyramids, stacks, bands, and every sample for the proof of copies."""

import io
import re
import struct
import tracemalloc

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import encoded, picture, shared
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from pixkin.errors import ImageError
from pixkin.images import tiff_samples
from pixkin.images.decode import decode
from pixkin.images.inputs import check_header
from pixkin.images.metadata import read_metadata
from pixkin.images.tiff import all_samples

WHOLE = 10**9
PHOTO = np.asarray(picture(3, (96, 64)))
GREYS = np.array([picture(seed, (96, 64)).convert("L") for seed in range(12)])
TEXTURE = np.random.default_rng(0).integers(40, 200, PHOTO.shape[:2], np.uint8)


def tiff(*pages, **file_options):
    """A file of pages, each an array or an array and tifffile's options."""
    with tifffile.TiffWriter(buffer := io.BytesIO(), **file_options) as writer:
        for page in pages:
            samples, options = page if isinstance(page, tuple) else (page, {})
            writer.write(samples, **{"metadata": None, **options})
    return buffer.getvalue()


def stack(samples, axes, kind="imagej", truncate=False, **metadata):
    options = {"photometric": "minisblack", "truncate": truncate, "metadata": {"axes": axes, **metadata}}
    return tiff((samples, options), **({} if kind == "shaped" else {kind: True}))


def retagged(data, **tags):
    with tifffile.TiffFile(buffer := io.BytesIO(data)) as file:
        for name, value in tags.items():
            file.pages.first.tags[name].overwrite(value)
    return buffer.getvalue()


def shown(data, area=WHOLE, bands=None):
    return decode(data, area, bands).pixels


def distance(first, second):
    return np.abs(np.atleast_3d(first).astype(int) - np.atleast_3d(second)).mean()


def counts(data):
    found = read_metadata(data, b".tif")
    return found.frames, found.bands


def samples_of(data):
    return np.concatenate(list(all_samples(io.BytesIO(data))))


def flat(level, side):
    return np.full((side, side, 3), level, np.uint8)


@pytest.mark.parametrize(
    "codec", ["jpeg2000", 33005, "webp", "jpegxl", "lerc", "png", "zstd", "lzma", "jpegxr", "jpeg"]
)
@pytest.mark.parametrize("tile", [None, (48, 80)])
def test_codecs_agree_with_tifffile(codec, tile):
    data = tiff((PHOTO, {"compression": codec, "tile": tile}))
    assert distance(shown(data), tifffile.imread(io.BytesIO(data))) < 0.5
    assert distance(shown(data), PHOTO) < 5


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "CMYK", "LAB", "YCbCr"])
def test_big_endian_bigtiff_looks_like_the_ordinary_file(mode):
    ordinary = encoded(picture(3).convert(mode), "TIFF")
    page = tifffile.TiffFile(io.BytesIO(ordinary)).pages.first
    options = {"photometric": page.photometric, "colormap": page.colormap, "extrasamples": page.extrasamples}
    big = tiff((page.asarray(), options), bigtiff=True, byteorder=">")
    assert distance(shown(big), picture(3) if mode == "YCbCr" else shown(ordinary)) < 1


def test_aperio_ycbcr_is_converted():
    ycbcr = np.asarray(Image.fromarray(PHOTO).convert("YCbCr"))
    tile = imagecodecs.jpeg2k_encode(ycbcr, codecformat="j2k", mct=False)
    options = {"shape": PHOTO.shape, "dtype": "uint8", "tile": (64, 96), "compression": 33003, "photometric": "rgb"}
    assert distance(shown(tiff((iter([tile]), options))), PHOTO) < 1


def test_old_style_jpeg():
    path = shared("field") / "other/ojpeg-tile.tif"
    with Image.open(path) as image:
        assert distance(shown(path), image.convert("RGB")) == 0
        assert distance(shown(path, bands=[2]), image.convert("RGB").getchannel("G")) == 0
        assert np.array_equal(samples_of(path.read_bytes()), image)


def test_a_palette_of_16_bits():
    palette = np.random.default_rng(0).integers(0, 65536, (3, 65536), np.uint16)
    indices = GREYS[0].astype(np.uint16) * 200
    data = tiff((indices, {"photometric": "palette", "colormap": palette}))
    assert distance(shown(data), palette.T[indices] >> 8) == 0
    assert np.array_equal(samples_of(data), palette.T[indices])


@pytest.mark.parametrize(("dtype", "top"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)])
@pytest.mark.parametrize("kind", ["assocalpha", "unassalpha"])
@pytest.mark.parametrize("grey", [False, True])
def test_alpha_is_applied_once(dtype, top, kind, grey):
    colour = np.tile(np.linspace(0, 1, 64)[:, None, None], (1, 96, 1 if grey else 3))
    alpha = np.tile(np.linspace(0, 1, 96)[:, None], (64, 1, 1))
    stored = np.dstack([colour * alpha if kind == "assocalpha" else colour, alpha]) * top + 0.5 * (top > 1)
    data = tiff((stored.astype(dtype), {"photometric": "minisblack" if grey else "rgb", "extrasamples": [kind]}))
    assert distance(shown(data), np.rint(255 * (colour * alpha + 1 - alpha))) < 1


@pytest.mark.parametrize("kind", ["assocalpha", "unassalpha"])
@pytest.mark.parametrize("codec", [None, "zstd"])
@pytest.mark.parametrize("calm", [False, True])
def test_near_infrared_is_not_transparency(kind, codec, calm):
    scene = PHOTO // 2 + TEXTURE[..., None] % 3
    infrared = 100 + TEXTURE % 3 if calm else TEXTURE
    scene = np.broadcast_to(infrared[..., None] + 50, PHOTO.shape) if calm else scene
    data = tiff((np.dstack([scene, infrared]), {"extrasamples": [kind], "compression": codec}))
    assert distance(shown(data), scene) == 0
    assert distance(shown(data, bands=[4, 1, 2]), np.dstack([infrared, scene[..., :2]])) == 0


ROWS, COLUMNS = np.indices(PHOTO.shape[:2])
REAL_ALPHA = {
    "mask": (TEXTURE > 100) * 255,
    "soft edge": np.clip(900 - 30 * np.hypot(ROWS - 32, COLUMNS - 48), 0, 255),
    "ramp": 20 + COLUMNS * 2.3,
    "dithered ramp": 20 + COLUMNS + TEXTURE % 3,
    "glow": 250 - 3 * np.hypot(ROWS - 32, COLUMNS - 48),
    "veil": ROWS * 0 + 128,
    "smoke": TEXTURE * (COLUMNS > 50),
}


@pytest.mark.parametrize("name", REAL_ALPHA)
def test_real_alpha_is_transparency(name):
    image = Image.fromarray(np.dstack([PHOTO, REAL_ALPHA[name].astype(np.uint8)]))
    assert distance(shown(encoded(image, "TIFF")), shown(encoded(image, "PNG"))) == 0


@pytest.mark.parametrize(("dtype", "mark"), [(np.float32, "-3.4e+38"), (np.int16, "-9999"), (np.uint16, "65535")])
def test_no_data_does_not_flatten_a_picture(dtype, mark):
    samples = (GREYS[0] // 64 + 500.0).astype(dtype)  # too few values for the mark to pass as an outlier
    samples[:30] = float(mark)
    assert np.ptp(shown(tiff((samples, {"extratags": [(42113, "s", 0, mark)]})))[30:]) > 20


@pytest.mark.parametrize("planar", [False, True])
def test_bands_choose_samples(planar):
    samples = GREYS[:5] if planar else np.dstack(GREYS[:5])
    data = tiff((samples, {"photometric": "minisblack", "planarconfig": 1 + planar, "compression": "lzw"}))
    assert distance(shown(data, bands=[5, 1, 5]), np.dstack(GREYS[[4, 0, 4]])) == 0
    assert distance(shown(data, bands=[4]), GREYS[3]) == 0
    assert distance(shown(data, bands=[6, 2, 1]), np.dstack(GREYS[:3])) == 0


def test_a_file_of_few_bands_ignores_those_it_lacks():
    assert distance(shown(tiff(PHOTO), bands=[4, 3, 2]), PHOTO) == 0
    assert distance(shown(tiff(PHOTO), bands=[3, 2, 1]), PHOTO[..., ::-1]) == 0
    assert distance(shown(tiff(GREYS[0]), bands=[3, 2, 1]), GREYS[0]) == 0


@pytest.mark.parametrize(
    ("tags", "named"),
    [
        ({"Compression": 34661}, "JBIG compression"),
        ({"Compression": 48124}, "JETRAW compression"),
        ({"Compression": 4242}, "number 4242 compression"),
        ({"PhotometricInterpretation": 32845}, "colour model LOGLUV"),
    ],
)
def test_what_is_unsupported_is_named(tags, named):
    with pytest.raises(ImageError, match=f"{named}.* is not supported") as caught:
        shown(retagged(tiff(PHOTO), **tags))
    assert "damaged" not in str(caught.value)


@pytest.mark.parametrize("options", [{"subfiletype": 1, "subifds": 1}, {"subfiletype": 1}, {}])
def test_a_thumbnail_in_front_is_passed_over(options):
    data = tiff((GREYS[0, :16, :24], options), PHOTO)
    assert distance(shown(data), PHOTO) == 0
    assert counts(data) == (1, 3)


def pyramid(kind):
    """Each level has a grey of its own, and a slide's photos are white."""
    tiled, reduced = {"tile": (32, 32)}, {"tile": (32, 32), "subfiletype": 1}
    levels = [(flat(20, 128), reduced), (flat(30, 64), reduced)]
    if kind == "aperio":
        first, label = ({"description": f"Aperio Image Library\n{text}"} for text in ("256x256", "label 32x32"))
        photos = [(flat(255, 32), {"subfiletype": 1, **label}), (flat(255, 16), {"subfiletype": 9})]
        return tiff((flat(10, 256), tiled | first), flat(99, 50), *((each, tiled) for each, _ in levels), *photos)
    if kind == "overviews":
        mask = (np.ones((256, 256), bool), {"subfiletype": 4, "photometric": "mask"})
        return tiff((flat(10, 256), tiled), mask, *levels)
    options = {"subifds": 2, "metadata": {} if kind == "ome" else None}
    label = [(flat(255, 300), {"metadata": {"Name": "label image"}})] * (kind == "ome")
    return tiff((flat(10, 256), tiled | options), *levels, *label, ome=kind == "ome")


@pytest.mark.parametrize("kind", ["aperio", "overviews", "subifds", "ome"])
def test_a_pyramid_is_read_from_the_smallest_level_that_suffices(kind):
    data = pyramid(kind)
    for side, level in ((256, 10), (129, 10), (128, 20), (65, 20), (64, 30), (8, 30)):
        found = decode(data, side * side)
        assert (found.width, found.height, np.unique(found.pixels).tolist()) == (256, 256, [level])
        assert len(found.pixels) >= side
    assert counts(data) == (1, 3)
    assert np.array_equal(samples_of(data), flat(10, 256))


def test_every_level_is_turned_upright():
    turned = {"tile": (16, 16), "extratags": [(274, "H", 1, 6)]}
    data = tiff((PHOTO, turned), (PHOTO[::2, ::2], {"tile": (16, 16), "subfiletype": 1}))
    for area, step in ((WHOLE, 1), (32 * 48, 2)):
        found = decode(data, area)
        assert (found.width, found.height) == (64, 96)
        assert distance(found.pixels, np.rot90(PHOTO[::step, ::step], -1)) == 0


def test_the_limit_is_for_the_level_that_is_decoded():
    side, tile = 45 * 1024, imagecodecs.zlib_encode(flat(0, 1024))
    options = {"shape": (side, side, 3), "dtype": "uint8", "tile": (1024, 1024), "compression": "zlib"}
    data = tiff((iter([tile] * 45**2), options), (flat(7, 360), {"tile": (64, 64), "subfiletype": 1}))
    check_header(io.BytesIO(data), b".tif")
    found = decode(data, 300 * 300)
    assert (found.width, found.height, found.pixels.max()) == (side, side, 7)
    with pytest.raises(ImageError, match="limit of 500 megapixels"):
        decode(data, WHOLE)


@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
def test_channels_are_a_composite_and_depth_a_projection(kind):
    planes = GREYS.reshape(4, 3, 64, 96)
    data = stack(planes, "ZCYX", kind)
    assert distance(shown(data), np.dstack(planes.max(axis=0))) == 0
    assert distance(shown(data, bands=[3]), planes[:, 2].max(axis=0)) == 0
    assert distance(shown(data, bands=[3, 2, 1]), np.dstack(planes.max(axis=0)[::-1])) == 0
    assert counts(data) == (4, 3)
    assert np.array_equal(samples_of(data).reshape(3, 4, 64, 96), planes.swapaxes(0, 1))


def test_channels_have_their_stated_colours():
    ramp, none = np.arange(256, dtype=np.uint8), np.zeros(256, np.uint8)
    tables = [np.array([none, none, ramp]), np.array([ramp, ramp, none])]
    blue, yellow = struct.unpack(">2i", bytes([0, 0, 255, 255, 255, 255, 0, 255]))
    for data in (
        stack(GREYS[:2], "CYX", LUTs=tables),
        stack(GREYS[:2], "CYX", "ome", Channel={"Color": [blue, yellow]}),
    ):
        assert distance(shown(data), np.dstack(GREYS[[1, 1, 0]])) == 0
    white = stack(GREYS[:3], "CYX", "ome", Channel={"Color": [-1] * 3})
    assert distance(shown(white), np.dstack(GREYS[:3])) == 0


def test_a_stack_with_one_directory_is_read_whole():
    data = stack(GREYS, "ZYX", truncate=True)
    assert len(tifffile.TiffFile(io.BytesIO(data)).pages) == 1
    assert distance(shown(data), GREYS.max(axis=0)) == 0
    assert counts(data) == (12, 1)
    with pytest.raises(ImageError, match="truncated"):
        shown(data[: len(data) // 2])


@pytest.mark.parametrize(("kind", "claim"), [("ome", 'SizeZ="{}"'), ("imagej", "slices={}")])
def test_an_impossible_count_of_planes_is_ignored(kind, claim):
    data = stack(GREYS // 2, "ZYX", kind)
    description = tifffile.tiffcomment(io.BytesIO(data)).replace(claim.format(12), claim.format(10**12))
    assert distance(shown(retagged(data, ImageDescription=description)), GREYS.max(axis=0) // 2) == 0


def test_an_ome_file_may_be_renamed():
    data = stack(GREYS[:3], "CYX", "ome")
    link = '<UUID FileName="old.ome.tif">urn:uuid:1</UUID></TiffData>'
    description = re.sub("(<TiffData[^>]*)/>", rf"\1>{link}", tifffile.tiffcomment(io.BytesIO(data)))
    assert link in description
    assert distance(shown(retagged(data, ImageDescription=description)), np.dstack(GREYS[:3])) == 0


def test_a_time_series_is_shown_by_its_middle_unless_that_is_blank():
    frames = GREYS[:5].copy()
    assert distance(shown(stack(frames, "TYX")), frames[2]) == 0
    frames[2] = 0
    assert distance(shown(stack(frames, "TYX")), frames[3]) == 0


@pytest.mark.parametrize("blank", [0, 255])
def test_like_planes_are_projected(blank):
    data = tiff(np.full_like(GREYS[0], blank), *GREYS[:3] // 2)
    assert distance(shown(data), (GREYS[:3] // 2).max(axis=0)) == 0


def sheet(text, mode, size=(300, 400)):
    paper = Image.fromarray(np.random.default_rng(1).integers(240, 246, size[::-1], np.uint8))
    ImageDraw.Draw(paper).text((20, 30), text, fill=0)
    return paper.convert(mode, dither=Image.Dither.NONE)


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
@pytest.mark.parametrize("cover", [None, (300, 400), (310, 390)])
def test_a_document_is_shown_by_its_first_page_with_something_on_it(mode, cover):
    pages = ([sheet("", mode, cover)] if cover else []) + [sheet("Invoice", mode), sheet("Terms", mode)]
    found = decode(encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:]), WHOLE)
    assert (found.width, found.height) == (300, 400)
    assert distance(found.pixels, pages[-2].convert("RGB")) == 0


def test_a_deep_stack_is_never_held_whole():
    planes = np.random.default_rng(0).integers(0, 4096, (200, 256, 256), np.uint16)
    data = stack(planes, "ZYX")
    tracemalloc.start()
    try:
        shown(data)
        assert sum(piece.size for piece in all_samples(io.BytesIO(data))) == planes.size
        assert tracemalloc.get_traced_memory()[1] < planes.nbytes / 4
    finally:
        tracemalloc.stop()


@given(
    st.tuples(st.integers(1, 2), st.integers(2, 40), st.integers(2, 40), st.integers(2, 5)),
    st.sampled_from(["u1", "u2", "i4", "f4"]),
    st.sampled_from([{}, {"rowsperstrip": 3}, {"tile": (16, 32)}, {"volumetric": True, "tile": (2, 16, 16)}]),
    st.sampled_from([{}, {"compression": "lzw"}, {"compression": "zlib", "predictor": True}]),
    st.booleans(),
    st.sampled_from("<>"),
)
def test_all_samples_do_not_depend_on_how_they_are_stored(shape, dtype, cut, codec, planar, order):
    samples = np.random.default_rng(0).integers(0, 255, shape).astype(dtype)
    stored = np.moveaxis(samples, 3, 0 if "volumetric" in cut else 1) if planar else samples
    data = tiff((stored, {"photometric": 1, "planarconfig": 1 + planar, **cut, **codec}), byteorder=order)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiff_samples, "_PIECE_SAMPLES", 7 * shape[2] * shape[3])
        pieces = list(all_samples(io.BytesIO(data)))
    expected = [plane[top : top + 7] for plane in samples for top in range(0, shape[1], 7)]
    for piece, rows in zip(pieces, expected, strict=True):
        np.testing.assert_array_equal(piece, rows, strict=True)


@pytest.mark.parametrize(
    "name",
    [
        "slides/CMU-1-Small-Region.svs",
        "geo/cogeo.tif",
        "geo/RGBA.uint16.tif",
        "microscopy/multi-channel-z-series.ome.tif",
    ],
)
def test_all_samples_of_real_files_agree_with_tifffile(name):
    path = shared("field") / name
    assert np.array_equal(samples_of(path.read_bytes()).ravel(), tifffile.imread(path).ravel())
