"""Telling image formats by their first bytes."""

import os
import re

HEAD_BYTES = 136  # reaches past the preamble and signature of DICOM

_SIGNATURES = {
    "DICOM": rb".{128}DICM[\0-\x08]",  # first, since its preamble may be the header of a TIFF
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "RAW": rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILM|\0MRM|....ftypcrx |II\x1a\0\0\0HEAPCCDR",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}avi[fs])",
    "HEIF": rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "JPEG2000": rb"\0\0\0\x0cjP  \r\n|\xff\x4f\xff\x51",
    "JXL": rb"\0\0\0\x0cJXL \r\n",
    "PPM": rb"P[1-6fF]\s+(?:#|\d+\s+\d)",
    "QOI": rb"qoif",
    "PSD": rb"8BPS\0\x01",
}
_PATTERN = re.compile(b"|".join(b"(?P<%b>%b)" % (n.encode(), s) for n, s in _SIGNATURES.items()), re.DOTALL)

# Signatures so short that other files begin with them by chance. They count only in a file named as an image.
_WEAK_SIGNATURES = {b"\xff\x0a": "JXL", b"\0\0\1\0": "ICO"}
# Old DICOM files have no signature, and begin with an element of group 2 or 8. They count only if named as DICOM.
_DICOM_SUFFIXES = frozenset((b".dcm", b".dicom"))
_DICOM_STARTS = (b"\x02\0", b"\x08\0", b"\0\x08")

RAW_SUFFIXES = frozenset(
    b".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .rw2 .rwl "
    b".sr2 .srf .srw".split()
)
# Slides that only OpenSlide reads. Their files look like a JPEG, text or a database, so only their names tell.
_OPENSLIDE_SUFFIXES = frozenset(b".mrxs .svslide .vms .vmu".split())
SLIDE_SUFFIXES = _OPENSLIDE_SUFFIXES.union(b".bif .ndpi .scn".split())  # the others are TIFF
IMAGE_SUFFIXES = RAW_SUFFIXES.union(
    _OPENSLIDE_SUFFIXES,
    _DICOM_SUFFIXES,
    b".apng .avif .avifs .bmp .gif .heic .heif .hif .ico .j2k .jfif .jp2 .jpe .jpeg .jpg .jpx .jxl .mpo .pbm "
    b".pfm .pgm .png .pnm .ppm .psd .qoi .svs .tga .tif .tiff .webp".split(),
)

# Kinds of file that may hold pictures, but that pixkin does not read. Endings that other kinds use too are left out.
_UNREAD_SUFFIXES = {
    "archive": b".7z .cb7 .cbr .cbz .rar .tar .tar.bz2 .tar.gz .tar.xz .tar.zst .tbz2 .tgz .txz .zip",
    "DjVu": b".djv .djvu",
    "editor's project": b".afphoto .clip .kra .ora .psb .pspimage .pxd .procreate .sketch .xcf",
    "FITS": b".fit .fits .fits.fz .fits.gz .fts",
    "HDF5 or NetCDF": b".h5 .hdf .hdf5 .nc",
    "microscope maker's format": b".czi .dm3 .dm4 .ims .lif .nd2 .oib .oif .oir .vsi .zvi",
    "office document": b".doc .docx .epub .odp .odt .ppt .pptx",
    "OpenEXR or Radiance": b".exr .hdr",
    "other raster format": b".bpg .dds .dpx .ecw .icns .jls .jxr .ktx .ktx2 .pcx .pict .sgi .sid .wdp .x3f .xpm",
    "PDF": b".pdf",
    "SVG": b".svg .svgz",
    "vector drawing": b".ai .cdr .emf .eps .ps .wmf",
    "video": b".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .webm .wmv",
    "volume": b".mha .mrc .nii .nii.gz .nrrd",
}
_UNREAD_KINDS = {suffix: kind for kind, suffixes in _UNREAD_SUFFIXES.items() for suffix in suffixes.split()}


def unread_kind(name: bytes) -> str | None:
    """The kind of a file that may hold pictures but is not read, such as "PDF" or "video", by its ending."""
    if name[-4:] in IMAGE_SUFFIXES:  # settles nearly every file of a scan
        return None
    stem, suffix = os.path.splitext(name.lower())
    return _UNREAD_KINDS.get(suffix_of(stem) + suffix) or _UNREAD_KINDS.get(suffix)


def suffix_of(name: bytes) -> bytes:
    """A file name's ending in lower case, with its dot."""
    return os.path.splitext(name)[1].lower()


def sniff(head: bytes, suffix: bytes | None) -> str | None:
    """The format of a file that starts with `head`, or None. `suffix` is None for bytes with no name."""
    if head and suffix in _OPENSLIDE_SUFFIXES:
        return "slide"
    if found := _PATTERN.match(head):
        # Most RAW files are TIFF outside, with a small preview as their first page.
        return "RAW" if found.lastgroup == "TIFF" and suffix in RAW_SUFFIXES else found.lastgroup
    if suffix == b".tga":  # has no signature
        return "TGA"
    if suffix in _DICOM_SUFFIXES and head.startswith(_DICOM_STARTS):
        return "DICOM"
    if suffix is None or suffix in IMAGE_SUFFIXES:
        return next((name for start, name in _WEAK_SIGNATURES.items() if head.startswith(start)), None)
    return None


def made_by_pixkin(head: bytes) -> bool:
    """Whether this is one of pixkin's own contact sheets or plots, which are never indexed."""
    return head.startswith(b"\x89PNG") and b"tEXtSoftware\0pixkin" in head[:HEAD_BYTES]
