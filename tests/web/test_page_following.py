"""Each view, left open while the collection changes, shows the present and keeps the user's place."""

import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from browsing import button, expect, set_hidden
from helpers import encoded, eventually, fill, picture, process

from pixkin.collection import Collection
from pixkin.indexing import recording

VIEWS = ("/search", "/search?like=1", "/teach", "/tree", "/map", "/duplicates")


def add(folder, seeds):
    """Different pictures, and a copy of the last one."""
    shutil.copy(fill(folder, seeds)[-1], folder / f"copy-{seeds[-1]}.jpg")


def open_views(visit, collection):
    return {path: visit(collection, path) for path in VIEWS}


def expect_present(pages, pictures, groups):
    """Every view counts so many different pictures, or groups of copies."""
    for path in ("/search", "/tree", "/map"):
        expect(pages[path].locator("header")).to_contain_text(re.compile(rf"(?<!\d){pictures} pictures"))
    expect(pages["/search?like=1"].locator("header")).to_contain_text(re.compile(rf"the best {pictures - 1}(?!\d)"))
    expect(pages["/teach"].locator(".tile img")).to_have_count(pictures)
    expect(pages["/duplicates"].locator(".group")).to_have_count(groups)


@pytest.fixture
def pause(monkeypatch):
    """Indexing stores its first five files, and then waits until this event is set."""
    going_on, real = threading.Event(), recording.readings

    def readings(*arguments):
        for number, result in enumerate(real(*arguments)):
            if number == 5:
                assert going_on.wait(120)
            yield result

    monkeypatch.setattr(recording, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(recording, "readings", readings)
    yield going_on
    going_on.set()


@pytest.mark.parametrize("indexer", ["the server", "another program"])
def test_views_say_that_they_are_partial_and_then_fill(visit, collection, tmp_path, pause, indexer):
    fill(tmp_path / "images" / "a", range(10))
    add(tmp_path / "images" / "b", range(10, 20))
    collection.prepare(tmp_path / "images")
    visit(collection).close()
    with ThreadPoolExecutor(1) as pool:
        try:
            if indexer == "the server":
                visit.server.index([tmp_path / "images"], workers=1)
            else:
                pool.submit(collection.index, tmp_path / "images", workers=1)
            eventually(lambda: len(collection) == 5)
            pages = open_views(visit, collection)
            for page in pages.values():
                expect(page.locator(".notes")).to_contain_text("what you see is partial")
            expect_present(pages, 5, 0)
            expect(pages["/duplicates"].locator("main")).to_contain_text("indexed so far")
        finally:
            pause.set()
    expect_present(pages, 20, 1)
    expect(pages["/search?like=1"].get_by_label("Folder", exact=True)).to_contain_text("images/b")
    for page in pages.values():
        expect(page.locator(".note")).to_have_count(0)


@pytest.mark.parametrize("way", ["rescan", "command line", "restart", "background"])
def test_views_follow(visit, collection, tmp_path, way):
    add(folder := tmp_path / "images", range(12))
    collection.index(folder)
    pages = open_views(visit, collection)
    expect_present(pages, 12, 1)
    add(folder, range(12, 18))
    if way == "rescan":
        pages["/map"].get_by_label("Rescan").click()
    elif way == "command line":
        assert process("index").returncode == 0
    elif way == "restart":
        visit.restart(collection.index)
    else:
        for page in pages.values():
            set_hidden(page, True)
        collection.index()
        for page in pages.values():
            set_hidden(page, False)
    expect_present(pages, 18, 2)
    for page in pages.values():
        expect(page.locator(".banner")).to_be_hidden()


def test_matches_and_menus_follow_a_rescan(visit, collection, tmp_path):
    (_, deleted, renamed), top = fill(tmp_path / "images" / "a", range(3)), tmp_path / "images"
    fill(top / "old", [3])
    collection.index(top)
    page = visit(collection, f"/search?like={collection.pictures(name='0.jpg')[0].id}")
    expect(page.locator(".tile")).to_have_count(3)
    eventually(lambda: page.evaluate("[...document.images].every(image => image.complete)"))
    deleted.unlink()
    renamed.rename(renamed.with_name("renamed.jpg"))
    fill((top / "old").rename(top / "new"), [4])
    page.get_by_label("Rescan").click()
    expect(page.get_by_label("Folder", exact=True).locator("option")).to_have_text(
        ["All folders", "images/a", "images/new"]
    )
    for name in ("renamed.jpg", "3.jpg", "4.jpg"):
        expect(page.locator(f".tile[title='{name}']")).to_be_visible()
    expect(page.locator(".tile")).to_have_count(3)


def test_a_grid_keeps_its_place_cursor_and_selection(visit, collection, tmp_path):
    fill(folder := tmp_path / "images", range(450))
    collection.index(folder)
    page, items = visit(collection), collection.pictures(sort="id")
    page.locator("#tile-13").click(modifiers=["Control"])
    page.locator("#tile-0").click(modifiers=["Control"])
    page.locator(".grid").evaluate("grid => grid.scrollTop = 9000")
    expect(page.locator("#tile-0")).to_have_count(0)
    tile = page.locator(f".tile[data-id='{items[320].id}']")
    tile.click(modifiers=["Control"])
    place = tile.bounding_box()
    for item in items[:12]:  # two rows
        item.path.unlink()
    collection.index()
    expect(page.locator("header")).to_contain_text("438 pictures")
    expect(page.locator(".selection-bar strong")).to_have_text("2 selected")
    expect(tile).to_have_class("tile cursor")
    expect(page.locator(".grid")).to_be_focused()
    assert tile.bounding_box() == pytest.approx(place, abs=1)


def test_the_map_keeps_its_tools_and_the_queue_stands_still_under_a_selection(visit, indexed, tmp_path):
    plane, queue = visit(indexed, "/map"), visit(indexed, "/teach")
    button(plane, "Lasso").click()
    queue.locator("#tile-0 img").click()
    chosen = queue.locator("#tile-0").get_attribute("data-id")
    indexed.index(fill(tmp_path / "more", range(5))[0].parent)
    indexed.label({int(chosen): "elsewhere"})
    expect(plane.locator("header")).to_contain_text("245 pictures")
    assert plane.evaluate("document.activeElement.matches('button[aria-pressed=true]')")
    expect(queue.locator(".selection-bar")).to_contain_text("1 label would be replaced")
    expect(queue.locator("#tile-0")).to_have_attribute("data-id", chosen)
    queue.keyboard.press("Escape")
    expect(queue.locator(f".tile[data-id='{chosen}']")).to_have_count(0)


def test_slow_searches_do_not_pile_up(visit, indexed, monkeypatch):
    going_on, asked, real = threading.Event(), [], Collection.search

    def search(self, examples, *more, **options):
        asked.append(examples)
        assert going_on.wait(120)
        return real(self, examples, *more, **options)

    monkeypatch.setattr(Collection, "search", search)
    page = visit(indexed)
    try:
        for index in range(8):
            page.locator(f"#tile-{index} img").click()
            expect(page.locator(".notes")).to_contain_text("Searching… The first time takes longest")
            if index < 7:
                page.go_back()
        indexed.label({1: "meanwhile"})
        expect(page.get_by_label("Label", exact=True).first).to_contain_text("meanwhile")
        assert asked == [[1]]
    finally:
        going_on.set()
    expect(page.locator("#tile-0 .score")).to_be_visible()
    expect(page.locator(".note")).to_have_count(0)
    assert {id for (id,) in asked} == {1, 8}


def test_try_again_sends_the_search_again(visit, indexed):
    page, visit.refusals = visit(indexed), True
    page.route("**/api/search", lambda route: route.fulfill(status=409, json={"detail": "It is busy."}))
    page.locator("#tile-0 img").click()
    expect(page.locator("main")).to_contain_text("It is busy.")
    page.unroute("**/api/search")
    button(page, "Try again").click()
    expect(page.locator("#tile-0 .score")).to_be_visible()


def test_a_search_goes_on_without_what_has_gone(visit, collection, tmp_path):
    fill(tmp_path / "kept", range(6))
    fill(tmp_path / "dropped", [6])
    collection.index(tmp_path / "kept", tmp_path / "dropped")
    kept, dropped = (collection.pictures(name=name)[0].id for name in ("0.jpg", "6.jpg"))
    collection.label({dropped: "rare"})
    collection.forget(tmp_path / "dropped")
    page = visit(collection, f"/search?like={dropped},{kept}&unlike=301&label=rare&region=1,1,50,50&folder=99")
    for words in ("2 examples", "the label “rare”", "a folder"):
        expect(page.get_by_role("alert")).to_contain_text(words)
    expect(page).to_have_url(re.compile(rf"/search\?like={kept}$"))
    expect(page.locator(".tile")).to_have_count(5)


def test_a_search_outlives_its_upload(visit, indexed):
    visit(indexed).close()
    upload = visit.api.post("/api/uploads", content=encoded(picture(1))).json()["id"]
    page = visit(indexed, f"/search?upload={upload}&like=1")
    expect(page.locator("#tile-0 .score")).to_be_visible()
    visit.restart()
    expect(page.locator(".toast")).to_contain_text("the uploaded picture")
    expect(page).to_have_url(re.compile(r"/search\?like=1$"))
    expect(page.locator("#tile-0 .score")).to_be_visible()


def test_no_word_of_an_outage_outlasts_it(visit, indexed):
    page, visit.refusals = visit(indexed), True
    page.locator("#tile-0[data-id]").wait_for()
    page.route("**/api/**", lambda route: route.abort())
    button(page, "Rescan the folders").click()
    page.get_by_label("Order").select_option(label="Name")
    for place in (".banner", ".toast", ".notice"):
        expect(page.locator(place)).to_contain_text("is not answering")
    page.unroute("**/api/**")
    expect(page.locator("#tile-0[data-id]")).to_be_visible()
    expect(page.get_by_text("is not answering")).to_have_count(0)
