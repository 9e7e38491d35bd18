import os
import shutil
import tracemalloc

import numpy as np
import pytest
from helpers import encoded, fill, picture, shared
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from skimage import data

import pixkin


def test_every_kind_of_near_copy_joins_its_best(groups, cat):
    copies = {
        "half.jpg": cat.reduce(2),
        "rough.jpg": cat,
        "bright.jpg": ImageEnhance.Brightness(cat).enhance(1.2),
        "mirrored.jpg": ImageOps.mirror(cat),
        "turned.webp": cat.rotate(90, expand=True),
        "cropped.jpg": cat.crop((30, 5, 436, 275)),
        "cropped and turned.jpg": ImageOps.crop(cat, 15).rotate(270, expand=True),
        "squashed.jpg": cat.resize((200, 200)),
    }
    others = {f"{seed}.jpg": picture(seed) for seed in range(20)} | {"coffee.jpg": Image.fromarray(data.coffee())}
    ((exact, names),) = groups({"original.png": cat} | copies | others)
    assert (exact, names[0], set(names[1:])) == (False, "original.png", set(copies))


def test_exact_copies_stand_apart_and_two_names_are_no_pair(groups, tmp_path, cat):
    folder = tmp_path / "images"
    (single,) = fill(folder, [1])
    os.link(single, folder / "hard.jpg")
    (folder / "soft.jpg").symlink_to(single)
    found = groups({"a.png": cat, "a copy.png": cat, "small.jpg": cat.reduce(2)})
    assert found == [(True, ["a.png", "a copy.png"]), (False, ["a.png", "small.jpg"])]


def test_files_that_changed_since_the_scan_are_not_offered(groups, collection, tmp_path, cat):
    assert len(groups(dict.fromkeys(["a.png", "b.png", "c.png", "d.png"], cat))[0][1]) == 4
    folder = tmp_path / "images"
    picture(1).save(folder / "b.png")
    for name in ("c.png", "d.png"):
        (folder / name).unlink()
    (folder / "d.png").symlink_to(folder / "a.png")
    assert collection.duplicates() == []


def test_blank_frames_match_only_their_own_colour(groups):
    colours = {
        "red": "red",
        "green": (0, 130, 0),
        "grey": (76, 76, 76),
        "black": "black",
        "white": "white",
        "dim": (9, 9, 9),
    }
    frames = {f"{name}.png": Image.new("RGB", (60, 40), colour) for name, colour in colours.items()}
    assert groups(frames | {"large red.png": Image.new("RGB", (90, 60), "red")}) == [
        (False, ["large red.png", "red.png"])
    ]


def test_pictures_that_are_only_alike_are_no_copies(groups, cat):
    rng, images = np.random.default_rng(0), {"cat.png": cat, "grey.png": cat.convert("L"), "hat.png": cat.copy()}
    images["blue.png"] = Image.merge("RGB", cat.split()[::-1])
    ImageDraw.Draw(images["hat.png"]).ellipse((200, 10, 260, 50), "black")
    for number in range(6):
        page = images[f"page {number}.png"] = Image.new("L", (620, 877), "white")
        lines = ("".join(rng.choice(list("etaoinshrdlu   "), 90)) for _ in range(45))
        ImageDraw.Draw(page).text((60, 60), "\n".join(lines), font_size=12)
    assert groups(images) == []


def test_frames_of_a_pan_each_hold_something_of_their_own(groups):
    wide = Image.fromarray(data.coffee())
    found = groups({f"{left:03}.png": wide.crop((left, 50, left + 300, 350)) for left in range(0, 301, 10)})
    assert found == []


def test_a_pair_marked_as_different_stays_apart(groups, cat, tmp_path, cli):
    folder = tmp_path / "images"
    assert len(groups({"a.png": cat, "b.jpg": cat, "c.jpg": cat.reduce(2)})[0][1]) == 3
    cli("duplicates", "--different", folder / "c.jpg", folder / "b.jpg")
    (folder / "b.jpg").rename(folder / "moved.jpg")
    assert groups({}) in ([(False, ["a.png", "moved.jpg"])], [(False, ["a.png", "c.jpg"])])
    assert cli("duplicates", "--out", tmp_path / "sheet.png", "--json")[0]["best"] == str(folder / "a.png")
    copy = shutil.copy(folder / "a.png", tmp_path)
    with pytest.raises(pixkin.PixkinError, match="same to the byte"):
        pixkin.Collection().mark_different(folder / "a.png", copy)


def test_two_thousand_of_one_picture(groups, collection, tmp_path, cat):
    saved = encoded(cat.reduce(6), "JPEG")
    for number in range(4000):
        (tmp_path / "images" / f"{number}.jpg").write_bytes(saved + b"%d" % max(number, 1999))
    assert [(exact, len(names)) for exact, names in groups({})] == [(True, 2000), (False, 2001)]
    tracemalloc.start()
    collection.duplicates()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_corels_dinosaurs_and_tiles_of_forest_are_no_copies(collection):
    collection.index(shared("corel1000") / "dinosaurs", shared("eurosat") / "Forest", shared("ucmerced") / "forest")
    assert collection.duplicates() == []


@pytest.mark.parametrize(
    "framed",
    [lambda image: ImageOps.expand(image, 10, "white"), lambda image: ImageOps.pad(image, (580, 330))],
    ids=["frame", "bars"],
)
def test_a_border_does_not_make_the_original_spare(groups, cat, framed):
    assert groups({"cat.jpg": cat, "framed.jpg": framed(cat)}) == []
