"""What is a copy and what only looks like one, and which copy is best."""

import os

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from skimage import data


def bill(total, size=14):
    page = Image.new("RGB", (900, 1200), "white")
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 900, 120), (20, 60, 130))
    for line in range(20):
        pen.text(
            (60, 160 + 40 * line), f"Item {line * 7919}, as agreed      {line * 31.7:.2f}", "black", font_size=size
        )
    pen.text((600, 1000), f"Total {total}", "black", font_size=size)
    return page


def tags(taken, fraction=None):
    exif = Image.Exif()
    exif[272] = "Test camera"
    exif.get_ifd(34665).update({36867: taken} | ({37521: fraction} if fraction else {}))
    return exif


@pytest.mark.parametrize("ending", [".png", ".jpg", " rough.jpg", ".webp"])
@pytest.mark.parametrize("size", [14, 24])
def test_one_changed_digit_counts_and_compression_does_not(groups, ending, size):
    images = {f"{total}{ending}": bill(total, size) for total in (130, 160, 180, 190)} | {"a.png": bill(180, size)}
    assert [sorted(names) for _, names in groups(images)] == [[f"180{ending}", "a.png"]]


def test_a_reduced_page_joins_only_its_own(groups):
    images = {f"{total}.png": bill(total, 24) for total in (130, 160, 180)}
    assert groups(images | {"half.jpg": bill(160, 24).reduce(2)}) == [(False, ["160.png", "half.jpg"])]


def test_a_small_subject_or_a_faint_retouch_counts(groups, cat):
    sky = Image.fromarray(data.rocket())
    images = {"sky.jpg": sky, "bird.jpg": sky.copy(), "cat.png": cat, "retouched.png": cat.copy()}
    ImageDraw.Draw(images["bird.jpg"]).ellipse((200, 60, 204, 63), "black")
    images["retouched.png"].putpixel((9, 9), tuple(level + 2 for level in cat.getpixel((9, 9))))
    assert groups(images) == []


def test_equal_pixels_pair_among_any_number_of_look_alikes(groups):
    images = {}
    for number in range(40):
        mask = np.zeros((200, 200), np.uint8)
        mask[5 * number, :3] = 1
        images[f"{number}.png"] = images[f"{number}.bmp"] = Image.fromarray(mask)
    assert {frozenset(names) for _, names in groups(images)} == {frozenset((f"{n}.png", f"{n}.bmp")) for n in range(40)}


@pytest.mark.parametrize("ending", ["tif", "gif", "png", "webp"])
def test_every_frame_counts(groups, tmp_path, cat, ending):
    for name, last in {"a": cat.rotate(180), "b": ImageOps.mirror(cat), "c": cat.rotate(180)}.items():
        cat.save(path := tmp_path / "images" / f"{name}.{ending}", save_all=True, append_images=[last])
    path.write_bytes(path.read_bytes() + b"\0\0")
    assert [sorted(names) for _, names in groups({"cover.png": cat})] == [[f"a.{ending}", f"c.{ending}"]]


def test_every_band_and_bit_counts(groups, tmp_path, cat):
    import imagecodecs

    folder, deep = tmp_path / "images", np.asarray(cat).astype(np.uint16) * 256
    bands = np.dstack([deep, deep[::-1, :, :2]])
    for name, samples, codec in [
        ("a", bands, None),
        ("b", bands, "zlib"),
        ("c", np.dstack([deep, deep[..., :2]]), None),
    ]:
        tifffile.imwrite(
            folder / f"{name}.tif", samples, photometric="minisblack", planarconfig="contig", compression=codec
        )
    for offset in (0, 1):
        (folder / f"deep {offset}.png").write_bytes(imagecodecs.png_encode(deep + offset))
    hidden = {name: cat.rotate(180).convert("RGBA") for name in ("d.png", "e.png")}
    for level, image in enumerate(hidden.values()):
        image.putalpha(250 + level)
    assert [sorted(names) for _, names in groups(hidden)] == [["a.tif", "b.tif"]]


def test_a_deep_file_is_best_over_its_export(groups, collection, tmp_path, cat):
    tifffile.imwrite(tmp_path / "images" / "master.tif", np.asarray(ImageOps.autocontrast(cat)).astype(np.uint16) * 257)
    assert groups({"export.jpg": ImageOps.autocontrast(cat)}) == [(False, ["master.tif", "export.jpg"])]
    assert "without the depth" in collection.duplicates()[0].members[1].differences


def test_different_times_of_capture_are_different_exposures(groups, tmp_path, cat):
    for name, fraction in {"a.jpg": "10", "b.jpg": "20"}.items():
        cat.save(tmp_path / "images" / name, exif=tags("2020:01:01 12:00:00", fraction))
    cat.save(tmp_path / "images" / "c.jpg", exif=tags("2020:01:01 12:00:01"))
    assert groups({}) == []
    cat.reduce(2).save(tmp_path / "images" / "small.jpg", exif=tags("2020:01:01 12:00:01", "5"))
    assert groups({}) == [(False, ["c.jpg", "small.jpg"])]


def test_a_sharp_crop_and_a_small_whole_each_hold_something(groups, cat):
    assert groups({"crop.png": ImageOps.crop(cat, 20), "small.png": cat.reduce(2)}) == []


@pytest.mark.parametrize("percent", [10, 25, 60])
def test_a_sharpened_thumbnail_is_never_best(groups, cat, percent):
    found = groups({"cat.png": cat, "small.png": cat.reduce(2).filter(ImageFilter.UnsharpMask(1, percent, 0))})
    assert found in ([], [(False, ["cat.png", "small.png"])])


VERSIONS = {
    "finer.jpg": (lambda image: image, ["compressed differently"]),
    "rough.jpg": (lambda image: image, ["compressed differently"]),
    "converted.png": (lambda image: image, ["same pixels", "saved as PNG"]),
    "enlarged.png": (lambda image: ImageOps.scale(image, 2), ["enlarged to 200%", "saved as PNG"]),
    "blurred.png": (
        lambda image: image.filter(ImageFilter.GaussianBlur(1)),
        ["softer", "saved as PNG", "not shown to be made from the best"],
    ),
    "half.jpg": (lambda image: ImageOps.scale(image, 0.5), ["reduced to 50%"]),
    "bright.jpg": (
        lambda image: ImageEnhance.Brightness(image).enhance(1.2),
        ["brighter", "either may have the original tones"],
    ),
    "mirrored.png": (ImageOps.mirror, ["mirrored", "saved as PNG", "either may be the right way round"]),
    "turned.jpg": (lambda image: image.rotate(90, expand=True), ["turned", "either may be the right way round"]),
    "cut.jpg": (lambda image: image.crop((0, 0, 540, 400)), ["cropped to 90% of the frame"]),
}


@pytest.mark.parametrize("name", VERSIONS)
def test_the_original_is_best_though_it_is_the_newer_file(groups, collection, tmp_path, name):
    Image.fromarray(data.coffee()).save(original := tmp_path / "images" / "original.jpg", quality=75)
    os.utime(original, (4e9, 4e9))
    edit, words = VERSIONS[name]
    with Image.open(original) as image:
        assert groups({name: edit(image)}) == [(False, ["original.jpg", name])]
    assert [member.differences for member in collection.duplicates()[0].members] == [[], words]


@pytest.mark.parametrize("spread", [2, 256])
def test_a_jpeg_of_noise_pairs_with_its_own_pixels(groups, tmp_path, spread):
    noise = np.random.default_rng(0).integers(spread, size=(805, 1203, 3)).astype(np.uint8)
    Image.fromarray(noise).save(path := tmp_path / "images" / "noise.jpg", quality=95)
    with Image.open(path) as image:
        assert groups({"noise.png": image}) == [(False, ["noise.jpg", "noise.png"])]


def test_fewer_bits_are_not_more_detail(groups, cat):
    found = groups({"coarse.png": cat.point(lambda level: level // 8 * 8 + 4), "fine.png": cat})
    assert found == [(False, ["fine.png", "coarse.png"])]


@pytest.mark.parametrize(("older", "newer"), [(6, 1), (1, 6), (1, 3), (1, 2)])
def test_a_corrected_orientation_is_kept_and_a_baked_one_is_spare(collection, tmp_path, cat, older, newer):
    (folder := tmp_path / "photos").mkdir()
    for name, orientation in (("older.jpg", older), ("newer.jpg", newer)):
        (tags := Image.Exif())[274] = orientation
        cat.save(folder / name, exif=tags)
    os.utime(folder / "older.jpg", (1e9, 1e9))
    collection.index(folder)
    assert collection.duplicates()[0].members[1].differences[-1] == "either may be the right way round"
    assert collection.spare() == []
    (folder / "newer.jpg").unlink()
    with Image.open(folder / "older.jpg") as image:
        ImageOps.exif_transpose(image).save(folder / "baked.jpg", quality=60)
    collection.index(folder)
    assert [path.name for path in collection.spare()] == ["baked.jpg"]
