"""Contact sheets: titled rows of captioned thumbnails."""

import functools
import importlib.util
import os
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.filesize import decimal

from pixkin.errors import ImageError, InputError
from pixkin.images.decode import decode_region
from pixkin.images.inputs import ImageLike
from pixkin.images.regions import Region, fitted
from pixkin.images.scene import open_scene
from pixkin.images.thumbnails import thumbnail
from pixkin.parallel import ordered_map
from pixkin.results import Box, Branch, Group, ItemPath, Match, Member, Placed, Point
from pixkin.text import counted, printable, short_path, with_commas

MOST_TILES = 2000
PAPER, INK, FAINT_INK, WELL = "#ffffff", "#1c2128", "#636c76", "#f0f2f4"
_OUTLINE = "#ffd400"
_GAP, _MARGIN, _LINE = 10, 20, 16
_FILES_A_GROUP = 6  # one row
_CAPTION_LETTERS = 27  # about as many as fit under a thumbnail


@dataclass(frozen=True)
class Tile:
    """An image on a contact sheet, and the lines of text under it. `box` is outlined: left, top, right and bottom,
    as shares of the image's sides.
    """

    image: ImageLike
    captions: Sequence[str] = ()
    box: tuple[float, float, float, float] | None = None


@dataclass(frozen=True)
class Section:
    """A titled group of tiles, with a line of small text under the title."""

    title: str
    tiles: Sequence[Tile]
    note: str = ""


def thumbnails(images: Sequence[ImageLike], side: int) -> list[Image.Image]:
    """A thumbnail of each image, or a plain square for one that cannot be read now. A tile's path gives the tile."""
    regions: dict[str, set[Box]] = defaultdict(set)
    for image in images:
        if isinstance(image, ItemPath) and image.region:
            regions[os.fspath(image)].add(image.region)
    tiles = {path: _tile_thumbnails(path, own, side) for path, own in regions.items()}

    def make(image: ImageLike) -> Image.Image:
        if not (isinstance(image, ItemPath) and image.region):
            with suppress(ImageError):
                return thumbnail(image, side)
        elif image.region in (own := tiles[os.fspath(image)]):
            return own[image.region]
        return Image.new("RGB", (side, side), WELL)

    return list(ordered_map(make, images, None))


def _tile_thumbnails(path: str, regions: set[Box], side: int) -> dict[Box, Image.Image]:
    """Those that can be read. The picture is opened once, since a plain JPEG or PNG is decoded whole."""
    found = {}
    with suppress(ImageError, OSError), open_scene(path) as scene:
        for region in sorted(regions, key=lambda each: each[1::-1]):
            with suppress(ImageError, InputError):  # the file may have been cut smaller since
                found[region] = Image.fromarray(scene.read(region, fitted(*region[2:], side, enlarge=True)).pixels)
    return found


def path_of(picture: Match | Placed | Point) -> ItemPath:
    """A result's path, with its region."""
    return ItemPath.of(os.fsencode(picture.path), picture.id, picture.region)


def contact_sheet(sections: Sequence[Section], side: int = 176, columns: int = 6) -> Image.Image:
    """Draw the sections one under another, in rows of `columns` thumbnails that are `side` pixels wide."""
    tiles = [tile for section in sections for tile in section.tiles]
    if len(tiles) > MOST_TILES:
        raise InputError(f"A contact sheet holds at most {MOST_TILES} pictures, not {len(tiles)}. Ask for fewer.")
    pictures = iter(thumbnails([tile.image for tile in tiles], side))
    inner = columns * (side + _GAP) - _GAP
    lines = [max((len(tile.captions) for tile in section.tiles), default=0) for section in sections]
    pitches = [side + _GAP + _LINE * count + 4 for count in lines]
    headings = [30 + _LINE * bool(section.note) for section in sections]
    heights = [
        top + pitch * -(-len(each.tiles) // columns) + _GAP
        for top, pitch, each in zip(headings, pitches, sections, strict=True)
    ]
    sheet = Image.new("RGB", (inner + 2 * _MARGIN, sum(heights) + _MARGIN), PAPER)
    pen = ImageDraw.Draw(sheet)
    top = _MARGIN
    for section, heading, pitch, height in zip(sections, headings, pitches, heights, strict=True):
        write_line(pen, _MARGIN, top, section.title, inner, 17, INK)
        write_line(pen, _MARGIN, top + 23, section.note, inner, 12, FAINT_INK)
        for number, tile in enumerate(section.tiles):
            x, y = _MARGIN + number % columns * (side + _GAP), top + heading + number // columns * pitch
            picture = next(pictures)
            if tile.box:
                picture = _outlined(picture, tile.box)
            pen.rectangle((x, y, x + side - 1, y + side - 1), WELL)
            sheet.paste(picture, (x + (side - picture.width) // 2, y + (side - picture.height) // 2))
            for line, caption in enumerate(tile.captions):
                write_line(pen, x, y + side + 3 + line * _LINE, caption, side, 12, FAINT_INK if line else INK)
        top += height
    return sheet


def _outlined(picture: Image.Image, box: Sequence[float]) -> Image.Image:
    """A light line with a dark edge shows on any picture."""
    pen = ImageDraw.Draw(picture := picture.convert("RGB"))
    corners = [share * (side - 1) for share, side in zip(box, picture.size * 2, strict=True)]
    pen.rectangle(corners, outline=INK, width=3)
    pen.rectangle(corners, outline=_OUTLINE, width=2)
    return picture


def short_name(image: ImageLike) -> str:
    """A caption for an image that is a path, and nothing for any other."""
    return short_path(image) if isinstance(image, str | os.PathLike) else ""


def name_lines(image: ImageLike) -> list[str]:
    """The same, with a tile's region on a line of its own."""
    if isinstance(image, ItemPath) and image.region:
        return [short_path(Path(image)), with_commas(image.region)]
    return [short_name(image)]


def search_sheet(
    queries: Sequence[ImageLike],
    matches: Sequence[Match],
    unlike: Sequence[ImageLike] = (),
    region: Region | None = None,
    *,
    sources: bool = False,
    text: str | None = None,
) -> Image.Image:
    """The queries, with the first cut to its `region`, above their matches in order.

    A tile is shown by itself. Each of the `sources` is shown whole, with its region outlined.
    """
    found = []
    for rank, match in enumerate(matches, 1):
        image, box = (match.path, _box(match)) if sources else (path_of(match), None)
        found.append(Tile(image, [f"{rank}.  {match.similarity:.3f}  {match.label or ''}", *name_lines(image)], box))
    asked = [Tile(query, name_lines(query)) for query in queries]
    if region is not None:
        asked[0] = Tile(decode_region(queries[0], 200**2, region).pixels, [*asked[0].captions, "a region"])
    asked += [Tile(query, [*name_lines(query), "unlike"]) for query in unlike]
    title = ("Sources" if found else "No source was found") if sources else "Matches"
    if text is not None:
        title = f"Best fits to the words: {printable(text)}"
    return contact_sheet([*([Section("Query", asked)] if asked else []), Section(title, found)])


def _box(match: Match) -> tuple[float, float, float, float] | None:
    if match.region is None:
        return None
    x, y, width, height = match.region
    return x / match.width, y / match.height, (x + width) / match.width, (y + height) / match.height


def tree_sheet(branches: Sequence[Branch], noun: str = "picture") -> Image.Image:
    """Figure 2 of the second paper: a row of typical images for each branch. A `noun` says what is counted."""

    def section(branch: Branch) -> Section:
        title = ": ".join(filter(None, [branch.name, counted(branch.size, noun)]))
        notes = {
            "Against all pictures": branch.attributes,
            "Among these": branch.distinctions,
            "Labels": list(branch.labels),
            "Code": [branch.code or "root"],
        }
        note = "    ".join(f"{heading}: {', '.join(words)}." for heading, words in notes.items() if words)
        return Section(title, [Tile(path, name_lines(path)) for path in branch.typical], note)

    return contact_sheet(list(map(section, branches)), side=140, columns=8)


def duplicates_sheet(groups: Sequence[Group]) -> Image.Image:
    """A row for each group, with at most six of its files."""

    def tile(member: Member, role: str) -> Tile:
        facts = f"{member.width} x {member.height}, {decimal(member.size)}"
        words = textwrap.wrap(", ".join(member.differences), _CAPTION_LETTERS)
        return Tile(member.path, [role, short_name(member.path), facts, *words])

    sections = [
        Section(
            group.title + (f", of which the first {_FILES_A_GROUP} are shown" * (len(group.paths) > _FILES_A_GROUP)),
            list(map(tile, group.members[:_FILES_A_GROUP], group.roles)),
        )
        for group in groups
    ]
    return contact_sheet(sections)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Matplotlib's DejaVu covers far more scripts than Pillow's own font. Finding it needs no slow import.
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    return ImageFont.truetype(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def write_line(pen: ImageDraw.ImageDraw, x: int, y: int, text: str, width: int, size: int, colour: str) -> None:
    """Draw a line of text, without its middle if it is wider than `width`."""
    whole = shown = printable(text)
    keep = min(len(whole), width // 4)
    while _font(size).getlength(shown) > width:
        keep -= 1
        shown = f"{whole[: keep // 2]}…{whole[len(whole) - keep // 2 :]}"
    pen.text((x, y), shown, colour, _font(size))
