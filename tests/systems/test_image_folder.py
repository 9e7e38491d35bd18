"""torchvision's ImageFolder passes over, in silence, every file whose ending is not one of these."""

import logging

import numpy as np
import pillow_heif
import pytest
from helpers import not_on_windows, picture
from PIL import Image

from pixkin.errors import InputError

ENDINGS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
FORMATS = {"0.JPG": "JPEG", "1.gif": "GIF", "2.avif": "AVIF", "3.heic": "HEIF", "4": "PNG", "5.jp2": "JPEG2000"}


@pytest.fixture
def mixed(collection, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for seed, (name, kind) in enumerate(FORMATS.items()):
        if kind == "HEIF":
            pillow_heif.from_pillow(picture(seed)).save(folder / name, quality=95)
        else:
            picture(seed).save(folder / name, kind)
    collection.index(folder)
    collection.label({folder / name: "ab"[seed % 2] for seed, name in enumerate(FORMATS)})
    return collection


@pytest.mark.parametrize("copy", [False, True])
def test_each_picture_is_read_exactly_once_and_its_original_is_there(mixed, tmp_path, caplog, copy):
    out = tmp_path / "out"
    with caplog.at_level(logging.INFO, "pixkin"):
        for _ in range(2):
            assert mixed.export("classes", out, copy=copy, replace=True).count == 6
    assert "beside 5 files" in caplog.text
    read = sorted((path for path in out.glob("*/*") if path.name.lower().endswith(ENDINGS)), key=lambda path: path.name)
    for seed, (name, path) in enumerate(zip(FORMATS, read, strict=True)):
        with Image.open(path, formats=["JPEG", "PNG"]) as image:
            assert np.abs(np.asarray(image.convert("RGB"), float) - picture(seed)).mean() < 8
        assert (out / "ab"[seed % 2] / name).read_bytes() == (tmp_path / "in" / name).read_bytes()


@not_on_windows
def test_a_rendition_that_was_edited_or_is_the_last_copy_is_not_replaced(mixed, tmp_path):
    for name in ("edited", "last"):
        mixed.export("classes", tmp_path / name)
    picture(9).save(tmp_path / "edited" / "b" / "1.gif.png")
    with pytest.raises(InputError, match="has been changed"):
        mixed.export("classes", tmp_path / "edited", replace=True)
    (tmp_path / "in" / "1.gif").unlink()
    with pytest.raises(InputError, match="last copy"):
        mixed.export("classes", tmp_path / "last", replace=True)
