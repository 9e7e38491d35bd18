"""The token reaches only its own server, and the page gets in by every way that a user takes."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from browsing import expect
from helpers import eventually, fill

import pixkin

SHOWN = "image => image.complete && image.naturalWidth"


@pytest.fixture
def neighbour():
    """Another server on loopback: its address, and the text of every request that it has had."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.path}\n{self.headers}")
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(b"<h1>A neighbour</h1>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", heard
        server.shutdown()


def first_picture(page):
    image = page.locator(".tile img").first
    eventually(lambda: image.evaluate(SHOWN))
    return image


def test_another_local_server_learns_no_secret(visit, indexed, neighbour):
    (address, heard), page = neighbour, visit(indexed)
    key = first_picture(page).get_attribute("src").partition("key=")[2]
    for path in ("/", "/api/status", "/api/images/1/thumbnail"):
        page.evaluate("address => { location = address; }", address + path)  # as a link would, with any Referer
        expect(page.locator("h1")).to_have_text("A neighbour")
        heard.append(
            page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie, document.referrer])")
        )
        page.go_back()
        first_picture(page)
    assert len(heard) >= 6 and len(key) > 20 and not visit.context.cookies()
    assert not [text for text in heard if visit.server.token in text or key in text or "cookie" in text.lower()]


def test_the_key_only_reads_and_the_frame_holds_no_secret(visit, indexed):
    key = first_picture(visit(indexed)).get_attribute("src").partition("key=")[2]
    with httpx.Client(base_url=visit.api.base_url, trust_env=False) as client:
        assert client.get("/api/images/1/thumbnail", params={"key": key}).status_code == 200
        assert client.post("/api/labels", params={"key": key}, json={"ids": [1], "label": "x"}).status_code == 401
        assert client.get("/api/status", params={"token": visit.server.token}).status_code == 200
        for query in ({}, {"key": key}, {"token": key}):
            text = client.get("/", params=query).text
            assert visit.server.token not in text and key not in text
        assert client.get(visit.server.url).headers["cache-control"] == "no-store"


def test_reloads_new_tabs_and_deep_links(visit, indexed):
    page = visit(indexed, "/search?like=3")
    first_picture(page)
    assert "token" not in page.url
    page.reload()
    first_picture(page)
    other = visit.context.new_page()
    other.goto(page.url)
    expect(other.locator("h1")).to_have_text("Matches")
    assert other.goto(first_picture(other).evaluate("image => image.src")).headers["content-type"] == "image/jpeg"


def test_an_old_link_says_what_to_do_and_then_carries_on(visit, start, indexed):
    visit.refusals, visit.collection, (visit.server, visit.api) = True, indexed, start(indexed)
    old = visit.context.new_page()
    old.goto(f"{visit.api.base_url}/search?like=3&token=old")
    expect(old.get_by_role("heading", name="newest link")).to_be_visible()
    visit(indexed)
    expect(old.locator("h1")).to_have_text("Matches")
    old.goto(f"{visit.api.base_url}/?token=old")  # a bookmark, in a browser that has been let in since
    first_picture(old)


def test_an_open_page_outlives_a_restart(visit, start, indexed):
    page, visit.refusals = visit(indexed, "/search?like=3"), True
    first_picture(page)
    page.locator(".grid").evaluate("grid => { grid.scrollTop = 400; }")
    start.stop(visit.server)
    expect(page.locator(".banner")).to_contain_text("not answering")
    visit.server, visit.api = start(indexed, visit.server.port)
    expect(page.locator(".banner")).to_contain_text("Open the new link")
    visit(indexed)
    expect(page.locator(".banner")).to_be_hidden()
    assert page.locator(".grid").evaluate("grid => grid.scrollTop") == 400 and "like=3" in page.url
    page.locator(".grid").evaluate("grid => { grid.scrollTop = 3000; }")
    eventually(lambda: page.locator(".tile img").evaluate_all(f"all => all.length && all.every({SHOWN})"))
    expect(page.locator(".absent")).to_have_count(0)


def test_another_collection_on_the_same_port_is_kept_apart(visit, start, tmp_path):
    def serve(seed, port):
        shutil.rmtree(tmp_path / "c", ignore_errors=True)
        fill(tmp_path / f"{seed}", [seed])
        with pixkin.Collection(tmp_path / "c") as collection:
            collection.index(tmp_path / f"{seed}")
        visit.collection, (visit.server, visit.api) = collection, start(collection, port)
        page = visit(collection)
        pixels = """image => {
            const pen = new OffscreenCanvas(8, 8).getContext("2d");
            pen.drawImage(image, 0, 0, 8, 8);
            return [...pen.getImageData(0, 0, 8, 8).data];
        }"""
        return page, first_picture(page).evaluate(pixels)

    visit.refusals = True
    page, before = serve(1, 0)
    start.stop(visit.server)
    assert serve(2, visit.server.port)[1] != before
    expect(page.locator(".banner")).to_contain_text("another collection")
    page.reload()
    expect(page.locator(".tile")).to_have_attribute("title", "2.jpg")


def test_the_server_notices_files(start, collection, tmp_path):
    fill(tmp_path / "photos", range(3))
    collection.prepare(tmp_path / "photos")
    server, api = start(collection)
    server.watch([str(tmp_path / "photos")])

    def settles_at(images):
        return eventually(lambda: (now := api.get("/api/status").json())["images"] == images and not now["indexing"])

    settles_at(3)
    added = fill(tmp_path / "photos" / "new", [3, 4])
    settles_at(5)
    added[0].unlink()
    settles_at(4)
    assert api.get("/api/status").json()["error"] is None
