import io
import sys

import numpy as np
import pytest
import tifffile
from helpers import picture, require_module
from PIL import ImageOps

from pixkin.errors import ImageError
from pixkin.images.decode import decode

SCENE = picture(8, (480, 320))


@pytest.fixture(autouse=True)
def _extra():
    require_module("rawpy")


def dng(turn=1, preview=None, **sensor):
    """A Bayer mosaic of the scene. Its preview is tiny and black unless one is given."""
    linear = (np.asarray(SCENE) / 255) ** 2.2 * 4095
    rows, columns = np.indices(linear.shape[:2])
    mosaic = linear[rows, columns, rows % 2 + columns % 2].astype(np.uint16)
    preview = np.zeros((8, 12, 3), np.uint8) if preview is None else np.asarray(preview)
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "test"), (271, "s", 0, "Test"), (272, "s", 0, "One")]
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
    with tifffile.TiffWriter(buffer := io.BytesIO()) as writer:
        tags.append((274, "H", 1, turn))
        writer.write(preview, compression="jpeg", subfiletype=1, subifds=1, extratags=tags, metadata=None)
        writer.write(mosaic, photometric="cfa", extratags=pattern, metadata=None, **sensor)
    return buffer.getvalue()


def likeness(data, turn):
    stored = SCENE.copy()
    stored.getexif()[274] = turn
    upright, shown = ImageOps.exif_transpose(stored), decode(data, 24_576)
    assert (shown.width, shown.height) == upright.size
    return np.corrcoef(shown.pixels.ravel(), np.asarray(upright.reduce(2)).ravel())[0, 1]


@pytest.mark.parametrize("turn", range(1, 9))
def test_raw_is_developed_upright_and_not_read_from_its_preview(turn):
    assert likeness(dng(turn, preview=picture(9, SCENE.size)), turn) > 0.9


@pytest.mark.parametrize("turn", [1, 6, 7])
@pytest.mark.parametrize("compression", [52546, "zstd"])
def test_a_dng_that_cannot_be_developed_is_read_from_a_full_size_preview(turn, compression):
    assert likeness(dng(turn, preview=SCENE, compression=compression), turn) > 0.99


@pytest.mark.parametrize("compression", [52546, "zstd"])
def test_a_small_preview_is_never_used_and_the_file_is_not_called_damaged(compression):
    with pytest.raises(ImageError, match="not supported"):
        decode(dng(preview=SCENE.reduce(2), compression=compression), 1000)


def test_a_truncated_dng_is_damaged_though_its_preview_is_whole():
    with pytest.raises(ImageError, match="damaged or truncated"):
        decode(dng(preview=SCENE)[:-100_000], 1000)


def test_a_missing_extra_is_reported_and_tried_again(collection, tmp_path, monkeypatch):
    (folder := tmp_path / "raw").mkdir()
    (folder / "shot.DNG").write_bytes(dng())
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "rawpy", None)
        assert 'pip install ".[formats]"' in collection.index(folder).failed[0].reason
    assert collection.index().added == 1
