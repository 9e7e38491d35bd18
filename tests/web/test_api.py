import io
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
import tifffile
from helpers import PIXKIN, encoded, eventually, fill, picture, process, require_module
from PIL import Image

from pixkin.web import guards


def ids(api):
    return {item["name"]: item["id"] for item in api.get("/api/images", params={"limit": 500}).json()["items"]}


def learned(api):
    eventually(lambda: not api.get("/api/status").json()["learning"])
    return api.get("/api/classes").json()


@pytest.mark.parametrize("path", ["/?token=old", "/api/status", "/api/images/1/thumbnail", "/openapi.json"])
def test_everything_wants_the_token_and_a_known_host(api, path):
    for authorization in ("", "Bearer wrong", "Bearer é".encode()):
        assert api.get(path, headers={"authorization": authorization}).status_code == 401
    for host in ("rebound.example", "localhost.example", "x@localhost", "[bad"):
        assert api.get(path, headers={"host": host}).status_code == 403
    reply = api.get(path.partition("?")[0], headers={"host": "localhost:1"})
    assert reply.status_code == 200 and "default-src 'self'" in reply.headers["content-security-policy"]


def test_a_change_must_come_from_the_page(start, indexed):
    server, api = start(indexed)
    own, body = f"http://127.0.0.1:{server.port}", {"ids": [1], "label": "x"}
    for origin in ("null", "http://127.0.0.1:1", "http://other.example"):
        assert api.post("/api/labels", json=body, headers={"origin": origin}).status_code == 403
    assert not indexed.labels()
    assert api.post("/api/labels", json=body, headers={"origin": own}).status_code == 200


def test_bodies_are_capped(api, monkeypatch):
    monkeypatch.setattr(guards, "UPLOAD_BYTES", 1000)
    monkeypatch.setattr(guards, "BODY_BYTES", 1000)
    for path in ("/api/uploads", "/api/labels"):
        assert api.post(path, content=bytes(2000)).status_code == 413
        assert api.post(path, content=iter([bytes(600)] * 3)).status_code == 413


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/api/search", {}, 400),
        ("/api/search", {"like": [9999]}, 404),
        ("/api/search", {"like": [1], "path": "/etc/passwd"}, 422),
        ("/api/search", {"like": [1], "region": [0, 0, 999, 999]}, 400),
        ("/api/search", {"like": [1], "by": "class"}, 400),
        ("/api/search", {"upload": "../x"}, 404),
        ("/api/labels", {"ids": [1, 9999], "label": "x"}, 404),
        ("/api/labels", {"ids": [1], "label": "\ud800"}, 422),
        ("/api/tree/labels", {"code": "0" * 99, "label": "x"}, 400),
        ("/api/uploads", "no picture", 400),
    ],
)
def test_bad_requests_get_a_message(api, indexed, path, body, status):
    reply = api.post(path, content=json.dumps(body), headers={"content-type": "application/json"})
    assert reply.status_code == status and len(reply.json()["detail"]) > 10
    assert not indexed.labels()


def test_searches_equal_the_librarys(api, indexed, samples):
    known, query, other = ids(api), samples / "cat" / "cat-01.jpg", samples / "cat" / "cat-02.jpg"
    upload = api.post("/api/uploads", content=encoded(picture(1))).json()["id"]
    folder = next(each["id"] for each in api.get("/api/folders").json() if each["name"].endswith("rocket"))
    cases = [
        ({"like": [known[query.name]], "unlike": [known[other.name]]}, indexed.search(query, unlike=other)),
        ({"like": [known[query.name]], "region": [9, 9, 99, 99]}, indexed.search(query, region=(9, 9, 99, 99))),
        ({"upload": upload, "folder": folder}, indexed.search(picture(1), under=samples / "rocket")),
    ]
    for body, expected in cases:
        found = api.post("/api/search", json=body).json()["items"]
        assert [(item["name"], item["score"]) for item in found] == [(m.path.name, m.similarity) for m in expected]


def test_teaching_and_undo(api, indexed):
    known = ids(api)
    for name in ("cat", "brick"):
        api.post("/api/labels", json={"ids": [known[f"{name}-0{n}.jpg"] for n in range(1, 7)], "label": name})
    state = learned(api)
    assert state["accuracy"] == 1 and [each["labelled"] for each in state["classes"]] == [6, 6]
    page = api.get("/api/predictions", params={"label": "cat"}).json()
    scores = [item["score"] for item in page["items"]]
    assert scores == sorted(scores) and page["total"] == state["classes"][1]["predicted"] > 10
    change = api.post("/api/tree/labels", json={"code": "", "label": "rest"}).json()
    api.post("/api/labels", json={"ids": [known["grass-01.jpg"]], "label": "later"})
    assert (change["count"], api.post(f"/api/undo/{change['undo']}").json()) == (228, 227)
    assert indexed.info().labels == {"brick": 6, "cat": 6, "later": 1}


def test_thumbnails_show_any_format_and_a_missing_file_is_404(start, collection, tmp_path):
    (gone,) = fill(folder := tmp_path / "images", [1])
    tifffile.imwrite(
        deep := folder / "deep.tif", np.asarray(picture(2, (640, 400)).convert("L")).astype(np.uint16) * 16
    )
    collection.index(folder)
    api = start(collection)[1]
    known = ids(api)
    first = api.get(f"/api/images/{known['deep.tif']}/thumbnail").content
    assert Image.open(io.BytesIO(first)).size == (320, 200) and np.asarray(Image.open(io.BytesIO(first))).std() > 20
    deep.unlink()
    picture(3).save(gone)
    assert api.get(f"/api/images/{known['deep.tif']}/thumbnail").content == first
    assert api.get(f"/api/images/{known['1.jpg']}/thumbnail").status_code == 404
    collection.forget(folder)
    assert not list(collection.path.rglob("*.jpg"))


def test_changes_from_the_command_line_show(api, samples, tmp_path):
    (path,) = fill(tmp_path / "late", [1])
    upload = api.post("/api/uploads", content=path.read_bytes()).json()["id"]
    process("index", path.parent)
    process("label", "new", path)
    assert api.post("/api/search", json={"upload": upload, "k": 1}).json()["items"][0]["label"] == "new"
    process("forget", samples, "--yes")
    for view in ("status", "images", "tree", "map", "classes", "suggestions", "duplicates"):
        assert api.get(f"/api/{view}").status_code == 200
    assert api.get("/api/images").json()["total"] == 1


def test_a_busy_port_is_one_line(indexed):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = process("serve", "--no-browser", "--port", str(taken.getsockname()[1]))
    assert result.returncode == 1 and result.stderr.count(b"\n") == 1 and b"--port" in result.stderr


def test_clients_during_indexing_lose_no_label_even_when_the_server_is_killed(collection, samples, tmp_path):
    fill(tmp_path / "many", range(1500))
    command = [*PIXKIN, "serve", samples, tmp_path / "many", "--no-browser", "--port", "0", "--workers", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            base, token = server.stdout.readline().strip().split("/?token=")
            api = httpx.Client(
                base_url=base, headers={"authorization": f"Bearer {token}"}, timeout=120, trust_env=False
            )
            eventually(lambda: api.get("/api/status").json()["images"] >= 160)

            def client(number):
                for id in range(1 + number, 161, 16):
                    api.post("/api/search", json={"like": [id]}).raise_for_status()
                    api.post("/api/labels", json={"ids": [id], "label": f"class {number}"}).raise_for_status()

            with ThreadPoolExecutor(16) as pool:
                list(pool.map(client, range(16)))
        finally:
            server.kill()
    assert collection.info().labels == {f"class {number}": 10 for number in range(16)}
    assert collection.check().ok


def test_schemathesis_finds_nothing(start, indexed, tmp_path):
    require_module("schemathesis")
    server, api = start(indexed)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{api.base_url}/openapi.json",
        "--checks",
        checks,
    ]
    command += [
        "-H",
        f"Authorization: Bearer {server.token}",
        "-n",
        "12",
        "--seed",
        "0",
        "--phases",
        "coverage,fuzzing",
    ]
    command += ["--request-timeout", "120"]  # the first search for related pictures compiles its kernels
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]


def test_filters_and_sorting_equal_the_librarys(api, indexed, samples):
    indexed.label({samples / "cat" / "cat-11.jpg": "cat"})
    filters = {"name": "CAT-1*", "unlabelled": True}
    expected = [item.id for item in indexed.pictures(sort="size", reverse=True, **filters)]
    page = api.get("/api/images", params={"sort": "size", "reverse": True, **filters}).json()
    assert [item["id"] for item in page["items"]] == expected and page["total"] == 9
    for reply in (api.post("/api/search", json={"like": [1], **filters}), api.get("/api/suggestions", params=filters)):
        assert {item["id"] for item in reply.json()["items"]} == set(expected)
    assert "year first" in api.get("/api/images", params={"since": "1/2/2024"}).json()["detail"]
    assert int(api.get("/api/images").headers["pixkin-revision"]) >= indexed.revision - 1


def test_an_unexpected_error_in_learning_is_reported_and_learning_goes_on(api, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pixkin.learning.fit.fit_classifier", lambda *_: 1 / 0)
        api.post("/api/labels", json={"ids": [1, 2], "label": "x"})
        assert "ZeroDivisionError" in eventually(lambda: api.get("/api/status").json()["error"])
    eventually(lambda: not api.get("/api/status").json()["error"])
    assert learned(api)["classes"][0]["predicted"] > 0
