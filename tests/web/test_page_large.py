"""The viewer of a large picture."""

import csv
import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from browsing import button, drag, expect
from helpers import fill, picture
from PIL import Image

CANVAS = ".zoomer canvas"


@pytest.fixture
def slide(collection, tmp_path):
    """The id of a picture of 8 by 4 tiles, reddish on the left and bluish on the right, beside an ordinary one."""
    image = Image.new("RGB", (2048, 1024), "red")
    image.paste("blue", (1024, 0, 2048, 1024))
    (tmp_path / "in").mkdir()
    Image.blend(image, picture(0, (64, 32)).effect_spread(9).resize(image.size), 0.3).save(tmp_path / "in/slide.jpg")
    collection.index(tmp_path / "in", tiles=256)
    collection.index(fill(tmp_path / "photos", [1])[0].parent)
    return collection.pictures(name="slide.jpg", whole=True)[0].id


def share(page, x, y):
    """Where a pixel of the fitted picture is, in shares of the canvas."""
    box = page.locator(CANVAS).bounding_box()
    scale = min(box["width"] / 2048, box["height"] / 1024)
    return 0.5 + (x - 1024) * scale / box["width"], 0.5 + (y - 512) * scale / box["height"]


def click(page, x, y):
    drag(page, CANVAS, share(page, x, y))


def label_box(page, corners, name, said):
    drag(page, CANVAS, *(share(page, *corner) for corner in corners))
    expect(page.locator(".selection-bar")).to_contain_text(re.compile(said))
    page.locator(".selection-bar input").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".selection-bar")).to_be_hidden()


def colour(page, x, y):
    script = "(c, [u, v]) => [...c.getContext('2d').getImageData(u * c.width, v * c.height, 1, 1).data].slice(0, 3)"
    return page.locator(CANVAS).evaluate(script, share(page, x, y))


def address(page):
    return {key: value for key, (value,) in parse_qs(urlsplit(page.url).query).items()}


def test_tiles_are_labelled_by_dragging_and_the_classes_are_laid_over_them(visit, collection, slide):
    visit.refusals = True  # the classes may be asked for just before they are first learned
    page = visit(collection)
    page.get_by_role("link", name="Large", exact=True).click()
    expect(page.locator(".large-cards a")).to_have_text(["slide.jpg"])
    page.locator(".large-cards a").click()
    expect(page.locator("header")).to_contain_text("32 tiles")
    button(page, "Select tiles").click()
    label_box(page, [(10, 10), (500, 1000)], "warm", "8 selected")
    label_box(page, [(2040, 1000), (1550, 10)], "cold", "8 selected")
    expect(page.locator(".key", has_text="Labelled by you")).to_contain_text("16 tiles")
    before = collection.labels()
    assert {(path.region[0] // 512, name) for path, name in before.items()} == {(0, "warm"), (3, "cold")}
    found = collection.segment(slide)
    for name, area in (found.areas | {"Like no class": found.unknown_area}).items():
        expect(page.locator(".key", has_text=name)).to_contain_text(f"{area:,.0f}")

    page.get_by_label("Opacity").fill("1")
    page.wait_for_url(re.compile("opacity=1"))
    for name, x in (("warm", 60), ("cold", 1850)):
        swatch = page.locator(".key", has_text=name).locator("i").evaluate("i => i.style.background")
        assert colour(page, x, 60) == list(map(int, re.findall(r"\d+", swatch)))

    label_box(page, [(260, 10), (760, 500)], "other", "4 selected.*2 labels would be replaced")
    button(page, "Undo").click()
    expect(page.locator(".toast")).to_contain_text("restored 4")
    assert collection.labels() == before


def test_a_tile_leads_to_its_picture_its_likeness_and_a_search(visit, collection, slide):
    (tile,) = collection.pictures(picture=slide, within=(256, 256, 256, 256))
    page = visit(collection, f"/?view={tile.id}")
    page.get_by_role("link", name="Show in the large picture").click()
    expect(page.locator(".marked")).to_contain_text("Tile at 256, 256")
    button(page, "Show likeness").click()
    expect(page.locator(".marked")).to_contain_text("Likeness to the example: 1.00")
    click(page, 1900, 900)
    far = collection.segment(slide, like=[tile.id])[-1]
    expect(page.locator(".marked")).to_contain_text(f"Likeness to the example: {far.similarity:.2f}")
    page.reload()
    expect(page.locator(".marked")).to_contain_text(re.compile("Tile at 1792, 768.*Likeness"))
    button(page, "Search by it").click()
    page.wait_for_url(f"**/search?like={far.id}")


def test_zooming_fetches_only_what_is_in_view_and_goes_into_the_address(visit, collection, slide):
    page = visit(collection, f"/large?picture={slide}&x=0.1&y=0.2&zoom=8")
    expect(page.locator(CANVAS)).to_have_attribute("aria-busy", "false")
    asked = page.evaluate("performance.getEntriesByType('resource').map(({name}) => name)")
    assert {found[1] for name in asked if (found := re.search("region=(.*)&key", name))} == {
        "0,0,2048,1024&side=512",
        "0,0,768,768&side=768",
    }
    drag(page, CANVAS, (0.7, 0.5), (0.2, 0.5))
    page.keyboard.press("-")
    page.wait_for_url(re.compile("zoom=5.71"))
    assert float(address(page)["x"]) == pytest.approx(0.1 + 0.5 / 8, abs=0.002)
    page.keyboard.press("0")
    page.wait_for_url(re.compile("zoom=1&"))

    box = page.locator(CANVAS).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    page.mouse.wheel(0, -400)
    page.wait_for_url(re.compile("zoom=2.718"))
    assert float(address(page)["x"]) == pytest.approx(0.25 + 0.25 / 2.718, abs=0.002)


def test_two_fingers_zoom(visit, collection, slide):
    page = visit(collection, f"/large?picture={slide}")
    if page.context.browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be given touches")
    box, screen = page.locator(CANVAS).bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, reaches in (("touchStart", [-50, 50]), ("touchMove", [-150, 150]), ("touchEnd", [])):
        points = [{"id": number, "x": x + reach, "y": y} for number, reach in enumerate(reaches)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_url(re.compile("zoom=3(&|$)"))
    assert "tile" not in address(page)


def test_the_areas_and_the_shapes_are_exported(visit, collection, slide):
    collection.label_all("red", picture=slide, within=(0, 0, 1024, 1024))
    collection.label_all("blue", picture=slide, within=(1024, 0, 1024, 1024))
    collection.learn()
    page, saved = visit(collection, f"/large?picture={slide}"), {}
    for entry in ("areas", "shapes"):
        button(page.locator("header"), "Export").click()
        with page.expect_download() as download:
            page.get_by_role("button", name=entry).click()
        saved[entry] = download.value.path().read_text("utf-8-sig")
    rows = list(csv.DictReader(saved["areas"].splitlines()))
    features = [each["properties"] for each in json.loads(saved["shapes"])["features"]]
    for found in (rows[:2], features):
        assert {each["label"]: float(each["area"]) for each in found} == {"red": 1024**2, "blue": 1024**2}
