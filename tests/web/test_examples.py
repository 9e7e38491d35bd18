"""The curl commands on the API page work. web/examples.py says how a route gets another than the plainest."""

import os
import shutil
import subprocess

from browsing import expect
from helpers import ColourWords, eventually, fill, require, scene

import pixkin


def test_every_routes_example_works(start, tmp_path):
    require(shutil.which("curl") and shutil.which("bash"), "needs curl and bash")
    scene(0, (512, 512)).save(fill(tmp_path / "large", [0])[0])
    shutil.copy(fill(tmp_path / "photos", range(1, 40))[0], tmp_path / "photo.jpg")
    with pixkin.Collection(descriptor=ColourWords()) as collection:
        collection.index(tmp_path / "photos")  # ids 1 to 39
        collection.index(tmp_path / "large", tiles=256)  # id 40
        server, api = start(collection)
        upload = api.post("/api/uploads", content=(tmp_path / "photo.jpg").read_bytes()).json()["id"]
        given = {"PIXKIN": f"http://127.0.0.1:{server.port}", "TOKEN": server.token, "UPLOAD": upload}
        environment = os.environ | given | {"no_proxy": "*"}
        failures, paths = {}, api.get("/openapi.json").json()["paths"]
        for operation in (operation for operations in paths.values() for operation in operations.values()):
            collection.label({tmp_path / "photos" / f"{n}.jpg": "cat" if n < 4 else "dog" for n in range(1, 7)})
            eventually(lambda: not any(map(api.get("/api/status").json().get, ("indexing", "learning"))))
            command = ["bash", "-c", f"{operation['x-example']} --silent --fail-with-body"]
            if (result := subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)).returncode:
                failures[operation["x-example"]] = result.stdout or result.returncode
            assert "Example" not in operation["description"]
    assert len(paths) > 20
    assert not failures, f"End the route's docstring with a line 'Example: ...' that works: {failures}"


def test_the_page_shows_examples_defaults_and_limits(visit, indexed):
    page = visit(indexed, "/docs")
    search = page.locator(".route", has=page.get_by_role("heading", name="POST /api/search", exact=True))
    expect(search.locator(".command")).to_contain_text(f'"http://127.0.0.1:{visit.server.port}/api/search"')
    expect(search.locator("tr", has=page.get_by_role("rowheader", name="k", exact=True))).to_contain_text(
        "default 20, 1 to 2,000"
    )
    assert page.locator(".command").count() == page.locator(".route").count()
    assert "undefined" not in page.inner_text("main") and visit.server.token not in page.content()
    page.get_by_role("link", name="OpenAPI description").click()
    expect(page.locator("body")).to_contain_text('"openapi"')
