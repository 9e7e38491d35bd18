"""The server and the page with 100,000 images: the cost of HTTP, frame rates, and 16 clients during indexing."""

import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from common import SCRATCH, crops, race, served, table
from playwright.sync_api import sync_playwright

import pixkin

FRAMES = """async (body) => {
    const step = {
        grid: () => document.querySelector(".grid").scrollTop += 40,
        map: (n) => document.querySelector("canvas").onkeydown({key: n % 20 < 10 ? "ArrowLeft" : "ArrowRight"}),
    };
    const start = performance.now();
    for (let n = 0; n < 200; n++) { step[body](n); await new Promise(requestAnimationFrame); }
    return 200000 / (performance.now() - start);
}"""


def crowd(api, seconds=60):
    """Each client searches and labels images of its own. Returns the statuses, and the labels that were accepted."""
    statuses, given, end = Counter(), {}, time.monotonic() + seconds

    def client(number):
        rng = np.random.default_rng(number)
        while time.monotonic() < end:
            id, name = 1 + number + 16 * int(rng.integers(6000)), f"class {number % 4}"
            statuses[api.post("/api/search", json={"like": [id]}).status_code] += 1
            statuses[(reply := api.post("/api/labels", json={"ids": [id], "label": name})).status_code] += 1
            given.update({id: name} if reply.is_success else {})

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(client, range(16)))
    return statuses, given


def main():
    shutil.rmtree(path := SCRATCH / "web.pixkin", ignore_errors=True)
    collection, folders = pixkin.Collection(path), sorted(crops(200_000).glob("*/"))
    collection.index(folders[:100])
    rows = []
    with served(path) as (url, api):
        ids = range(1, 100_000, 500)
        times = race(
            3,
            library=lambda: [collection.search(id, distinct=True) for id in ids],
            http=lambda: [api.post("/api/search", json={"like": [id]}).raise_for_status() for id in ids],
        )
        rows.append(
            ("search by id", ", ".join(f"{1000 * took / len(ids):.1f} ms by {way}" for way, took in times.items()))
        )
        rows.append(("largest reply, the map", f"{len(api.get('/api/map').content) / 1e6:.1f} MB"))
        with sync_playwright() as playwright:
            flags = ["--disable-background-networking", "--disable-component-update"]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            for view, kind, ready, zoom in (
                ("search", "grid", "#tile-0 img", 0),
                ("map", "map", "canvas", 0),
                ("map", "map", "canvas", 6),
            ):
                page.goto(url.replace("/?", f"/{view}?"))
                page.wait_for_selector(ready)
                for _ in range(zoom):
                    page.get_by_label("Zoom in").click()
                name = f"moving the {kind}" + (", among thumbnails" if zoom else "")
                rows.append((name, f"{page.evaluate(FRAMES, kind):.0f} frames a second"))
    with served(path, *folders[100:]) as (_, api):
        statuses, given = crowd(api)
        still = api.get("/api/status").json()["indexing"] is not None
    lost = len(given.items() - collection.catalog.labels.by_content().items())
    failed = statuses.total() - statuses[200]
    outcome = f"{statuses.total():,} requests, {failed} not 200; {lost} of {len(given):,} labels lost"
    rows.append((f"16 clients for a minute, {'all' if still else 'partly'} during indexing", outcome))
    table(("100,000 images", ""), rows)


if __name__ == "__main__":
    main()
