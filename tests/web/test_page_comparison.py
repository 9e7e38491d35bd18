"""Two pictures side by side, in a browser."""

import pytest
from browsing import button, expect
from helpers import scene, versions

# The colour in the middle of each pane.
COLOURS = """() => [...document.querySelectorAll(".panes canvas")].map((canvas) =>
    [...canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data].slice(0, 3))"""


def test_a_mirrored_crop_pans_and_zooms_with_its_source(visit, collection, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (photo := scene(0, (600, 400))).save(folder / "photo.png")
    photo.paste("#00ff00", (380, 240, 420, 280))
    photo.crop((150, 50, 600, 400)).transpose(0).save(folder / "edit.png")
    collection.index(folder)
    first, second = (collection.pictures(name=name)[0].id for name in ("photo.png", "edit.png"))
    page = visit(collection, f"/duplicates?first={first}&second={second}")
    expect(page.locator(".verdict")).to_have_text(
        "They differ clearly in 1% of the pixels that both show. The second shows 66% of the first. One is mirrored."
    )
    box = page.locator(".panes canvas").first.bounding_box()
    x, y, scale = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, box["width"] / 600
    page.mouse.move(x + 100 * scale, y + 60 * scale)  # bring the green square to the middle
    page.mouse.down()
    page.mouse.move(x, y, steps=4)
    page.mouse.up()
    for _ in range(3):
        button(page, "Zoom in").first.click()
    page.wait_for_function(f"() => ({COLOURS})()[1][1] > 240 && ({COLOURS})()[2][0] > 240")
    _, edit, difference = page.evaluate(COLOURS)
    assert edit == pytest.approx([0, 255, 0], abs=15) and difference == pytest.approx([255, 40, 200], abs=15)


def test_only_equal_pictures_have_no_difference(visit, collection, tmp_path):
    folder = versions(tmp_path / "in")
    (photo := scene(0)).save(folder / "same.bmp")
    photo.putpixel((9, 9), tuple(level ^ 1 for level in photo.getpixel((9, 9))))
    photo.save(folder / "touched.png")
    collection.index(folder)
    page = visit(collection, "/duplicates?related=true")
    page.get_by_role("link", name="Compare").first.click()
    expect(page.locator(".panes canvas")).to_have_count(3)
    button(page, "Back").click()
    expect(page.locator(".group")).to_have_count(1)
    ids = {item.path.name: item.id for item in collection.pictures()}
    verdicts = {
        "same.bmp": "No difference",
        "touched.png": "differ slightly, by up to 1 level of",
        "crop.png": "They are not the same",
        "other.png": "could not be aligned",
    }
    for name, words in verdicts.items():
        page = visit(collection, f"/duplicates?first={ids['photo.png']}&second={ids[name]}")
        expect(page.locator(".verdict")).to_contain_text(words)
        page.close()
