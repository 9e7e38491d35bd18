"""All five views in Chromium. A console error, or a request to another host, fails any of these tests."""

import re

import pytest
from browsing import drag, expect
from helpers import encoded, eventually, fill, picture, versions
from PIL import Image


def test_search(visit, indexed, samples):
    page = visit(indexed)
    page.locator(".tile[title='astronaut-01.jpg']").click()
    expect(page.locator("h1")).to_have_text("Matches")
    assert "token" not in page.url
    best, second = (match.path.name for match in indexed.search(samples / "astronaut" / "astronaut-01.jpg", k=2))
    expect(page.locator("#tile-0")).to_have_attribute("title", best)
    page.locator("#tile-0").hover()
    page.locator("#tile-0").get_by_label("Less like this").click()
    expect(page.locator(".example")).to_have_count(1)
    expect(page.locator(f".tile[title='{best}']")).to_have_count(0)
    page.go_back()
    expect(page.locator("#tile-0")).to_have_attribute("title", best)  # the refined list may have the same second
    expect(page.locator("#tile-1")).to_have_attribute("title", second)
    page.locator(".grid").focus()
    for key in ("Home", "i"):
        page.keyboard.press(key)
    expect(page.locator("dialog")).to_contain_text("Why this match")
    expect(page.locator("dialog .path")).to_have_text(str(samples / "astronaut" / best))
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    drag(page, ".region-picker", (0.25, 0.25), (0.75, 0.75))
    expect(page).to_have_url(re.compile(r"region=56,56,11\d,11\d"))
    page.get_by_label("Folder", exact=True).select_option(label=f"{samples.name}/grass")
    expect(page.locator("#tile-0")).to_have_attribute("title", re.compile("grass"))


@pytest.mark.parametrize("way", ["upload", "drop", pytest.param("paste", marks=pytest.mark.chromium_only)])
def test_searching_with_a_file(visit, indexed, samples, way):
    page, query = visit(indexed), samples / "rocket" / "rocket-07.jpg"
    expect(page.locator("#tile-0")).to_be_visible()
    if way == "upload":
        page.locator("input[type=file]").set_input_files(query)
    else:
        script = """([bytes, way]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "query.png"));
            const Kind = way === "drop" ? DragEvent : ClipboardEvent;
            dispatchEvent(new Kind(way, {dataTransfer: data, clipboardData: data}));
        }"""
        page.evaluate(script, [list(encoded(Image.open(query))), way])
    expect(page.locator("#tile-0")).to_have_attribute("title", query.name)


def test_teach(visit, indexed):
    page, name = visit(indexed), "<img src=x onerror=alert(1)>"
    page.locator("#tile-0 img").hover()
    page.locator("#tile-0 .tick").click()
    page.locator("#tile-5").click(modifiers=["Shift"])
    expect(page.locator(".selection-bar")).to_contain_text("6 selected")
    page.keyboard.press("l")
    page.keyboard.type(f"{name}\n")
    expect(page.locator("#tile-3 .chip")).to_have_text(name)
    page.get_by_role("link", name="Teach").click()
    expect(page.locator("h1")).to_have_text("Label next")
    expect(page.locator("#tile-1 img")).to_be_visible()
    page.locator(".grid").focus()
    for key in ("ArrowRight", "Shift+ArrowRight", "l"):
        page.keyboard.press(key)
    page.keyboard.type("other\n")
    expect(page.locator(".classes a", has_text="other")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(page.locator(".classes a", has_text="other")).to_have_count(0)
    page.locator(".classes a", has_text=name).click()
    expect(page.locator("header")).to_contain_text("least sure first")
    page.locator("#tile-0").click()
    page.get_by_role("button", name="Accept selected").click()
    expect(page.locator(".toast")).to_contain_text("Labelled 1 picture")
    page.reload()
    expect(page.locator(".classes a", has_text=name)).to_contain_text("7 +")
    assert indexed.info().labels == {name: 7}


def test_tree(visit, indexed):
    page, branch = visit(indexed, "/tree"), indexed.tree()[1]
    expect(page.locator(".branch")).to_have_count(8)
    expect(page.locator(".branch").first).to_contain_text(branch.attributes[0])
    page.locator(".branch").first.click()
    expect(page.locator("h1")).to_have_text(branch.title)
    page.locator("header input").fill("all of these")
    page.get_by_role("button", name="Label branch").click()
    assert eventually(indexed.labels) == dict.fromkeys(indexed.members(branch.code), "all of these")
    page.get_by_role("link", name="Everything").click()
    expect(page.locator("h1")).to_have_text("Everything")
    expect(page.locator(".branch .chip")).to_have_text(f"all of these {branch.size}")


def test_map(visit, indexed):
    page = visit(indexed, "/map")
    page.get_by_role("link", name="Factors").click()
    expect(page.locator(".axis-end")).to_have_count(4)
    page.get_by_role("button", name="Landmarks").click()
    page.get_by_label("Vertical axis").select_option("3")
    expect(page).to_have_url(re.compile("y=3"))
    expect(page.get_by_role("button", name="Landmarks")).to_have_attribute("aria-pressed", "false")
    page.get_by_role("button", name="Lasso").click()
    drag(page, ".map canvas", (0.01, 0.01), (0.99, 0.01), (0.99, 0.99), (0.01, 0.99))
    expect(page.locator(".selection-bar")).to_contain_text("240 selected")
    page.get_by_label("Zoom in").click()
    drag(page, ".map canvas", (0.01, 0.01), (0.5, 0.01), (0.5, 0.8), (0.01, 0.8))
    expect(page.locator(".selection-bar")).not_to_contain_text("240")
    page.get_by_role("button", name="Find similar").click()
    expect(page.locator("h1")).to_have_text("Matches")


@pytest.mark.chromium_only
def test_duplicates(visit, collection, tmp_path):
    fill(folder := tmp_path / "images", range(5))
    picture(1).save(folder / "<b>copy.png")
    collection.index(folder)
    page = visit(collection, "/duplicates")
    expect(page.locator(".group strong")).to_have_text(["<b>copy.png", "1.jpg"])
    with page.expect_download() as download:
        page.get_by_text("Export the list").click()
    assert "1.jpg" in download.value.path().read_text()
    page.get_by_role("button", name="These differ").click()
    expect(page.locator(".group")).to_have_count(0)
    assert not collection.duplicates() and len(list(folder.iterdir())) == 6


@pytest.mark.chromium_only
def test_related_pictures(visit, collection, tmp_path):
    collection.index(versions(tmp_path / "images"))
    page = visit(collection, "/duplicates")
    expect(page.locator(".group .chip")).to_have_text(["best", "spare"])
    page.get_by_role("link", name="Related").click()
    expect(page.locator(".group h2")).to_have_text("4 related pictures")
    expect(page.locator(".group .chip")).to_have_text(["likely source"])
    with page.expect_download() as download:
        page.get_by_text("Export the list").click()
    assert "shows 25% of it" in download.value.path().read_text()
    page.locator("figure", has_text="crop.png").get_by_role("button", name="Not related").click()
    expect(page.locator(".group h2")).to_have_text("3 related pictures")


def test_an_empty_collection_fills_and_the_frame_adapts(visit, collection, tmp_path):
    (folder := tmp_path / "images").mkdir()
    collection.index(folder)
    page = visit(collection)
    empty = dict.fromkeys(("Teach", "Tree", "Map", "Search"), "No pictures")
    for name, text in ({"Duplicates": "No copies", "API": "POST /api/search"} | empty).items():
        page.get_by_role("link", name=name, exact=True).click()
        expect(page).to_have_title(f"{name} · pixkin")
        expect(page.locator("main")).to_contain_text(text)
    fill(folder, range(4))
    page.get_by_label("Rescan").click()
    expect(page.locator(".tile img")).to_have_count(4)
    page.get_by_label("Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 25)")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 380
