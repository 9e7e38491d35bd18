"""What a person can see in a picture, such as how dark or how green it is, measured from the stored values.

Every picture has a sketch, which gives its light and, roughly, its colours. Where the descriptor includes `spectral`,
that gives the colours better, and detail and lines too. A user's own descriptor adds its named values.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors import BUILT_IN, Descriptor, value_names
from pixkin.descriptors.protocol import as_floats, block_numbers, named_values
from pixkin.descriptors.sketch import SIDE
from pixkin.descriptors.spectral import Spectral
from pixkin.explore import colour_bins
from pixkin.store.catalog import Catalog

_EDGE_STRENGTHS = np.array([0, 1, 2, 3])  # barely visible, soft, clear, strong
_FEW_EDGES = 0.3  # added to the strength of all edges, so that a nearly flat picture has no direction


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
        columns += _colours(colour_bins.shares_in_sketches(sketches))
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
    yield strength, shares @ colour_bins.STRENGTHS
    names, matrix = colour_bins.everyday_names()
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
