"""The metadata that is known not to matter: what a program writes of its own accord whenever it saves.

Whatever is not listed here is a reason to keep a file. So an omission costs some space, and a wrong entry loses data.
"""

import re

from PIL import ExifTags

from pixkin.images.exif import Value
from pixkin.images.formats import IMAGE_SUFFIXES, suffix_of

# TIFF and EXIF tags. XMP has the same names for them.
_TAG_NAMES = (
    # How the samples are stored
    "NewSubfileType SubfileType ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation "
    "Thresholding FillOrder StripOffsets SamplesPerPixel RowsPerStrip StripByteCounts MinSampleValue "
    "MaxSampleValue PlanarConfiguration T4Options T6Options PageNumber Predictor ColorMap TileWidth TileLength "
    "TileOffsets TileByteCounts SubIFDs ExtraSamples SampleFormat JPEGTables JPEGProc JpegIFOffset JpegIFByteCount "
    "YCbCrCoefficients YCbCrSubSampling YCbCrPositioning ReferenceBlackWhite WhitePoint PrimaryChromaticities "
    "ComponentsConfiguration CompressedBitsPerPixel ColorSpace "
    # Size, resolution and orientation
    "ExifImageWidth ExifImageHeight PixelXDimension PixelYDimension XResolution YResolution ResolutionUnit "
    "Orientation "
    # The program, the time of saving, and the structure of the tags themselves
    "Software ProcessingSoftware HostComputer DateTime SubsecTime OffsetTime ImageUniqueID NativeDigest "
    "ExifVersion FlashPixVersion FlashpixVersion GPSVersionID ExifOffset GPSInfo ExifInteroperabilityOffset "
    "InteroperabilityIndex InteroperabilityVersion "
    "RatingPercent"  # repeats the rating
)
TAG_NAMES = frozenset(_TAG_NAMES.split())
# Windows adds tags that have no name in Pillow: gamma, rendering intent, resolution, padding and an offset.
TAGS = frozenset(
    {tag for tag, name in ExifTags.TAGS.items() if name in TAG_NAMES} | {769, 771, 20752, 20753, 20754, 59932, 59933}
)

# XMP properties, as namespace and name. The first namespace holds document ids and the list of saves.
XMP = re.compile(
    r"\{http://ns\.adobe\.com/xap/1\.0/mm/\}\w+"
    r"|\{http://ns\.adobe\.com/xap/1\.0/\}(CreatorTool|ModifyDate|MetadataDate|Thumbnails)"
    r"|\{http://ns\.adobe\.com/photoshop/1\.0/\}(ColorMode|ICCProfile|LegacyIPTCDigest|DocumentAncestors)"
    r"|\{http://purl\.org/dc/elements/1\.1/\}[Ff]ormat"
    r"|\{http://www\.gimp\.org/xmp/\}(API|Platform|TimeStamp|Version)"
)

# IPTC datasets, as record and number: versions, the character set, and the program.
IPTC = frozenset({(1, 0), (1, 90), (2, 0), (2, 65), (2, 70)})
# Facebook writes this as the special instructions, and then an id of its own as the transmission reference.
FACEBOOK, FACEBOOK_IPTC = re.compile(rb"FBMD[0-9a-f]+"), ((2, 40), (2, 103))

# Photoshop's image resources: resolution, print and window settings, quality, thumbnails, versions, digests.
RESOURCES = frozenset(
    {1001, 1002, 1005, *range(1010, 1018), 1024, 1026, 1030, 1032, 1033, 1036, 1037, 1041, 1044, 1049, 1050, 1054}
    | {1057, 1061, 1062, 1064, 1069, 1072, 1082, 1083, 10000}
)

# The keys of a PNG's text. Those with a colon are ImageMagick's.
TEXT_KEYS = re.compile(r"software|date:(create|modify|timestamp)|(png|jpeg|tiff|icc):.*", re.IGNORECASE)

# Whole comments and descriptions in which an encoder names itself. The last is tifffile's.
COMMENTS = re.compile(
    r"CREATOR: gd-jpeg v[\d.]+ \(using IJG JPEG v\d+\), (quality = \d+|default quality)"
    r"|Created with (The )?GIMP( on a Mac)?"
    r"|File written by Adobe Photoshop\S* [\d.]+"
    r"|Created by OpenJPEG version [\d.]+"
    r"|Lavc[\d.]+"
    r"|AppleMark"
    r"|LEAD Technologies Inc\. V[\d.]+"
    r"|Intel\(R\) (IPP )?JPEG (Library|encoder)[^a-z]*(version[^a-z]*)?"
    r"|Optimized by JPEGmini [\w. ]+"
    r"|Compressed by jpeg-recompress"
    r'|\{"shape": \[[\d, ]+\]\}'
)


def is_default(tag: int, value: Value) -> bool:
    """Whether a TIFF's tag only has the name that the file was saved under, or places the picture at the origin."""
    if tag in (ExifTags.Base.DocumentName, ExifTags.Base.PageName):
        return isinstance(value, bytes) and suffix_of(value.rstrip(b"\0")) in IMAGE_SUFFIXES
    return tag in (286, 287) and not any(value)  # XPosition and YPosition
