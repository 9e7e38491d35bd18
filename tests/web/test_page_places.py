"""The page keeps the user's place, and can be worked from the keyboard and in a narrow window."""

from browsing import button, expect


def place(page):
    """The scroll position and the cursor, once the pictures are there."""
    expect(page.locator(".tile.cursor[data-id]")).to_be_visible()
    expect(page.locator(".grid")).to_be_focused()
    return round(page.locator(".grid").evaluate("grid => grid.scrollTop")), page.get_attribute(".tile.cursor", "id")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_back_reload_and_marks_keep_the_place(visit, indexed):
    page = visit(indexed)
    expect(page.locator("#tile-0 img")).to_be_visible()
    press(page, "PageDown", "PageDown", "ArrowRight")
    top, cursor = browsing = place(page)
    grid, tile = (page.locator(selector).bounding_box() for selector in (".grid", ".tile.cursor"))
    assert top > grid["height"] and int(cursor.removeprefix("tile-")) % 12 == 1  # two pages of rows of six, and one
    assert grid["y"] <= tile["y"] < grid["y"] + tile["height"]
    press(page, "Enter")
    expect(page.locator(".region-picker")).to_be_visible()
    expect(page.locator("#tile-0 img")).to_be_visible()  # a new search starts at the top
    press(page, "PageDown", "ArrowRight")
    matches, marked = place(page), page.get_attribute(".tile.cursor", "data-id")
    press(page, "-")
    expect(page.locator(".example")).to_have_count(1)
    assert place(page) == matches and page.get_attribute(".tile.cursor", "data-id") != marked
    page.reload()
    assert place(page) == matches
    page.go_back()
    page.go_back()
    expect(page.locator("h1")).to_have_text("Pictures")
    assert place(page) == browsing
    press(page, "End")
    assert place(page)[1] == "tile-239"


def test_arrows_step_through_the_details_and_the_focus_comes_back(visit, indexed):
    page = visit(indexed)
    expect(page.locator("#tile-3 img")).to_be_visible()
    press(page, "ArrowRight", "i", "ArrowLeft", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft")
    expect(page.locator(".detail h2")).to_have_text(page.get_attribute("#tile-2", "title"))
    button(page, "Next (→)").click()
    expect(page.locator(".detail h2")).to_have_text(page.get_attribute("#tile-3", "title"))
    press(page, "Escape")
    expect(page.locator(".detail")).to_be_hidden()
    assert place(page) == (0, "tile-3")
    press(page, " ", "l", "x", "Enter")
    button(page.locator(".toast"), "Undo").click()  # which then goes
    expect(page.locator(".toast")).to_contain_text("Undid")
    assert place(page) == (0, "tile-3")


def test_narrow_windows(visit, indexed):
    page = visit(indexed, "/search?like=1")
    for width in (780, 820, 860, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.locator("#tile-1 img").hover()
        tick, tile = (page.locator(selector).bounding_box() for selector in ("#tile-1 .tick", "#tile-1"))
        for box in (each.bounding_box() for each in page.locator("#tile-1 button").all()):
            assert box["x"] >= tick["x"] + tick["width"] and box["y"] + box["height"] <= tile["y"] + tile["height"]
    page.set_viewport_size({"width": 340, "height": 700})
    boxes = [each.bounding_box() for each in page.locator("nav > a:visible, nav button").all()]
    assert len(boxes) >= 8 and all(0 <= box["x"] <= 340 - box["width"] and box["width"] >= 24 for box in boxes)
    assert page.locator("nav").first.bounding_box()["height"] < 60  # one row


def test_a_plain_list_keeps_its_place_too(visit, indexed):
    for number in range(1, 31):
        indexed.label({number: "cat"}, learn=False)
    page = visit(indexed, "/history")
    expect(page.locator(".scroll")).to_be_focused()
    page.locator(".scroll").evaluate("list => (list.scrollTop = 500)")
    page.get_by_role("link", name="API").click()
    page.go_back()
    expect(page.locator("h1")).to_have_text("History")
    expect(page.locator(".scroll")).to_have_js_property("scrollTop", 500)
