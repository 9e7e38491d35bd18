"""What a person can see in a picture, such as how dark or how green it is, measured from the stored values.

Every picture has a sketch, which gives its light and, roughly, its colours. Where the descriptor includes `spectral`,
that gives the colours better, and detail and lines too. A user's own descriptor adds its named values.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from pixkin.arrays import Array, Floats, Ints
from pixkin.descriptors import BUILT_IN, Descriptor, value_names
from pixkin.descriptors.protocol import as_floats, block_numbers, named_values
from pixkin.descriptors.sketch import COLOUR_SIDE, SIDE
from pixkin.descriptors.spectral import Spectral
from pixkin.descriptors.spectral_tables import hue_classes
from pixkin.store.catalog import Catalog

_SHADES, _LUMAS = 49, 4  # the bins of spectral's colour histogram
_CHROMAS = np.repeat([2, 9, 22, 45], [1, 16, 16, 16])  # about the middle of each shade, in 8-bit levels
_CHROMA_SEEN = (0.5, 1, 1, 1)  # by luma: a very dark colour does not look strong
_EDGE_STRENGTHS = np.array([0, 1, 2, 3])  # barely visible, soft, clear, strong
_FEW_EDGES = 0.3  # added to the strength of all edges, so that a nearly flat picture has no direction
_CUBE = 24  # steps of red, green and blue at which the colour bins are named


class Trait(NamedTuple):
    """One measure, and how to say it.

    Traits of one `family` would say nearly the same. `visible` is the least difference worth a word. `more` and `less`
    are each a comparative and a superlative; `less` is None where having little of something describes nothing.
    """

    family: str
    visible: float
    more: tuple[str, str]
    less: tuple[str, str] | None = None


def _amount(what: str) -> tuple[str, str]:
    return f"more {what}", f"the most {what}"


def measure(catalog: Catalog, groups: Sequence[Ints]) -> tuple[list[Trait], list[Floats]]:
    """The traits that this collection can tell, and for each group of items their values, as (items, traits)."""
    items, positions = np.unique(np.concatenate(groups), return_inverse=True)
    sketches = catalog.sketches.get(items)
    columns = list(_light(sketches[:, : SIDE**2].reshape(-1, SIDE, SIDE).astype(np.float32)))
    if spectral := next((table for table in catalog.parts if isinstance(table.descriptor, Spectral)), None):
        values, places = spectral.get(items), _places(spectral.descriptor)
        shares = {name: as_floats(values[:, place]) ** 2 for name, place in places.items()}
        columns += [*_colours(shares["colour"]), *_textures(shares)]
    else:
        columns += _colours(_rough_colours(sketches))
    for table in catalog.parts:
        if table.descriptor.name not in BUILT_IN and any(block.named for block in table.descriptor.blocks):
            columns += _own(table.descriptor, as_floats(table.get(items)))
    traits, measured = zip(*columns, strict=True)
    return list(traits), np.split(np.column_stack(measured)[positions], np.cumsum(list(map(len, groups)))[:-1])


def _places(spectral: Descriptor) -> dict[str, slice]:
    """Where the blocks that are used here lie among the values."""
    used = ("colour", "finest edges", "fine edges", "coarse edges", "fine edge regularity")
    ends = np.cumsum([len(block.bins) for block in spectral.blocks]).tolist()
    blocks = zip(spectral.blocks, ends, strict=True)
    return {block.name: slice(end - len(block.bins), end) for block, end in blocks if block.name in used}


def _light(luma: Floats) -> Iterator[tuple[Trait, Floats]]:
    """From grids of luma. The differences are in 8-bit levels."""
    mean, quarter = luma.mean(axis=(1, 2)), SIDE // 4
    yield Trait("light", 15, ("lighter", "the lightest"), ("darker", "the darkest")), mean
    contrast = Trait("contrast", 8, _amount("contrast"), ("less contrast", "the least contrast"))
    yield contrast, luma.std(axis=(1, 2))
    # Each of these is 0 unless the picture itself is so, or "light at the top" might only mean less dark there.
    top, bottom = luma[:, :quarter].mean(axis=(1, 2)), luma[:, -quarter:].mean(axis=(1, 2))
    middle = luma[:, quarter:-quarter, quarter:-quarter].mean(axis=(1, 2))
    rim = (4 * mean - middle) / 3
    for words, lead in (
        ("light at the top", top - bottom),
        ("dark at the top", bottom - top),
        ("light in the middle", middle - rim),
        ("dark in the middle", rim - middle),
    ):
        yield Trait("layout", 20, (words, words)), lead.clip(0)


def _colours(shares: Floats) -> Iterator[tuple[Trait, Floats]]:
    """From the shares of the colour bins. A colour's difference is a share of the picture."""
    strength = Trait("strength", 4, ("stronger colours", "the strongest colours"), ("greyer", "the greyest"))
    yield strength, shares @ np.outer(_CHROMA_SEEN, _CHROMAS).ravel()
    names, matrix = _colour_names()
    for name, column in zip(names, (shares @ matrix).T, strict=True):
        if name not in ("black", "white", "grey"):  # "darker", "lighter" and "greyer" say these
            visible = 0.2 if name == "blue" else 0.08  # shade and a strip of sky are blue, and pass unnoticed
            yield Trait(name, visible, _amount(name)), column


def _textures(shares: dict[str, Floats]) -> Iterator[tuple[Trait, Floats]]:
    """From the shares of edges, by direction and strength."""
    finest, fine, coarse = (
        shares[f"{scale} edges"].reshape(-1, 8, 4) @ _EDGE_STRENGTHS for scale in ("finest", "fine", "coarse")
    )
    detail = finest.sum(axis=1)
    yield Trait("detail", 0.2, _amount("detail"), ("smoother", "the smoothest")), detail
    yield Trait("detail", 0.15, _amount("fine grain")), (detail - coarse.sum(axis=1)).clip(0)
    leads = (fine - fine.mean(axis=1, keepdims=True)) / (fine.sum(axis=1, keepdims=True) + _FEW_EDGES)
    yield Trait("lines", 0.05, _amount("vertical lines")), leads[:, 0].clip(0)
    yield Trait("lines", 0.05, _amount("horizontal lines")), leads[:, 4].clip(0)
    one_way, square = shares["fine edge regularity"][:, :2].T * (fine.sum(axis=1) > _FEW_EDGES)
    yield Trait("lines", 0.25, _amount("parallel lines")), one_way
    yield Trait("lines", 0.1, _amount("right angles")), (square - one_way).clip(0)


def _own(descriptor: Descriptor, values: Floats) -> Iterator[tuple[Trait, Floats]]:
    """Nothing is known of what difference can be seen in these, so any counts."""
    names, blocks = value_names(descriptor), block_numbers(descriptor.blocks)
    for index in np.flatnonzero(named_values(descriptor)):
        more, less = ((f"{word}er {names[index]}", f"the {word}est {names[index]}") for word in ("high", "low"))
        yield Trait(f"{descriptor.name} {blocks[index]}", 0, more, less), values[:, index]


def _rough_colours(sketches: Array) -> Floats:
    """The shares of the colour bins among the cells of each sketch."""
    step = SIDE // COLOUR_SIDE
    luma = sketches[:, : SIDE**2].reshape(-1, COLOUR_SIDE, step, COLOUR_SIDE, step).mean(axis=(2, 4))
    blue, red = np.split(sketches[:, SIDE**2 :], 2, axis=1)
    bins = _colour_bins(luma.reshape(blue.shape), blue, red)
    shares = np.zeros((len(sketches), _LUMAS * _SHADES), np.float32)
    np.add.at(shares, (np.arange(len(sketches))[:, None], bins), 1 / COLOUR_SIDE**2)
    return shares


_shades = functools.cache(hue_classes)


def _colour_bins(luma: Array, blue: Array, red: Array) -> Ints:
    """The bin of spectral's colour histogram for 8-bit YCbCr."""
    bins: Ints = _SHADES * (luma.astype(int) * _LUMAS // 256) + _shades()[256 * blue.astype(int) + red]
    return bins


@functools.cache
def _colour_names() -> tuple[list[str], Floats]:
    """Everyday names of colours, and as (bins, names) a 1 for the name that most of each bin's colours go by."""
    steps = np.linspace(0, 255, _CUBE).astype(np.uint8)
    cube = Image.fromarray(np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(1, -1, 3))
    hue, saturation, value = (np.asarray(cube.convert("HSV"))[0] / 255 * (360, 1, 1)).T
    reddish, light = (hue < 14) | (hue >= 340), value > 0.6
    bluish = (hue >= 195) & (hue < 300)  # shade and haze are so, and are seen as grey
    rules = {  # the first that holds
        "black": value < 0.15,
        "white": (saturation < 0.12) & (value > 0.85),
        "grey": (saturation < 0.12) | (saturation * value < np.where(bluish, 0.2, 0.06)),
        "red": reddish & (saturation > 0.55),
        "pink": (reddish | (hue >= 310)) & light,
        "purple": (hue >= 260) & ~reddish,
        "blue": (hue >= 195) & ~reddish,
        "blue-green": (hue >= 165) & ~reddish,
        "green": (hue >= np.where(light, 72, 60)) & ~reddish,
        "beige": light & (saturation < 0.45),
        "yellow": light & (hue >= 42),
        "orange": (value > 0.75) & (saturation > 0.6),
        "brown": np.ones_like(light),
    }
    counts = np.zeros((_LUMAS * _SHADES, len(rules)), np.float32)
    np.add.at(counts, (_colour_bins(*np.asarray(cube.convert("YCbCr"))[0].T), np.argmax([*rules.values()], axis=0)), 1)
    return list(rules), np.eye(len(rules), dtype=np.float32)[counts.argmax(axis=1)] * counts.any(axis=1, keepdims=True)
