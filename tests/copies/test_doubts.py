"""An original is never spare, whatever was made from it, nor is a file that carries what the best lacks."""

import io
import os

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageEnhance, ImageOps, PngImagePlugin
from skimage import data


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "images").mkdir()
    return folder


@pytest.fixture
def roles(collection, folder):
    """The role of each grouped file by its stem. The file named is made the newest, so that age speaks against it."""

    def run(newest):
        os.utime(next(folder.glob(f"{newest}.*")), (4e9, 4e9))
        collection.index(folder)
        groups = collection.duplicates()
        found = {path.stem: role for group in groups for path, role in zip(group.paths, group.roles, strict=True)}
        assert {path.stem for path in collection.spare()} == {stem for stem in found if found[stem] == "spare"}
        return found

    return run


def tags(settings=None):
    exif = Image.Exif()
    exif[272] = "Test camera"
    exif.get_ifd(34665).update({36867: "2020:01:01 12:00:00"} | (settings or {}))
    return exif


def grainy(image):
    noise = np.random.default_rng(0).normal(0, 3, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


EDITS = {
    "tagged.jpg": (lambda image: image, {"quality": 30, "exif": tags()}),
    "dithered.gif": (lambda image: ImageOps.scale(image, 1.5).convert("P"), {}),
    "blocky.jpg": (lambda image: ImageOps.scale(image, 1.5, Image.Resampling.NEAREST), {"quality": 60}),
    "doubled.jpg": (lambda image: ImageOps.scale(image, 2, Image.Resampling.NEAREST), {"quality": 50}),
    "contrast.png": (lambda image: ImageEnhance.Contrast(image).enhance(1.5), {}),
    "darker.png": (lambda image: ImageEnhance.Brightness(image).enhance(0.85), {}),
    "grain.png": (grainy, {}),
    "grain.jpg": (grainy, {"quality": 95}),
    "pale.png": (lambda image: ImageEnhance.Color(image).enhance(0.85), {}),
    "mirrored.png": (ImageOps.mirror, {}),
    "sharpened.png": (lambda image: ImageEnhance.Sharpness(image).enhance(2), {}),
    "sharpened.jpg": (lambda image: ImageEnhance.Sharpness(image).enhance(2), {"quality": 95}),
}


@pytest.mark.parametrize("ending", ["jpg", "png"])
@pytest.mark.parametrize("name", EDITS)
def test_an_edit_does_not_make_its_original_spare(roles, folder, name, ending):
    Image.fromarray(data.coffee()).save(folder / f"original.{ending}", quality=85)
    edit, options = EDITS[name]
    with Image.open(folder / f"original.{ending}") as image:
        edit(image).save(folder / name, **options)
    found = roles("original")
    assert found.get("original") != "spare"
    if name in ("tagged.jpg", "dithered.gif", "blocky.jpg", "doubled.jpg"):
        assert found["original"] == "best"


def diagram():
    info = PngImagePlugin.PngInfo()
    info.add_text("mxfile", "<mxfile>" + "<cell/>" * 100)
    return info


def placed():
    exif = Image.Exif()
    exif.get_ifd(34853).update({1: "N", 2: (48.0, 1.0, 2.0)})
    return exif.tobytes()


CARGO = {
    "layers.tif": {"tiffinfo": {37724: b"Adobe Photoshop Document Data Block\0" + bytes(500)}},
    "diagram.png": {"pnginfo": diagram()},
    "profile.png": {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("XYZ")).tobytes()},
    "placed.png": {"exif": placed()},
}


@pytest.mark.parametrize("name", CARGO)
def test_what_is_not_pixels_is_kept(roles, collection, folder, cat, name):
    cat.save(folder / name, **CARGO[name])
    (folder / "kept").mkdir()
    cat.save(folder / "kept" / "flat.png")
    stem = name.split(".")[0]
    assert roles(stem) == {stem: "best", "flat": "spare"}
    assert collection.spare(keep_under=folder / "kept") == []
    cat.reduce(2).save(folder / name, **CARGO[name])
    assert roles(stem) == {"flat": "best", stem: "keep"}


def test_a_motion_photo_is_kept(roles, folder, cat):
    cat.save(folder / "large.png")
    cat.reduce(2).save(path := folder / "motion.jpg", quality=90)
    assert roles("motion") == {"large": "best", "motion": "spare"}
    path.write_bytes(path.read_bytes() + np.random.default_rng(0).bytes(50_000))
    assert roles("motion") == {"large": "best", "motion": "keep"}


@pytest.mark.parametrize("ending", ["jpg", "tif"])
@pytest.mark.parametrize(("tag", "values"), [(33434, (0.01, 0.02)), (37380, (0.0, -1.0)), (34855, (100, 200))])
def test_a_bracket_holds_different_exposures(roles, folder, cat, tag, values, ending):
    def save(name, image, value):
        (exif := Image.Exif()).load(tags({tag: value}).tobytes())
        image.save(folder / f"{name}.{ending}", exif=exif)

    save("a", cat, values[0])
    save("b", cat.reduce(2), values[1])
    assert roles("a") == {}
    save("b", cat.reduce(2), values[0])
    assert roles("b") == {"a": "best", "b": "spare"}


@pytest.mark.parametrize("share", [0.5, 0.7, 0.95])
def test_a_file_that_breaks_off_is_not_best(roles, folder, cat, share):
    cat.save(saved := io.BytesIO(), "JPEG", quality=92, progressive=True)
    (folder / "whole.jpg").write_bytes(whole := saved.getvalue())
    (folder / "cut.jpg").write_bytes(whole[: int(share * len(whole))] + b"\xff\xd9")
    assert roles("whole") == {"whole": "best", "cut": "spare"}


def test_the_indices_of_a_mask_count(roles, folder):
    classes = np.zeros((200, 200), np.uint8)
    classes[20:90, 30:150], classes[120:180, 60:190] = 1, 2
    for name, order in {"a": [0, 1, 2], "b": [0, 2, 1]}.items():
        mask = Image.fromarray(np.array(order, np.uint8)[classes])
        mask.putpalette(np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0]], np.uint8)[order].tobytes())
        mask.save(folder / f"{name}.png")
    assert roles("b") == {"a": "best", "b": "keep"}


def test_another_ink_is_kept(roles, folder):
    for name, ink in {"black": (0, 0, 0), "navy": (0, 0, 60)}.items():
        page = Image.new("RGB", (600, 800), "white")
        for line in range(20):
            ImageDraw.Draw(page).text((40, 40 + 32 * line), f"Item {line * 7919}, as agreed", ink, font_size=16)
        page.save(folder / f"{name}.png")
    assert sorted(roles("navy").values()) == ["best", "keep"]


@pytest.mark.parametrize("label", ["cat", "Tiger"])
def test_of_exact_copies_the_one_in_its_class_folder_stays(collection, folder, label):
    paths = {name: folder / name / "a.jpg" for name in ("cat", "tiger")}
    for path in paths.values():
        path.parent.mkdir()
        Image.fromarray(data.chelsea()).save(path)
    collection.index(folder)
    collection.duplicates()
    collection.label({paths["cat"]: label}, learn=False)
    assert collection.duplicates()[0].best.parent.name == label.lower()
    assert [path.parent.name for path in collection.spare()] == [name for name in paths if name != label.lower()]


@pytest.mark.parametrize("mode", ["RGB", "L", "P", "1"])
@pytest.mark.parametrize(("ending", "quality"), [("jpg", 50), ("jpg", 75), ("jpg", 95), ("webp", 80)])
def test_a_drawing_does_not_go_for_a_lossy_copy_of_it(roles, folder, mode, ending, quality):
    draw = ImageDraw.Draw(drawing := Image.new("RGB", (600, 450), "white"))
    for number, (x, y) in enumerate(np.random.default_rng(0).integers(30, 320, (14, 2)).tolist()):
        (draw.ellipse, draw.rectangle)[number % 2]((x, y, x + 40 + 9 * number, y + 90), outline="black", width=2)
    drawing.convert(mode).save(folder / "drawing.png")
    drawing.save(folder / f"copy.{ending}", quality=quality)
    assert roles("drawing")["drawing"] in (["best"] if ending == "jpg" else ["best", "keep"])
