"""A file's pixels must not change unless the decoder says so, or collections would keep vectors that are out of date.

After changing the decoder and its version, or adding a file to golden/, record again with
`python tests/images/test_golden_pixels.py`.
"""

from pathlib import Path

import numpy as np
import pytest

from pixkin.errors import MissingExtraError
from pixkin.images import decode
from pixkin.images.formats import HEAD_BYTES, sniff

RECORD = Path(__file__).with_name("golden_pixels.npz")
FILES = sorted(Path(__file__).with_name("golden").iterdir())
AREAS = (1536, 384, 96, 6)  # of 48 x 32 pixels: whole, and reduced by 2, by 4 and by 16


def computed(path):
    """For each area: the full size, the reduced size, and the pixels."""
    pictures = [decode.decode(path, area) for area in AREAS]
    sizes = np.array([(each.width, each.height, *each.pixels.shape) for each in pictures])
    return sizes, np.concatenate([each.pixels.ravel() for each in pictures])


def kind_of(path):
    return sniff(path.read_bytes()[:HEAD_BYTES], path.suffix.encode())


def agrees(path, record):
    sizes, pixels = computed(path)
    if not np.array_equal(sizes, record[f"{path.name} sizes"]):
        return False
    # Builds of the lossy codecs, and of Little CMS, may round differently. All else is exact.
    rounded = kind_of(path) in ("JPEG", "WEBP", "AVIF", "HEIF", "JXL") or "profile" in path.name
    gaps = np.split(np.abs(pixels.astype(int) - record[path.name]), sizes[:-1, 2:].prod(axis=1).cumsum())
    return all(each.max() <= 3 and each.mean() <= 0.5 if rounded else not each.any() for each in gaps)


def is_declared(path, record):
    return decode.pixels_changed_since(int(record["version"]), path.read_bytes(), path.suffix.encode())


def changed(path):
    return (
        f"{path.name} decodes to other pixels. Undo that, or in images/decode.py raise DECODER_VERSION and set "
        f"PIXELS_CHANGED_AT[{kind_of(path)!r}] to it. Then run {__file__}."
    )


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_pixels_change_only_with_the_decoders_version(path):
    from helpers import require

    with np.load(RECORD) as record:
        try:
            assert agrees(path, record), changed(path)
        except MissingExtraError as error:
            require(False, str(error))


def test_the_record_is_of_this_version():
    with np.load(RECORD) as record:
        assert record["version"] == decode.DECODER_VERSION, f"The decoder has a new version: run {__file__}."
    assert all(version <= decode.DECODER_VERSION for version in decode.PIXELS_CHANGED_AT.values())


def record_declared_changes():
    record = dict(np.load(RECORD)) if RECORD.exists() else {}
    for path in FILES:
        if path.name not in record or is_declared(path, record):
            record[f"{path.name} sizes"], record[path.name] = computed(path)
        elif not agrees(path, record):
            raise SystemExit(changed(path))
    np.savez_compressed(RECORD, **record | {"version": decode.DECODER_VERSION})


if __name__ == "__main__":
    record_declared_changes()
