"""What the browser tests share, besides the fixtures in web/conftest.py."""

from helpers import require_module


def expect(thing):
    """Playwright's assertions, which wait."""
    return require_module("playwright.sync_api").expect(thing)


def drag(page, selector, *shares):
    """Drag the mouse through these points, which are given as shares of the element's width and height."""
    box = page.locator(selector).bounding_box()
    for number, (x, y) in enumerate(shares):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if not number:
            page.mouse.down()
    page.mouse.up()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def set_hidden(page, hidden):
    """Tell the page that its tab is in the background, or in front again. A headless browser never does."""
    script = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(script, hidden)
