import errno
import io
import os
import struct

import numpy as np
import pytest
import tifffile
from helpers import encoded, picture

from pixkin.images import decode
from pixkin.indexing import reading


@pytest.fixture(autouse=True)
def _every_file_is_a_stream(monkeypatch):
    monkeypatch.setattr("pixkin.images.inputs.WHOLE_FILE_BYTES", 0)


def read(path, monkeypatch, good_reads=10**9):
    """Read a file on a share that is lost, as Windows reports it, after so many reads. Also gives the reads made."""
    left = good_reads

    class Share(io.FileIO):
        def readinto(self, buffer):
            nonlocal left
            left -= 1
            if left < 0:
                raise OSError(errno.EINVAL, "Invalid argument")
            return super().readinto(buffer)

    monkeypatch.setattr(reading, "open", lambda name, *_, **__: Share(name), raising=False)
    monkeypatch.setattr(reading, "decoded_area", lambda descriptors: 1000)
    monkeypatch.setattr(reading, "checked_values", lambda descriptor, shown: shown.pixels)
    return reading.read_file(os.fsencode(path), [None], {}), good_reads - left


@pytest.mark.parametrize("kind", ["AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "TIFF", "WEBP"])
def test_a_share_lost_at_any_read_is_not_damage_and_is_tried_again(kind, tmp_path, monkeypatch):
    (path := tmp_path / "photo.jpg").write_bytes(encoded(picture(1, (200, 150)), kind))
    whole, reads = read(path, monkeypatch)
    assert whole.size == path.stat().st_size and reads > 2
    assert (whole.values[0] == decode.decode(path.read_bytes(), 1000).pixels).all()
    for good_reads in range(reads):
        lost, _ = read(path, monkeypatch, good_reads)
        assert (lost.problem, lost.retry, lost.unreachable) == ("invalid argument", True, True)


@pytest.mark.parametrize("offset", [2**40, 2**62, 2**63 - 2, 2**64 - 1])
def test_a_bad_offset_is_damage_and_is_not_tried_again(offset, tmp_path, monkeypatch):
    tifffile.imwrite(path := tmp_path / "scan.tif", np.zeros((8, 8), np.uint16), bigtiff=True)
    with tifffile.TiffFile(path) as file:
        place = file.pages.first.tags["StripOffsets"].valueoffset
    data = bytearray(path.read_bytes())
    struct.pack_into("<Q", data, place, offset)
    path.write_bytes(data)
    failed, _ = read(path, monkeypatch)
    assert "truncated" in failed.problem and not failed.retry


def test_a_content_held_with_decoder_0_is_described_anew(tmp_path, monkeypatch):
    (path := tmp_path / "photo.jpg").write_bytes(encoded(picture(1), "JPEG"))
    digest = read(path, monkeypatch)[0].hash
    again = [reading.read_file(os.fsencode(path), [None], {digest: reading.Held(decoder, [])}) for decoder in (0, 1)]
    assert [list(each.values) for each in again] == [[0], []]
