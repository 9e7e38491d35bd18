"""The Duplicates view while its groups come and go."""

import pytest
from browsing import button, expect
from helpers import eventually, scene


@pytest.fixture
def pairs(collection, tmp_path):
    """Makes and indexes so many pairs of near copies, 00.png with 00.jpg and so on."""

    def make(count):
        (folder := tmp_path / "images").mkdir()
        for seed in range(count):
            (image := scene(seed)).save(folder / f"{seed:02}.png")
            image.save(folder / f"{seed:02}.jpg", quality=92)
        collection.index(folder)
        assert len(collection.duplicates()) == count
        return folder

    return make


def exported(page):
    with page.expect_download() as download:
        page.get_by_text("Export the list").click()
    return download.value.path().read_text()


@pytest.mark.chromium_only
def test_the_last_copy_is_never_listed_as_spare(visit, collection, pairs):
    folder = pairs(2)
    page = visit(collection, "/duplicates")
    expect(page.locator(".group strong")).to_have_text(["00.png", "00.jpg", "01.png", "01.jpg"])
    eventually(lambda: page.evaluate("[...document.images].every(image => image.complete)"))
    (folder / "00.png").unlink()
    assert "00.jpg" not in exported(page)
    page.reload()
    expect(page.locator(".group strong")).to_have_text(["01.png", "01.jpg"])
    assert "00.jpg" not in (table := exported(page)) and "01.jpg" in table


@pytest.mark.parametrize("delay", [0, 200])
def test_a_double_click_marks_one_pair_with_undo(visit, collection, pairs, delay):
    pairs(3)
    page = visit(collection, "/duplicates")
    button(page, "These differ").first.dblclick(delay=delay)
    expect(page.locator(".group")).to_have_count(2)
    button(page, "Undo").click()
    expect(page.locator(".group")).to_have_count(3)
    assert [change.kind for change in collection.history()] == ["undo", "different"]


@pytest.mark.chromium_only
def test_export_and_next_after_a_mark(visit, collection, pairs):
    pairs(23)
    page = visit(collection, "/duplicates")
    button(page, "These differ").first.click()
    expect(page.locator(".toast")).to_contain_text("will not be grouped again")
    assert "00.jpg" not in (table := exported(page)) and "22.jpg" in table
    expect(page.locator(".group strong").last).to_have_text("20.jpg")
    page.route("**/api/status", lambda route: None)  # the page cannot catch up before Next is pressed
    for group in collection.duplicates()[:2]:
        collection.mark_different(*group.paths)
    button(page, "Next").click()
    expect(page.locator(".group strong")).to_have_text(["21.png", "21.jpg", "22.png", "22.jpg"])
    page.unroute_all(behavior="ignoreErrors")
