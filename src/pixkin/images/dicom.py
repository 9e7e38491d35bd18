"""DICOM, through pydicom. No element about the patient is ever looked at."""

import re
import struct
from contextlib import suppress
from datetime import datetime
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps

from pixkin.arrays import Array
from pixkin.errors import ImageError, NoPictureError
from pixkin.images.depth import to_eight_bits
from pixkin.images.extras import require_extra
from pixkin.images.limits import check_size
from pixkin.images.pending import Pending

_GREY = ("MONOCHROME1", "MONOCHROME2")
_COLOUR = ("PALETTE COLOR", "RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")
_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_WHOLE_SLIDE = "1.2.840.10008.5.1.4.1.1.77.1.6"  # the SOP class
_FRAMES_TRIED = 16  # spread over the file, when the middle one is blank
_MOST_ASPECT = 20  # of a pixel; a greater one is taken for a mistake
# Transfer syntaxes that pydicom decodes in full only with further packages, and imagecodecs' decoder for each.
_CODECS = {
    f"1.2.840.10008.1.2.4.{number}": codec
    for codec, numbers in {"jpeg8": (51, 57, 70), "jpegls": (80, 81), "jpeg2k": (90, 91, 201, 202, 203)}.items()
    for number in numbers
}


def read_dicom(stream: IO[bytes]) -> Pending:
    """Read a DICOM file's header. Of several frames the middle one is shown, unless it is blank."""
    header = _read(stream, stop_before_pixels=True)
    _check_picture(header)
    frames, size = _frame_count(header), _square_size(header)

    def load(factor: int) -> tuple[Image.Image, int]:
        source = _pixel_source(stream, header)
        spread = range(0, frames, -(-frames // _FRAMES_TRIED))
        for index in sorted({frames // 2, *spread}, key=lambda each: abs(each - frames // 2)):
            samples = _frame(source, header, index)
            if (samples != samples[0, 0]).any():
                break
        image = _grey(samples, header, index) if header.PhotometricInterpretation in _GREY else _colour(samples, header)
        return image.resize(size), 1

    return Pending(*size, load, profile=header.get("ICCProfile"), weight=6)


def metadata_of(stream: IO[bytes]) -> tuple[int, int, datetime | None]:
    """Frames, bands and the local time of acquisition, which are the first three fields of `Metadata`."""
    header = _read(stream, stop_before_pixels=True)
    taken = None
    # Old files write 1997.04.30 and 11:29:36. Minutes and seconds may be left out.
    date = str(header.get("AcquisitionDate") or "").replace(".", "")
    time = str(header.get("AcquisitionTime") or "").replace(":", "")
    for text in (header.get("AcquisitionDateTime"), date + time):
        if found := re.match(r"\d{10,14}", str(text or "")):
            with suppress(ValueError):
                taken = taken or datetime.strptime(found[0].ljust(14, "0"), "%Y%m%d%H%M%S")
    return _frame_count(header), header.get("SamplesPerPixel") or 1, taken


def _read(stream: IO[bytes], **options: Any) -> Any:
    require_extra("pydicom", "DICOM")
    import pydicom

    stream.seek(0)
    return pydicom.dcmread(stream, force=True, **options)  # old files have no preamble


def _frame_count(header: Any) -> int:
    return max(1, int(header.get("NumberOfFrames") or 1))


def _square_size(header: Any) -> tuple[int, int]:
    """Width and height in square pixels, where the shorter side of the file's own is one."""
    spacing = _settings(header, 0, "PixelMeasuresSequence").get("PixelSpacing")
    with suppress(TypeError, ValueError, ZeroDivisionError):
        tall, wide = map(float, header.get("PixelAspectRatio") or spacing)
        if 1 / _MOST_ASPECT <= (aspect := tall / wide) <= _MOST_ASPECT:
            return round(header.Columns * max(1, 1 / aspect)), round(header.Rows * max(1, aspect))
    return header.Columns, header.Rows


def _check_picture(header: Any) -> None:
    sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if not all(header.get(keyword) for keyword in ("Rows", "Columns", "PhotometricInterpretation")):
        if "Image Storage" in getattr(sop_class, "name", ""):
            raise _no_pixels()
        raise NoPictureError("it is a DICOM file that holds no picture")
    if sop_class == _WHOLE_SLIDE:
        if {"LABEL", "OVERVIEW"} & set(header.get("ImageType") or ()):
            raise NoPictureError("it shows the label of a slide, which may name a patient and is never read")
        if _frame_count(header) > 1:
            raise ImageError("DICOM slides that are stored in tiles are not supported")
    if header.PhotometricInterpretation not in _GREY + _COLOUR:
        raise ImageError(f"DICOM in the colour space {header.PhotometricInterpretation} is not supported")


def _no_pixels() -> ImageError:
    return ImageError("the DICOM image has no pixel data: they were removed, or the file is cut short")


def _pixel_source(stream: IO[bytes], header: Any) -> Any:
    """The stream, if single frames can be taken from it, and otherwise the whole data set."""
    from pydicom import uid

    syntax = header.file_meta.get("TransferSyntaxUID")
    if _codec_for(header) or (_frame_count(header) > 1 and syntax and syntax != uid.DeflatedExplicitVRLittleEndian):
        return stream
    whole = _read(stream)
    if not any(keyword in whole for keyword in _PIXEL_KEYWORDS):
        raise _no_pixels()
    if not syntax:
        implicit, little = whole.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        whole.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return whole


def _frame(source: Any, header: Any, index: int) -> Array:
    """The stored values of one frame, with YBR turned into RGB."""
    from pydicom.pixels import get_decoder, pixel_array

    syntax = header.file_meta.get("TransferSyntaxUID")
    if codec := _codec_for(header):
        return _frame_by_imagecodecs(source, codec, index)
    with suppress(NotImplementedError):
        if not syntax or get_decoder(syntax).is_available:
            try:
                return np.asarray(pixel_array(source, index=index))
            except RuntimeError as error:  # gathers what each of pydicom's plugins said
                if not re.search("does not support|cannot decode|only .* supported", str(error)):
                    raise
    raise ImageError(f"DICOM of {header.get('BitsStored')} bits in the transfer syntax {syntax.name} is not supported")


def _codec_for(header: Any) -> str | None:
    """The decoder of imagecodecs to use. YBR_FULL is left to pydicom, which knows when it has to be converted."""
    is_ybr = header.PhotometricInterpretation.startswith("YBR_FULL")
    return None if is_ybr else _CODECS.get(header.file_meta.get("TransferSyntaxUID"))


def _frame_by_imagecodecs(stream: IO[bytes], codec: str, index: int) -> Array:
    import imagecodecs
    from pydicom.encaps import get_frame

    dataset = _read(stream, stop_before_pixels=True)
    if not stream.read(12):  # the tag, type and length of the pixel data
        raise _no_pixels()
    data = get_frame(stream, index, number_of_frames=_frame_count(dataset))
    if codec == "jpeg2k":  # OpenJPEG takes the memory for whatever size the SIZ segment claims
        right, bottom, left, top = struct.unpack_from(">4I", data, data.index(b"\xff\x4f\xff\x51") + 8)
        check_size(right - left, bottom - top)
    as_stored = (
        {"colorspace": "RGB", "outcolorspace": "RGB"} if (codec, dataset.SamplesPerPixel) == ("jpeg8", 3) else {}
    )
    room = bytearray(4 * dataset.Rows * dataset.Columns * dataset.SamplesPerPixel)  # a damaged frame may claim any size
    samples: Array = getattr(imagecodecs, f"{codec}_decode")(data, out=room, **as_stored)
    if samples.shape[:2] != (dataset.Rows, dataset.Columns):
        raise ValueError("a frame is not of the size that the header gives")
    if dataset.get("PixelRepresentation"):  # most codecs know no sign, so the highest stored bit is extended
        spare = max(0, 8 * samples.itemsize - dataset.BitsStored)
        samples = (samples << spare).view(f"i{samples.itemsize}") >> spare
    return samples


def _colour(samples: Array, header: Any) -> Image.Image:
    from pydicom.pixels import apply_color_lut

    if header.PhotometricInterpretation != "PALETTE COLOR":
        return _in_range(samples, header.BitsStored)
    colours = apply_color_lut(samples, header)[..., :3]
    return _in_range(colours, 16 if colours.max() > 255 else 8)  # some tables keep 8-bit entries in 16 bits


def _grey(samples: Array, header: Any, index: int) -> Image.Image:
    """The grey pipeline of PS3.3 C.11: the modality's units, then the values of interest, then the polarity."""
    from pydicom.pixels import apply_modality_lut, apply_voi

    units = _settings(header, index, "PixelValueTransformationSequence")
    values = apply_modality_lut(samples, units)
    view = _settings(header, index, "FrameVOILUTSequence")
    centre, width = (np.ravel(view.get(keyword) or 0)[0] for keyword in ("WindowCenter", "WindowWidth"))
    if view.get("VOILUTSequence"):
        view.file_meta = header.file_meta  # gives the table's byte order
        image = _in_range(apply_voi(np.rint(values).astype(np.int32), view), view.VOILUTSequence[0].LUTDescriptor[2])
    elif width > 0:
        step = 0 if samples.dtype.kind == "f" else min(1, abs(float(units.get("RescaleSlope") or 1)))
        image = _in_range(_windowed(values, step, float(centre), float(width), view.get("VOILUTFunction")), 1)
    elif samples.dtype == np.uint8:
        image = _in_range(samples, header.BitsStored)
    else:
        image = to_eight_bits(values)
    inverse = header.PhotometricInterpretation == "MONOCHROME1" or header.get("PresentationLUTShape") == "INVERSE"
    return ImageOps.invert(image) if inverse else image


def _settings(header: Any, index: int, sequence: str) -> Any:
    """The data set with one group of a frame's settings. Enhanced files keep them by frame, or once for all."""
    for keyword, position in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        groups = header.get(keyword) or ()
        if position < len(groups) and groups[position].get(sequence):
            return groups[position].get(sequence)[0]
    return header


def _windowed(values: Array, step: float, centre: float, width: float, function: str | None) -> Array:
    """Brightness from 0 to 1. pydicom's own window gives a range that depends on other elements of the file.

    The standard's linear window is made for whole numbers. Fractional values lie a smaller `step` apart.
    """
    if function == "SIGMOID":
        return np.asarray(0.5 + 0.5 * np.tanh(2 * (values - centre) / width))
    if function != "LINEAR_EXACT":
        centre, width = centre - step / 2, width - step
    return np.asarray((values - centre) / width + 0.5 if width > 0 else values > centre)


def _in_range(samples: Array, bits: int) -> Image.Image:
    """An image in which white is the highest value that so many bits can hold."""
    scaled = np.nan_to_num(samples * np.float32(255 / (2**bits - 1)), copy=False)
    return Image.fromarray(np.rint(scaled.clip(0, 255)).astype(np.uint8))
