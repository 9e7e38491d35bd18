"""Which directories of a TIFF file are its picture, and which are levels, previews, masks or photos of a label.

Microscope formats state their axes, and tifffile arranges their planes as a series. In any other file the
directories are sorted by their flags and shapes. Nothing here decodes a pixel.
"""

import inspect
import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np

from pixkin.arrays import Array
from pixkin.errors import ImageError
from pixkin.images.damage import TRUNCATED
from pixkin.images.georeference import square_side, stated_microns
from pixkin.images.tiff_samples import MIN_IS_BLACK, RGB, SENSOR_DATA, Page, Plane, area_of

_PAGE_NUMBER, _NDPI_MAGNIFICATION = 297, 65421  # tags
_WITH_AXES = ("ome", "imagej", "lsm", "stk", "fluoview", "qpi")  # as tifffile names them
_SLIDES = ("svs", "ndpi", "scn", "bif", "philips")  # their levels need not be flagged as reduced
# How Aperio, Philips, Ventana and Akoya describe a photo of the glass, whose label may show a patient's name.
_SIDE_PHOTO = re.compile(
    r"^(label|macro)( \d+x\d+|[ _]image|\s*$| -offset)|<ImageType>(Label|Overview|Thumbnail)<", re.I | re.M
)
_SIDE_SERIES = re.compile(r"(label|macro|thumbnail)( image)?", re.I)
_LONGEST_THUMBNAIL = 320  # EXIF's is 160 pixels wide, and a real page is seldom under twice that


@dataclass(frozen=True, slots=True)
class Stack:
    """Planes of one shape. `grid` holds their numbers by time, channel and depth, and `plane` fetches one.

    `key` is the directory whose tags describe them all. A plane that was never recorded is None.
    """

    key: Page
    grid: Array
    plane: Callable[[int], Plane | None]

    @classmethod
    def of(cls, *pages: Page) -> "Stack":
        """These directories, as depths."""
        return cls(pages[0], np.arange(len(pages)).reshape(1, 1, -1), lambda number: Plane(pages[number]))

    @property
    def channels(self) -> int:
        """The channels that are stored as planes of their own."""
        return int(self.grid.shape[1])

    @property
    def bands(self) -> int:
        """Channels, or samples a pixel."""
        return self.channels * int(self.key.samplesperpixel)

    def planes(self, numbers: Array) -> Iterator[Plane]:
        """Those of the planes with these numbers that the file holds."""
        return filter(None, map(self.plane, numbers.ravel().tolist()))


@dataclass(frozen=True, slots=True)
class Layout:
    """What a TIFF file holds.

    Attributes
    ----------
    levels : sequence of Stack
        The picture to show, at full size and then at each smaller level.
    images : sequence of Stack
        Everything at full size that is not known to be a preview, a mask or a photo of a label.
    frames : int
        Pages, or planes of each channel.
    later_pages : sequence of directories
        What may be shown if the picture is blank.
    may_be_paper : bool
        The planes are alike, and only their pixels can tell a stack from a scanned document.
    ome_index : int
        Which of an OME file's images is shown.
    name : str
        What the file calls that image.
    sheet : sequence of Layout
        An OME file's images that belong together, such as positions, wells or scenes, if it has several.
    """

    levels: Sequence[Stack]
    images: Sequence[Stack]
    frames: int
    later_pages: Sequence[Page] = ()
    may_be_paper: bool = False
    ome_index: int = 0
    name: str = ""
    sheet: "Sequence[Layout]" = ()


def _from_another_caller(record: logging.LogRecord) -> bool:
    """tifffile's remarks on odd tags are nothing that a user can act on. The host program's own calls keep theirs."""
    return all(caller.frame.f_globals.get("__package__") != __package__ for caller in inspect.stack(0)[1:])


def open_tiff(stream: IO[bytes]) -> Any:
    """A tifffile.TiffFile that never opens the other files of a set."""
    import tifffile

    logging.getLogger("tifffile").addFilter(_from_another_caller)  # a second call adds nothing

    def opened(**options: Any) -> Any:
        stream.seek(0)
        flags = {"is_mmstack": False, "is_ndtiff": False, "is_scanimage": False}
        file = tifffile.TiffFile(stream, name="image.tif", _multifile=False, **flags, **options)
        file.filehandle.set_lock(True)  # threads share a scene
        return file

    file = opened()
    if not file.pages:
        raise ImageError(TRUNCATED)
    if file.pages.first.is_ome and len(set(re.findall(r"<UUID[^>]*>([^<]*)", xml := file.ome_metadata))) == 1:
        # It refers only to itself, by a name that it may no longer have.
        return opened(omexml=re.sub(r"<UUID[^>]*>[^<]*</UUID>", "", xml))
    return file


def is_camera_raw(file: Any) -> bool:
    """Whether the file holds a camera's sensor data, which may lie beneath a preview."""
    first = file.pages.first
    return bool(first.is_dng) or any(page.photometric in SENSOR_DATA for page in (first, *_children(first)))


def layout_of(file: Any) -> Layout:
    """Sort the directories of an open file."""
    first = file.pages.first
    # tifffile's own description may name the axes, or stand for planes that have no directory.
    shaped = re.search(r'"axes": "\w*[CZT]|"truncated": true', first.shaped_description or "")
    if not (file.pages.is_multipage or first.subifds or shaped or first.is_imagej or first.is_stk):
        alone = [Stack.of(first)]
        return Layout(alone, alone, first.imagedepth)
    stated = any(getattr(file, f"is_{kind}") for kind in _WITH_AXES)
    if (stated or shaped) and (layout := _from_series(file)):
        return layout
    return _from_directories(file)


def _from_series(file: Any) -> Layout | None:
    """None if the axes do not fit the file, as when it is one of a set."""
    first = file.pages.first
    if _planes_claimed(first.description) > file.filehandle.size:
        return None  # tifffile would fill the memory with a list of the missing ones
    if file.is_imagej and first.is_final and not file.is_ome:
        last = int(file.imagej_metadata.get("images", 1)) - 1
        Plane(first, last * first.nbytes).check()  # or tifffile would pass the first plane off as the whole
    every = [series for series in file.series if series.kind in (*_WITH_AXES, "shaped")]
    real = [each for each in every if not each.keyframe.is_reduced and not _SIDE_SERIES.fullmatch(each.name or "")]
    if not real:
        return None
    images = [_stack(series) for series in real]
    frames = sum(stack.grid.size // stack.channels * stack.key.imagedepth for stack in images)
    numbers = {id(series): number for number, series in enumerate(every)}

    def alone(series: Any, full: Stack) -> Layout:
        smaller = (level for level in map(_stack, series.levels[1:]) if level.grid.shape == full.grid.shape)
        return Layout([full, *smaller], images, frames, ome_index=numbers[id(series)], name=series.name or "")

    layouts = list(map(alone, real, images))
    largest = max(layouts, key=lambda each: area_of(each.levels[0].key))
    sheet = [each for each in layouts if _is_sibling(each, largest)] if file.is_ome else []
    return replace(largest, sheet=sheet) if len(sheet) > 1 else largest


def _is_sibling(image: Layout, largest: Layout) -> bool:
    """Whether an image has the size or the stated scale of the largest. Any other may be a photo of a slide's label."""
    own, other = image.levels[0].key, largest.levels[0].key
    if (own.imagewidth, own.imagelength) == (other.imagewidth, other.imagelength):
        return True
    microns, usual = stated_microns(own, image.ome_index), stated_microns(other, largest.ome_index)
    return bool(microns and usual and square_side(microns, usual) and not _is_level(own, other))


def _planes_claimed(description: str) -> int:
    """The planes of the largest image that OME or ImageJ metadata describe."""
    sizes = r"(?:Size[CZT]=.|channels=|slices=|frames=)(\d+)"
    return max(math.prod(map(int, re.findall(sizes, image))) for image in description.split("Pixels"))


def _stack(series: Any) -> Stack:
    key = series.keyframe
    count = max(1, series.size // key.size)
    lengths: list[int] = []  # of the axes that run from plane to plane
    while math.prod(lengths) < count:
        lengths.append(series.shape[len(lengths)])
    if math.prod(lengths) != count:
        lengths = [count]
    axes = series.axes[: len(lengths)]
    time = [axes.index("T")] if "T" in axes else []
    channel = [axes.index("C")] if "C" in axes and key.samplesperpixel == 1 else []
    grid = np.moveaxis(np.arange(count).reshape(lengths), time + channel, range(len(time + channel)))
    grid = grid.reshape(math.prod(lengths[at] for at in time), math.prod(lengths[at] for at in channel), -1)

    def plane(number: int) -> Plane | None:
        if series.is_truncated:
            return Plane(key, number * key.nbytes)
        page = series[number]
        return None if page is None else Plane(page)

    return Stack(key, grid, plane)


def _from_directories(file: Any) -> Layout:
    top = [file.pages.get(index) for index in range(len(file.pages))]
    every = [page for parent in top for page in (parent, *_children(parent)) if area_of(page) and not page.is_mask]
    pages = [page for page in every if not _is_side_photo(page)]
    if not pages:
        raise ImageError("it holds only a slide's label or overview" if every else "the picture has no pixels")
    full = [page for page in pages if not page.is_reduced] or [max(pages, key=area_of)]
    slide = any(getattr(file, f"is_{kind}") for kind in _SLIDES)
    base = max(full, key=area_of) if slide or _opens_with_thumbnail(full) else full[0]
    start = pages.index(base)
    if slide:
        full = [page for page in full if page.shape == base.shape]  # its focal planes
        levels = [page for page in pages[start:] if page.is_tiled and _is_level(page, base)]
        return Layout([Stack.of(page) for page in (base, *levels)], [Stack.of(*full)], len(full))

    levels = _levels_after(base, pages[start + 1 :])
    real = [page for page in full[full.index(base) :] if page not in levels]
    images = [Stack.of(page) for page in full]
    frames = sum(page.imagedepth for page in real)
    if not levels and _may_be_stack(real):
        return Layout([Stack.of(*real)], images, frames, real[1:], may_be_paper=base.bitspersample == 8)
    return Layout([Stack.of(page) for page in (base, *levels)], images, frames, real[1:])


def _levels_after(base: Page, following: Sequence[Page]) -> list[Page]:
    levels = []
    for page in following:
        if _is_level(page, base) and (page.is_reduced or page.is_tiled or page.is_subifd):
            levels.append(page)
        elif not page.is_reduced:
            break  # the next page, which may have levels of its own
    # A lone small image in strips is a preview, which may be crude, and one that is not flagged may be a page.
    if len(levels) == 1 and not (levels[0].is_reduced and (levels[0].is_tiled or base.is_tiled)):
        return []
    return levels


def _children(page: Page) -> list[Page]:
    """The SubIFDs of a directory. Editors often leave this tag pointing at nothing."""
    import tifffile

    children = []
    for number, offset in enumerate(page.subifds or ()):
        if 8 <= offset < page.parent.filehandle.size:
            page.parent.filehandle.seek(offset)
            try:
                children.append(tifffile.TiffPage(page.parent, (*page.treeindex, number)))
            except tifffile.TiffFileError:
                continue
    return children


def _is_side_photo(page: Page) -> bool:
    if page.parent.is_svs and page.parent.pages.first.is_tiled and not page.is_tiled:
        return True
    if page.parent.is_ndpi and page.tags.valueof(_NDPI_MAGNIFICATION, 1) < 0:
        return True
    # In an ordinary file, "Macro" may be a photographer's caption.
    slide = page.parent.is_svs or page.parent.is_bif or page.parent.is_qpi or page.parent.pages.first.is_tiled
    return bool(slide and page.parent.pages.is_multipage and _SIDE_PHOTO.search(page.description))


def _is_reduction(small: Page, large: Page, least: float) -> bool:
    """Whether both sides are shorter by one factor of `least` or more, give or take rounding."""
    factor = max(large.imagewidth, large.imagelength) / max(small.imagewidth, small.imagelength)
    errors = (large.imagewidth / factor - small.imagewidth, large.imagelength / factor - small.imagelength)
    return bool(factor >= least and max(map(abs, errors)) <= 2)


def _is_level(page: Page, base: Page) -> bool:
    alike = (page.samplesperpixel, page.dtype) == (base.samplesperpixel, base.dtype)
    return alike and _is_reduction(page, base, 1.9)  # levels halve, where paper sizes step by 1.41


def _opens_with_thumbnail(pages: Sequence[Page]) -> bool:
    """Whether the first of two images is a thumbnail of the second, although no flag says so."""
    small = max(pages[0].imagewidth, pages[0].imagelength) <= _LONGEST_THUMBNAIL
    return len(pages) == 2 and small and _is_reduction(pages[0], pages[1], 3)


def _may_be_stack(pages: Sequence[Page]) -> bool:
    """Whether these are like planes of measurements, which bilevel, numbered or ordinary colour pages are not."""
    first = pages[0]
    if len(pages) < 2 or any((page.shaped, page.dtype) != (first.shaped, first.dtype) for page in pages):
        return False
    if first.photometric == RGB:
        return bool(first.is_shaped)  # saved from an array
    # ImageMagick and libtiff's tools number the planes of stacks too, but documents are not scanned in 16 bits.
    numbered = first.bitspersample == 8 and (first.is_multipage or _PAGE_NUMBER in first.tags)
    return first.photometric == MIN_IS_BLACK and first.dtype is not None and first.bitspersample >= 8 and not numbered
