import numpy as np
import pytest
from PIL import Image, ImageDraw

import pixkin
from pixkin.descriptors import value_names
from pixkin.descriptors.geometric import Geometric


def measured(paint, side=800):
    """The attributes of a drawing on a dark square of 800 pixels, in which 8 pixels are 1 per cent."""
    image = Image.new("L", (800, 800), 40)
    paint(ImageDraw.Draw(image))
    descriptor = Geometric(mean_direction=True)
    values = pixkin.describe(image.resize((side, side), Image.Resampling.LANCZOS), descriptor)[0]
    return dict(zip(value_names(descriptor), values.tolist(), strict=True))


def test_a_rectangle_is_four_segments_and_two_regions():
    found = measured(lambda pen: pen.rectangle((160, 240, 639, 479), 200))  # 60 by 30
    assert found["intensity: mean"] == pytest.approx(40 + 160 * 0.18, abs=0.5)
    assert found["intensity: deviation"] == pytest.approx(160 * (0.18 * 0.82) ** 0.5, abs=1.5)
    assert (found["segment length: mean"], found["segment length: deviation"]) == pytest.approx((45, 15), abs=2)
    assert min(found["segment direction: mean"], 180 - found["segment direction: mean"]) < 2
    assert found["segment direction: deviation"] == pytest.approx(np.degrees((1 / 3) ** 0.5), abs=1)
    assert found["arc radius: mean"] == 0
    assert found["regions: deviation between"] == pytest.approx(80, abs=1)
    assert found["regions: deviation within"] < 2


def test_discs_are_arcs_of_their_radii():
    found = measured(lambda pen: [pen.circle((200, 200), 80, 220), pen.circle((520, 520), 200, 220)])
    assert (found["arc radius: mean"], found["arc radius: deviation"]) == pytest.approx((17.5, 7.5), abs=0.5)
    assert found["arc length: mean"] == pytest.approx(2 * np.pi * 17.5, rel=0.04)
    assert found["segment length: mean"] == 0


def test_a_half_disc_is_a_segment_and_an_arc():
    found = measured(lambda pen: pen.pieslice((160, 160, 640, 640), 0, 180, 220))
    assert (found["segment length: mean"], found["arc radius: mean"]) == pytest.approx((60, 30), abs=2.5)


@pytest.mark.parametrize("degrees", [20, 45, 90, 160])
def test_a_straight_border_has_its_direction(degrees):
    right, up = 2000 * np.cos(np.radians(degrees)), 2000 * np.sin(np.radians(degrees))
    found = measured(
        lambda pen: pen.polygon([(400 - right, 400 + up), (400 + right, 400 - up), (400 - up, 400 - right)], 200)
    )
    assert (found["segment direction: mean"], found["segment direction: deviation"]) == pytest.approx(
        (degrees, 0), abs=1.5
    )


def test_noise_shows_within_regions():
    grain = np.random.default_rng(0).normal(100, 4, (128, 192)).round().astype(np.uint8)
    assert pixkin.describe(grain, "geometric")[0, -2] == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(
    ("shift", "degrees", "side"), [(70, 0, 800), (0, 30, 800), (0, 90, 800), (0, 0, 300), (-40, 57, 1700)]
)
def test_moving_turning_and_scaling_change_little(shift, degrees, side):
    def scene(shift, degrees):
        def at(point):
            placed = (400 + shift) * (1 + 1j) + point * np.exp(1j * np.radians(degrees))
            return placed.real, placed.imag

        return lambda pen: [
            pen.polygon([at(point) for point in (-250 - 150j, 200 - 150j, 50 + 30j, -250 + 30j)], 200),
            pen.circle(at(-120 + 180j), 90, 130),
            pen.circle(at(150 + 150j), 50, 250),
        ]

    before, after = measured(scene(0, 0)), measured(scene(shift, degrees), side)
    assert after.pop("segment direction: mean") == pytest.approx(
        (before.pop("segment direction: mean") - degrees) % 180, abs=4
    )
    assert after == pytest.approx(before, rel=0.08, abs=0.6)


def test_the_default_drops_attribute_5():
    assert len(value_names(Geometric())) == 11 and "segment direction: mean" not in value_names(Geometric())
