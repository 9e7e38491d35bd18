"""Pictures that share only what surrounds them are not related, and stretched ones are."""

import io

import numpy as np
import pytest
from helpers import scene
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

from pixkin.copies.keypoints import Keypoints, fit_transform
from pixkin.copies.overlap import compare
from pixkin.copies.views import View, moved


@pytest.fixture
def leaks(collection, tmp_path):
    """The names of the test pictures that the audit says leak."""

    def find(train, test):
        for part, images in (("train", train), ("test", test)):
            (folder := tmp_path / "set" / part).mkdir(parents=True)
            for number, image in enumerate(images):
                image.convert("RGB").save(folder / f"{number}.jpg", quality=92)
        collection.index(tmp_path / "set")
        return sorted(each.path.stem for each in collection.audit(kinds="leak"))

    return find


def field(seed, shape, sigma):
    values = gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return values / values.std()


def drawn(figure):
    figure.savefig(png := io.BytesIO())
    return Image.open(png)


def chart(seed, sigma):
    axes = (figure := Figure()).subplots()
    figure.colorbar(axes.imshow(field(seed, (64, 64), sigma), vmin=-3, vmax=3))
    return drawn(figure)


def scope(seed):
    """A soft picture in a round window, beside a panel of text."""
    image, window = Image.new("L", (720, 480)), Image.new("L", (460, 460))
    ImageDraw.Draw(window).ellipse((0, 0, 459, 459), fill=255)
    image.paste(Image.fromarray((120 + 12 * field(seed, (460, 460), 25)).astype(np.uint8)), (250, 10), window)
    words = "ID No.:\nName:\n\nSex:  Age:\nBorn:\n12/03/2024\n\nLight: 1\nZoom: 1.0\n\nPhysician:\nComment:"
    ImageDraw.Draw(image).text((10, 20), words, 255, ImageFont.load_default(22))
    return image


def blanked(seed):
    """A nearly flat tile with a black square on it."""
    tile = Image.fromarray((70 + 2 * field(seed, (64, 64), 1)).astype(np.uint8))
    tile.paste(0, (12, 16, 44, 48))
    return tile


@pytest.mark.parametrize("sigma", [0.5, 3])
def test_charts_with_one_colour_bar_do_not_leak(leaks, sigma):
    train = [chart(seed, sigma) for seed in range(4)]
    assert leaks(train, [chart(4, sigma), chart(5, sigma), train[0].resize((480, 360))]) == ["2"]


@pytest.mark.parametrize("make", [scope, blanked])
def test_faint_pictures_in_one_mask_are_told_apart(make):
    first, *others = (View(make(seed), None, None) for seed in range(7))
    assert not any(compare(first, other, np.eye(3)) for other in others)
    make(0).save(resaved := io.BytesIO(), "JPEG", quality=90)
    assert compare(first, View(resaved.getvalue(), None, None), np.eye(3))


def bars(heights):
    (axes := (figure := Figure()).subplots()).bar(range(len(heights)), heights)
    axes.set_ylim(0, 1)
    axes.grid()
    return drawn(figure)


def correlations(seed):
    """Red and blue are equally bright in it."""
    values = np.corrcoef(np.random.default_rng(seed).normal(size=(10, 20)))
    (figure := Figure()).subplots().pcolormesh(values, cmap="coolwarm", vmin=-1, vmax=1, edgecolors="white")
    return drawn(figure)


def test_charts_of_other_values_do_not_leak(leaks):
    train = [bars([0.9, 0.5, 0.7, 0.8]), correlations(0)]
    test = [bars([0.8, 0.6, 0.7, 0.9]), correlations(1), *(each.resize((480, 360)) for each in train)]
    assert leaks(train, test) == ["2", "3"]


def test_a_maze_is_more_than_a_box():
    walls = np.kron(np.random.default_rng(0).random((12, 12)) < 0.7, np.eye(2)[::-1]).astype(bool)
    walls[::2, ::2] = True
    maze = Image.fromarray(~walls).convert("L").resize((312, 312), Image.Resampling.NEAREST)
    assert compare(View(maze, None, None), View(maze.reduce(2), None, None), np.eye(3))


def test_stretched_crops_and_shears_leak(leaks):
    train = [scene(seed, (384, 256)) for seed in range(3)]
    stretched = train[0].crop((30, 10, 290, 210)).resize((224, 224), Image.Resampling.BICUBIC)
    sheared = train[1].transform((384, 256), Image.Transform.AFFINE, (1, 0.2, -25, 0, 1, 0), Image.Resampling.BICUBIC)
    assert leaks(train, [stretched, sheared, scene(3, (224, 224))]) == ["0", "1"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda image: image.crop((30, 10, 290, 210)).resize((224, 224)), {"stretched"}),
        (lambda image: image.transform(image.size, Image.Transform.AFFINE, (1, 0.2, -25, 0, 1, 0)), {"stretched"}),
        (lambda image: image.rotate(10, Image.Resampling.BICUBIC), {"turned by 10°"}),
    ],
)
def test_a_stretch_is_not_called_a_turn(collection, tmp_path, edit, words):
    (folder := tmp_path / "pictures").mkdir()
    (photo := scene(0, (384, 256))).save(folder / "photo.png")
    edit(photo).save(folder / "edit.png")
    collection.index(folder)
    (group,) = collection.duplicates(related=True)
    said = ", ".join(group.members[1].differences).split(", ")
    assert {each for each in said if each.startswith(("stretched", "turned", "mirrored"))} == words


@pytest.mark.parametrize("seed", range(6))
def test_the_fit_recovers_a_stretch(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 2**64, (80, 2), np.uint64)
    places = rng.uniform((0, 0, 0.005, 0), (1, 1, 0.02, 2 * np.pi), (80, 4))
    truth = np.array([[rng.uniform(1.1, 1.3), rng.uniform(-0.2, 0.2), 0.1], [0, 0.9, -0.2], [0, 0, 1]])
    other = np.column_stack([moved(truth, places[:, :2]), places[:, 2:]])
    count, found = fit_transform(*(Keypoints(codes, each.astype(np.float32)) for each in (places, other)))
    assert count == 80
    assert found == pytest.approx(truth, abs=1e-4)
