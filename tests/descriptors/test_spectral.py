import numpy as np
import pytest
from helpers import picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

import pixkin
from pixkin.descriptors import BUILT_IN, get_descriptor, value_names
from pixkin.descriptors import spectral_tables as tables
from pixkin.descriptors.spectral_kernels import count

AROUND = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


def arcs(bits):
    return np.where((bits != np.roll(bits, 1, axis=0)).sum(axis=0) <= 2, bits.sum(axis=0), 9)


def signed(values, edges):
    return len(edges) + np.sign(values) * np.digitize(np.abs(values), edges)


def zones(shape):
    rows, columns = shape
    zone = np.full(shape, 3)
    zone[:, columns // 4 : columns - columns // 4] = 2
    zone[: rows // 4], zone[rows - rows // 4 :] = 0, 1
    return zone


def oracle(pixels):
    """The tables of each level, from whole-array NumPy and SciPy operations."""
    planes = np.moveaxis(pixels.astype(int) @ np.array([[77, 150, 29], [-43, -85, 128], [128, -107, -21]]).T, -1, 0)
    planes = (planes + 32) // 64
    for level in range(4):
        luma, blue, red = planes
        inner = np.s_[1 : -1 : 1 if level else 2, 1:-1]
        ring = np.array([(np.roll(luma, (-y, -x), (0, 1)) - luma)[inner] for y, x in AROUND])
        mean = np.abs(ring).sum(axis=0) // 8
        right, up = ndimage.sobel(luma, 1)[inner] // 4, -ndimage.sobel(luma, 0)[inner] // 4
        large, small = np.maximum(abs(right), abs(up)), np.minimum(abs(right), abs(up))
        angle = np.arctan2(up, right) % np.pi
        bounds = np.arctan(np.array(tables.TANGENTS) / 64) + 1e-9
        bounds = np.r_[bounds, np.pi / 2 - bounds[::-1]]
        turn = np.digitize(angle, np.r_[bounds, np.pi - bounds[::-1]]) % 16
        length = np.maximum(large, large - large // 8 + small // 2)
        codes = {
            "pattern": (arcs(ring > 1), arcs(abs(ring) > mean), np.digitize(mean, tables.CONTRAST_EDGES)),
            "faint": (arcs(ring > tables.FAINT), arcs(ring < -tables.FAINT)),
            "strong": (arcs(ring > tables.STRONG), arcs(ring < -tables.STRONG)),
            "spot": (signed(ndimage.laplace(luma)[inner] // 2, tables.SPOT_EDGES),),
            "slope": (zones(turn.shape), turn, np.digitize(length, tables.SLOPE_EDGES)),
        }
        if level:
            steps = np.hstack(
                [
                    (planes[:, :, 2:] - planes[:, :, :-2]).reshape(3, -1),
                    (planes[:, 2:] - planes[:, :-2]).reshape(3, -1),
                ]
            )
            steps *= np.where(steps[0] < 0, -1, 1)
            codes["step"] = (
                np.digitize(steps[0], tables.LUMA_STEP_EDGES),
                *signed(steps[1:], tables.COLOUR_STEP_EDGES),
            )
        if level == 1:
            chroma = (blue + 1) // 4 * 4 + (red + 1) // 4 * 4j
            hue = np.rint(np.angle(chroma, deg=True) / 22.5).astype(int) % 16
            saturation = np.digitize(abs(chroma), tables.SATURATION_EDGES)
            codes["colour"] = (
                zones(luma.shape),
                luma // 256,
                np.where(saturation, 1 + 16 * (saturation - 1) + hue, 0),
            )
            offsets = planes - np.floor(planes.mean(axis=(1, 2), keepdims=True)).astype(int)
            codes["offset"] = (
                signed(offsets[0], [tables.LUMA_OFFSET_EDGE]),
                *signed(offsets[1:], tables.COLOUR_OFFSET_EDGES),
            )
        found = {name: np.zeros(shape, int) for name, shape in tables.SHAPES.items()}
        for name, index in codes.items():
            np.add.at(found[name], index, 1)
        yield found
        rows, columns = luma.shape[0] // 2, luma.shape[1] // 2
        planes = (planes[:, : 2 * rows, : 2 * columns].reshape(3, rows, 2, columns, 2).sum(axis=(2, 4)) + 2) // 4


@given(st.integers(48, 131), st.integers(48, 131), st.sampled_from([0, 3, 30, 3000]))
def test_kernels_count_what_the_oracle_counts(width, height, noise):
    grain = np.random.default_rng(width).normal(0, noise, (height, width, 3))
    pixels = (np.asarray(picture(height, (width, height))) + grain).clip(0, 255).astype(np.uint8)
    expected = [np.concatenate([table.ravel() for table in level.values()]) for level in oracle(pixels)]
    np.testing.assert_array_equal(count(pixels, tables.hue_classes()), expected)


def named(image):
    return dict(zip(value_names(get_descriptor("spectral")), pixkin.describe(image)[0], strict=True))


def block(values, name):
    return {key.split(": ")[1]: value for key, value in values.items() if key.split(": ")[0] == name}


def test_values_are_roots_of_the_oracles_shares():
    pixels = np.array(picture(3, (192, 128)).effect_spread(2))
    values, levels = named(pixels), list(oracle(pixels))
    weights = 1 + levels[2]["slope"].sum(axis=0) @ tables.SLOPE_WEIGHTS
    expected = {
        "finest shapes": levels[0]["pattern"].sum(axis=2) / levels[0]["pattern"].sum(),
        "coarse spots": levels[3]["spot"] / levels[3]["spot"].sum(),
        "colour": levels[1]["colour"].sum(axis=0) / levels[1]["colour"].sum(),
        "medium edge regularity": abs(np.fft.rfft(weights)[1:]) / weights.sum(),
    }
    for name, shares in expected.items():
        np.testing.assert_allclose(list(block(values, name).values()), np.sqrt(shares).ravel(), atol=0.0021)


@pytest.mark.parametrize(
    ("colour", "name"),
    [("red", "dark vivid red"), ("blue", "very dark vivid blue"), ("yellow", "very light vivid yellow"),
     ("#00ff00", "light vivid green"), ("#ff8000", "light vivid orange"), ("white", "very light grey")],
)  # fmt: skip
def test_colours_have_their_own_names(colour, name):
    assert block(named(Image.new("RGB", (50, 50), colour)), "colour")[name] == 1


@pytest.mark.parametrize(
    ("rise", "run", "name"),
    [(1, 0, "vertical"), (0, 1, "horizontal"), (1, 1, "diagonally rising"), (-1, 1, "diagonally falling")],
)
def test_directions_have_their_own_names(rise, run, name):
    y, x = np.indices((128, 192))
    edges = block(named((127 + 120 * np.sin((rise * x + run * y) / 2)).astype(np.uint8)), "finest edges")
    assert max(edges, key=edges.get) == f"strong {name} edges"


def test_spots_and_zones_have_their_own_names():
    image = Image.new("RGB", (192, 128), "black")
    ImageDraw.Draw(image).point([(x, y) for x in range(3, 190, 4) for y in range(3, 30, 4)], "white")
    values = named(image)
    assert values["finest spots: strong bright spots"] > 0.1
    assert values["finest edges at the bottom: barely visible vertical edges"] == 1
    assert values["finest edges at the top: barely visible vertical edges"] < 0.9


@pytest.mark.parametrize("name", BUILT_IN)
def test_degenerate_images_give_finite_values_and_every_value_has_its_own_name(name):
    images = [
        Image.new("RGB", size, colour) for size in [(1, 1), (20_000, 10), (3, 9000)] for colour in ("black", "teal")
    ]
    rows = pixkin.describe([*images, picture(1, (20_000, 10))], name)
    assert rows.dtype == np.float32
    assert np.isfinite(rows).all() and rows.min() >= 0
    assert len(set(value_names(get_descriptor(name)))) == rows.shape[1]


def test_workers_do_not_change_values(samples):
    paths = sorted(samples.rglob("*.jpg"))[::4]
    np.testing.assert_array_equal(pixkin.describe(paths, workers=1), pixkin.describe(paths, workers=3))
    assert pixkin.describe([]).shape == (0, pixkin.describe(paths[0]).shape[1])
