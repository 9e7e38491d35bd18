import io
import sys
from datetime import datetime
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from helpers import picture, require_module

from pixkin.errors import ImageError, NoPictureError
from pixkin.images.decode import decode
from pixkin.images.dicom import metadata_of

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")

RAMP = np.arange(64 * 64, dtype=np.uint16).reshape(64, 64)


@pytest.fixture(autouse=True)
def pydicom():
    return require_module("pydicom")


def sample(name):
    """One of the files that are installed with pydicom."""
    return Path(require_module("pydicom").__file__).parent / "data" / "test_files" / name


def item(**elements):
    dataset = require_module("pydicom").Dataset()
    dataset.update(elements)
    return dataset


def dataset(samples=RAMP, photometric="MONOCHROME2", bits=12, **elements):
    made = item(SOPClassUID="1.2.840.10008.5.1.4.1.1.7")
    made.set_pixel_data(samples, photometric, bits)
    made.update(elements)
    return made


def saved(dataset):
    dataset.save_as(buffer := io.BytesIO(), enforce_file_format=True)
    return buffer.getvalue()


def shown(source):
    return decode(source, 10**9).pixels.astype(int)


def grey(dataset):
    return shown(saved(dataset))[..., 0]


@pytest.mark.parametrize(
    ("name", "twin", "tolerance"),
    [
        *(
            (f"MR_small_{coding}.dcm", "MR_small.dcm", 0)
            for coding in ("RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless")
        ),
        ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb_rle.dcm", 0),
        ("SC_rgb_rle_16bit.dcm", "SC_rgb_rle.dcm", 0),
        ("SC_rgb_jls_lossy_line.dcm", "SC_rgb_rle.dcm", 2),
        ("SC_rgb_jpeg_dcmtk.dcm", "SC_rgb_rle.dcm", 2),
        ("SC_ybr_full_422_uncompressed.dcm", "SC_rgb_rle.dcm", 4),
    ],
)
def test_every_coding_shows_the_same_picture(name, twin, tolerance):
    assert np.abs(shown(sample(name)) - shown(sample(twin))).mean() <= tolerance


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
@pytest.mark.parametrize("seed", range(4))
def test_rescale_and_window_agree_with_pydicom(pydicom, function, seed):
    slope, centre, width = np.random.default_rng(seed).integers(1, (4, 2000, 1500)).tolist()
    made = dataset(RescaleSlope=slope, RescaleIntercept=-1024, WindowCenter=[centre, 0], WindowWidth=[width, 9])
    made.VOILUTFunction = function
    windowed = pydicom.pixels.apply_windowing(pydicom.pixels.apply_modality_lut(RAMP, made), made)
    assert np.abs(grey(made) - (windowed + 1024) / (4095 * slope) * 255).max() < 0.51


@pytest.mark.parametrize("window", [{}, {"WindowCenter": 900, "WindowWidth": 700}])
def test_monochrome1_is_the_negative(window):
    assert (grey(dataset(photometric="MONOCHROME1", **window)) == 255 - grey(dataset(**window))).all()


def test_a_table_of_values_of_interest_is_applied():
    table = np.rint(np.sqrt(np.arange(4096) / 4095) * 1023).astype("<u2")
    lut = item()
    lut.add_new("LUTDescriptor", "US", [4096, 0, 10])
    lut.add_new("LUTData", "OW", table.tobytes())
    assert np.abs(grey(dataset(VOILUTSequence=[lut])) - np.sqrt(RAMP / 4095) * 255).max() < 1


def test_a_palette_is_applied():
    indexed = picture(1).quantize(256)
    colours = np.reshape(indexed.getpalette(), (-1, 3)).astype("<u2") * 257
    made = dataset(np.asarray(indexed), "PALETTE COLOR", 8)
    for name, table in zip(("Red", "Green", "Blue"), colours.T, strict=True):
        made.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [len(table), 0, 16])
        made.add_new(f"{name}PaletteColorLookupTableData", "OW", table.tobytes())
    assert (shown(saved(made)) == np.asarray(indexed.convert("RGB"))).all()


@pytest.mark.parametrize("name", ["693_J2KI", "J2K_pixelrep_mismatch", "JPEG2000", "examples_jpeg2k", "SC_rgb_gdcm_KY"])
def test_jpeg_2000_agrees_with_pydicoms_own_decoding(pydicom, name):
    plain = pydicom.dcmread(sample(f"{name}.dcm"))
    samples = plain.pixel_array
    plain.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    del plain.PixelData
    plain.set_pixel_data(samples, "RGB" if samples.ndim == 3 else "MONOCHROME2", plain.BitsStored)
    assert np.abs(shown(sample(f"{name}.dcm")) - shown(saved(plain))).mean() < 0.5


def test_a_jpx_that_pillow_fails_on_is_read_inside_dicom_and_alone(pydicom):
    path = sample("GDCMJ2K_TextGBR.dcm")
    alone = shown(pydicom.encaps.get_frame(pydicom.dcmread(path).PixelData, 0))
    assert (alone == shown(path)).all()
    assert [np.ptp(alone[rows], axis=2).max() > 200 for rows in np.s_[:120, 320:]] == [True, False]  # words on grey


def test_signed_lossless_jpeg_keeps_its_sign(pydicom):
    values = RAMP.astype(np.int16) - 2048
    made = dataset(values, WindowCenter=0, WindowWidth=3000)
    expected = grey(made)
    frame = imagecodecs.jpeg8_encode(values.view(np.uint16) & 0xFFF, lossless=True, bitspersample=12)
    made.PixelData = pydicom.encaps.encapsulate([frame])
    made.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    assert (grey(made) == expected).all()


@pytest.mark.parametrize(("blank", "expected"), [((), 2), ((1, 2, 3, 4), 0)])
def test_the_middle_frame_is_shown_unless_it_is_blank(blank, expected):
    frames = np.stack([np.asarray(picture(seed).convert("L")) * (seed not in blank) for seed in range(5)])
    assert (grey(dataset(frames, bits=8)) == frames[expected]).all()


def test_an_enhanced_file_has_its_settings_by_frame():
    rescale, window = {"RescaleSlope": 2, "RescaleIntercept": -1000}, {"WindowCenter": 40, "WindowWidth": 400}
    made = dataset(
        np.stack([RAMP] * 3),
        SharedFunctionalGroupsSequence=[item(PixelValueTransformationSequence=[item(**rescale)])],
        PerFrameFunctionalGroupsSequence=[item(), item(FrameVOILUTSequence=[item(**window)]), item()],
    )
    assert (grey(made) == grey(dataset(**rescale, **window))).all()


def test_any_name_will_do_and_files_with_no_picture_are_no_failures(collection, tmp_path):
    (folder := tmp_path / "study").mkdir()
    names = ("IM0001", "1.2.840.5", "slice.tif", "slice.dcm")
    for number, name in enumerate(names):
        (folder / name).write_bytes(b"II*\0\x08\0\0\0" + saved(dataset(RAMP >> number))[8:])
    dataset(RAMP.T.copy()).save_as(folder / "no preamble.DCM")
    for name in ("rtplan.dcm", "test-SR.dcm", "waveform_ecg.dcm", "dicomdirtests/DICOMDIR"):
        (folder / Path(name).name).write_bytes(sample(name).read_bytes())
    report = collection.index(folder)
    assert (report.added, list(report.failed)) == (5, [])


def test_without_the_extra_a_file_is_reported_and_tried_again(collection, tmp_path, monkeypatch):
    (folder := tmp_path / "study").mkdir()
    (folder / "IM0001").write_bytes(saved(dataset()))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pydicom", None)
        assert "DICOM needs the formats extra" in collection.index(folder).failed[0].reason
    assert collection.index().added == 1


@pytest.mark.parametrize("syntax", ["MPEG2MPML", "JPEG2000MC"])
def test_a_syntax_with_no_decoder_is_named(pydicom, syntax):
    made = dataset(PixelData=pydicom.encaps.encapsulate([b"coded!"]))
    made.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    with pytest.raises(ImageError, match=r"(MPEG2|JPEG 2000 Part 2).* is not supported"):
        shown(saved(made))


def test_a_truncated_image_is_a_failure():
    data = saved(dataset())
    for length in (len(data) - 100, data.index(b"\x28\0\x10\0")):
        with pytest.raises(ImageError, match=r"truncated|cut short"):
            shown(data[:length])


def test_the_label_of_a_slide_is_never_read():
    made = dataset(SOPClassUID="1.2.840.10008.5.1.4.1.1.77.1.6", ImageType=["ORIGINAL", "PRIMARY", "LABEL", "NONE"])
    with pytest.raises(NoPictureError):
        shown(saved(made))


@pytest.mark.parametrize(
    ("elements", "taken"),
    [
        ({"AcquisitionDateTime": "20240506070809.25+0200"}, datetime(2024, 5, 6, 7, 8, 9)),
        ({"AcquisitionDate": "20240506", "AcquisitionTime": "0708"}, datetime(2024, 5, 6, 7, 8)),
        ({"AcquisitionDate": "2024.05.06", "AcquisitionTime": "07:08:09.50"}, datetime(2024, 5, 6, 7, 8, 9)),
        ({"AcquisitionDate": "00000000", "AcquisitionTime": "000000", "PatientBirthDate": "19700101"}, None),
    ],
)
def test_metadata(elements, taken):
    assert metadata_of(io.BytesIO(saved(dataset(np.stack([RAMP] * 3), **elements)))) == (3, 1, taken)


@pytest.mark.parametrize("width", [0.004, 0.4, 1, 2])
def test_a_narrow_window_on_fractional_values(width):
    made = dataset(RescaleSlope=width / 4000, RescaleIntercept=0, WindowCenter=width / 2, WindowWidth=width)
    assert np.abs(grey(made) - (RAMP / 4000).clip(0, 1) * 255).max() < 1


@pytest.mark.parametrize(
    ("elements", "shape"),
    [
        ({"PixelAspectRatio": [2, 1]}, (128, 64)),
        ({"PixelSpacing": [0.5, 0.75]}, (64, 96)),
        ({"PixelAspectRatio": [0, 0]}, (64, 64)),
    ],
)
def test_pixels_are_made_square(elements, shape):
    found = decode(saved(dataset(**elements)), 10**9)
    assert found.pixels.shape[:2] == (found.height, found.width) == shape
