"""The short way must give what the general readers give, or nothing."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from pixkin.images.pending import finish
from pixkin.images.plain_files import decode_plain
from pixkin.images.readers import read_header

AREA = 300


def samples(bands, seed=0):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(1, 60, 2), bands)
    values = rng.integers(rng.choice([2, 8, 256]), size=shape, dtype=np.uint8)
    return values[..., 0] if bands == 1 else values


def saved(values, kind, **options):
    Image.fromarray(values).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def by_tifffile(values, **options):
    tifffile.imwrite(buffer := io.BytesIO(), values, metadata=None, **options)
    return buffer.getvalue()


def taken(data, kind):
    """Whether the short way takes the file. If so, it must agree with the general readers."""
    if short := decode_plain(data, kind, AREA):
        general = finish(read_header(io.BytesIO(data), kind), AREA)
        assert (short.width, short.height, short.level) == (general.width, general.height, general.level)
        np.testing.assert_array_equal(short.pixels, general.pixels)
        assert short.pixels.flags.writeable and short.pixels.flags.c_contiguous
    return short is not None


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
def test_png_under_every_filter(bands):
    for seed in range(8):
        assert taken(saved(samples(bands, seed), "PNG", dpi=(72, 72)), "PNG")
        for name in ("NONE", "SUB", "UP", "AVG", "PAETH"):
            assert taken(imagecodecs.png_encode(samples(bands, seed), filter=imagecodecs.PNG.FILTER[name]), "PNG")


@pytest.mark.parametrize("bands", [1, 3])
def test_tiff_under_every_codec(bands):
    for seed in range(8):
        values = samples(bands, seed)
        for compression in (None, "tiff_lzw"):
            assert taken(saved(values, "TIFF", compression=compression), "TIFF")
        assert taken(by_tifffile(values, byteorder=">", rowsperstrip=7, compression="lzw", predictor=True), "TIFF")


def test_whatever_alters_the_look_is_left_to_the_general_readers():
    values, exif, text = samples(3), Image.Exif(), PngImagePlugin.PngInfo()
    exif[274] = 6
    text.add_text("XML:com.adobe.xmp", '<x tiff:Orientation="6"/>')
    more = {"save_all": True, "append_images": [Image.fromarray(255 - values)]}
    for options in ({"exif": exif}, {"icc_profile": b"any"}, more):
        assert not taken(saved(values, "PNG", **options), "PNG")
        assert not taken(saved(values, "TIFF", **options), "TIFF")
    for options in ({"transparency": (0, 0, 0)}, {"pnginfo": text}):
        assert not taken(saved(values, "PNG", **options), "PNG")
    for other in (values.astype(np.uint16), values.astype(np.int8), samples(4)):
        assert not taken(by_tifffile(other, photometric="rgb"), "TIFF")
    assert not taken(by_tifffile(samples(1), photometric="miniswhite"), "TIFF")


def test_a_png_with_sound_checksums_and_wrong_rows_is_not_taken():
    def png(rows):
        parts = (b"IHDR" + struct.pack(">II5B", 2, 2, 8, 0, 0, 0, 0), b"IDAT" + zlib.compress(rows), b"IEND")
        chunks = ((len(part) - 4).to_bytes(4) + part + zlib.crc32(part).to_bytes(4) for part in parts)
        return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)

    assert taken(png(b"\0ab\1cd"), "PNG")
    assert not any(taken(png(rows), "PNG") for rows in (b"\0ab", b"\0ab\1cd\0ef", b"\0ab\5cd"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("compression", ["png", None, "lzw"])
def test_damage_is_never_passed_where_the_general_readers_refuse_it(compression):
    rng, values = np.random.default_rng(0), samples(3, seed=1)
    kind = "PNG" if compression == "png" else "TIFF"
    sound = saved(values, kind) if kind == "PNG" else by_tifffile(values, compression=compression, rowsperstrip=9)
    assert taken(sound, kind)
    assert not any(taken(sound[:length], kind) for length in range(0, len(sound) - 4, 37))
    for at in (*range(300), *rng.integers(len(sound), size=100)):
        for value in (0, sound[at] ^ 1, sound[at] ^ 2, rng.integers(256)):
            taken(sound[:at] + bytes([value]) + sound[at + 1 :], kind)
