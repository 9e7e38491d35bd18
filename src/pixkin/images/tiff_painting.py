"""From the planes of one level of a TIFF file to an 8-bit image, for all of it or for one block."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from PIL import Image

from pixkin.arrays import Array
from pixkin.images import tiff_colours as colours
from pixkin.images.alpha_bands import is_mask
from pixkin.images.choices import Choices
from pixkin.images.colour import to_srgb
from pixkin.images.depth import LEVEL, is_noise, to_eight_bits
from pixkin.images.limits import MAX_PIXELS
from pixkin.images.pending import Bands, chosen_bands
from pixkin.images.tiff_channels import channel_tables, composite, in_own_table
from pixkin.images.tiff_layout import Layout, Stack
from pixkin.images.tiff_samples import RGB, Page, Plane, name_of, naming_the_codec, unsupported

Fetch: TypeAlias = Callable[[Plane, Sequence[int]], Array]
"""Reads these bands of the part of a plane that is being painted."""

_MOST_PROJECTED = 4 * MAX_PIXELS  # bounds the time; a deeper stack is sampled at even steps
_LIGHT_GROUND = 2  # times as far: noise, and the fringes of what is out of focus, reach equally far both ways
_PAPER = 170  # of 255: most of a scanned page is lighter than this, and most of a fluorescent plane far darker


class Painter:
    """One level at one time. `bands` choose samples or channels. The images still need the `profile`.

    With `like_base`, a deep stack is sampled at the same steps as at full size, so that levels can share their choices.
    """

    def __init__(self, layout: Layout, stack: Stack, time: int, bands: Bands, *, like_base: bool = False) -> None:
        self._layout, self._stack, self.key, self._base = layout, stack, stack.key, layout.levels[0].key
        key, self.chosen = stack.key, chosen_bands(bands, stack.bands)
        if key.photometric > RGB and key.dtype.kind == "f" and not self.chosen:
            raise unsupported(f"floating-point samples in the colour model {name_of(key.photometric)}")
        sized = self._base if like_base else key
        step = -(-stack.grid[time].size * min(sized.imagewidth * sized.imagelength, MAX_PIXELS) // _MOST_PROJECTED)
        self.numbers = stack.grid[time, :, ::step]
        self.selection = colours.select(key, self.chosen if stack.channels == 1 else None)
        # The channels that are shown, and the samples of each of their planes that give the colour.
        self.channels = [0] if stack.channels == 1 else self.chosen or range(stack.channels)
        self.bands = self.selection.colours if stack.channels == 1 else (0,)
        self.profile = None if self.chosen or stack.channels > 1 else self._base.iccprofile
        self._holds_ycbcr = cache(colours.holds_ycbcr)
        self._planes: dict[int, list[Plane]] = {}

    def planes(self, channel: int = 0) -> list[Plane]:
        """The planes of a channel that are projected."""
        with self.key.parent.filehandle.lock:  # their directories may be read only now
            if channel not in self._planes:
                self._planes[channel] = list(self._stack.planes(self.numbers[channel]))
            return self._planes[channel]

    def paint(self, fetch: Fetch, size: tuple[int, int], choices: Choices) -> Image.Image:
        """The image of the part, `size` wide and high, that `fetch` reads."""
        with naming_the_codec(self.key):
            if self._stack.channels == 1:
                return self._single_channel(fetch, size, choices)
            levels: list[float | None] = []

            def channel(number: int) -> Image.Image:
                own = choices.of(number)
                samples = self._projected(self.planes(number), lambda plane: fetch(plane, [0]), size, own, False)
                image = to_eight_bits(colours.without_no_data(samples, self._base), choices=own)
                levels.append(image.info[LEVEL])
                # Stretched, the camera's noise in an empty channel would flood the others.
                empty = levels[-1] is not None and own.get("noise", lambda: is_noise(image))
                return Image.new("L", image.size) if empty else image

            if self.chosen:
                image = Image.merge("RGB" if len(self.chosen) == 3 else "L", [channel(each) for each in self.chosen])
            else:
                count, index = self._stack.channels, self._layout.ome_index
                tables = choices.get("tables", lambda: channel_tables(self.key.parent, count, index))
                image = composite(map(channel, range(count)), tables)
        deep = [level for level in levels if level is not None]
        image.info[LEVEL] = sum(deep) / len(deep) if deep else None
        return image

    def samples(self, fetch: Fetch, size: tuple[int, int]) -> dict[int, Array]:
        """By channel, the samples that `paint` would stretch."""
        return {
            number: self._projected(self.planes(number), lambda plane: fetch(plane, self.bands), size, Choices(), False)
            for number in self.channels
        }

    def _single_channel(self, fetch: Fetch, size: tuple[int, int], choices: Choices) -> Image.Image:
        def projected(selection: colours.Selection) -> Array:
            def read(plane: Plane) -> Array:
                if not self._holds_ycbcr(plane):
                    return fetch(plane, selection.samples)
                every = fetch(plane, range(self.key.samplesperpixel))
                colours.ycbcr_to_rgb(every)
                return every[..., list(selection.samples)]

            return self._projected(self.planes(), read, size, choices, self._layout.may_be_paper)

        chosen, base = self.chosen, self._base  # levels often lack the base's palette and no-data value
        samples, alpha = projected(self.selection), colours.tagged_alpha(self.key)
        if chosen and alpha in chosen:
            band = samples[..., chosen.index(alpha)]
            if choices.get("opacity", lambda: is_mask(band)):
                own = colours.select(self.key, None)  # real opacity is no band, so the file cannot meet the choice
                return to_srgb(colours.to_image(projected(own), base, own, choices), base.iccprofile, choices)
        return in_own_table(colours.to_image(samples, base, self.selection, choices), self.key.parent)

    def _projected(
        self, planes: list[Plane], read: Callable[[Plane], Array], size: tuple[int, int], choices: Choices, paper: bool
    ) -> Array:
        if len(planes) < 2:
            return read(planes[0]) if planes else np.zeros((*size[::-1], 1), self.key.dtype)
        found: list[Array] = []

        def decide() -> tuple[list[int], bool]:
            samples, used, darkest = _projection(self.key, map(read, planes), paper)
            found.append(samples)
            return used, darkest

        used, darkest = choices.get("projection", decide)
        if found:
            return found[0]
        samples = read(planes[used[0]])
        for number in used[1:]:
            (np.fmin if darkest else np.fmax)(samples, read(planes[number]), out=samples)
        return samples


def _projection(key: Page, planes: Iterable[Array], may_be_paper: bool) -> tuple[Array, list[int], bool]:
    """The maximum of the planes or, if they show dark things on a light ground, the minimum.

    Also which planes count, and whether it is the minimum. A flat plane is passed over, since a white one would hide
    the rest.
    """
    lightest = next(rest := iter(planes))
    used, darkest, flat, darkness = [0], None, True, 0.0
    for number, plane in enumerate(rest, 1):
        if flat := flat and _is_flat(lightest):
            if not _is_flat(plane):
                lightest, used = plane, [number]
            continue
        if may_be_paper and np.median(lightest[::4, ::4]) > _PAPER:
            break  # a document, whose pages would project to white
        may_be_paper = False
        if not _is_flat(plane):
            if darkest is None:
                darkest, darkness = lightest.copy(), _darkness(lightest)
            darkness += _darkness(plane)
            np.fmax(lightest, plane, out=lightest)
            np.fmin(darkest, plane, out=darkest)
            used.append(number)
    if darkest is not None and darkness > 0 and not key.is_geotiff:  # what is darkest in a map is its no-data mark
        return darkest, used, True
    return lightest, used, False


def _darkness(plane: Array) -> float:
    """Positive if the plane is mostly a light ground, from which its samples reach far further down than up."""
    values = plane[:: 1 + len(plane) // 128, :: 1 + plane.shape[1] // 128].astype(np.float64)
    if not (values := values[np.isfinite(values)]).size:
        return 0
    low, ground, high = np.quantile(values, [0.002, 0.5, 0.998])
    return float(ground - low - _LIGHT_GROUND * (high - ground))


def _is_flat(plane: Array) -> bool:
    return bool((plane[0] == plane[0, 0]).all() and (plane == plane[0]).all())
