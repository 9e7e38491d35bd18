"""Adding the model for words to a collection that is being served, from a hub of the test's own."""

import threading

import pytest
from descriptors.test_hub import hub  # noqa: F401
from helpers import eventually, fill

from pixkin.descriptors.siglip import Siglip
from pixkin.store.lock import changing, scanning


@pytest.fixture
def few(collection, tmp_path):
    paths = fill(tmp_path / "in", range(6))
    collection.index(tmp_path / "in")
    collection.label({paths[0]: "kept"})
    return collection


def settled(api):
    eventually(lambda: not api.get("/api/status").json()["adding"])
    return api.get("/api/words/model").json()


def test_nothing_is_downloaded_beyond_what_was_agreed(start, few, hub):  # noqa: F811
    api = start(few)[1]
    state = api.get("/api/words/model").json()
    assert (state["ready"], state["download_bytes"], state["left"]) == (False, hub.size, 6) and state["seconds"] > 0
    assert api.post("/api/words/model", json={"download_bytes": hub.size - 1}).status_code == 409
    assert not hub.asked and not api.get("/api/status").json()["adding"]


def test_a_pause_keeps_what_was_downloaded(start, few, hub):  # noqa: F811
    api = start(few)[1]
    with changing(few._database), scanning(few._database):
        api.post("/api/words/model")
        eventually(lambda: api.get("/api/status").json()["adding"]["stage"].startswith("Waiting for a scan"))
        api.post("/api/words/model/pause")
        state = settled(api)
    assert (state["ready"], state["error"], state["download_bytes"]) == (False, None, 0)
    api.post("/api/words/model", json={"download_bytes": 0})
    assert settled(api)["ready"] and len(hub.asked) == len(hub.files)


def test_it_waits_for_a_scan_and_a_scan_waits_for_it(start, few, hub, tmp_path, monkeypatch):  # noqa: F811
    reached, go_on, describe = threading.Event(), threading.Event(), Siglip.describe

    def held(self, picture):
        if picture.width == 96:  # one of the collection's
            reached.set()
            go_on.wait(60)
        return describe(self, picture)

    monkeypatch.setattr(Siglip, "describe", held)
    server, api = start(few)
    with changing(few._database), scanning(few._database):
        api.post("/api/words/model")
        eventually(lambda: api.get("/api/status").json()["adding"]["stage"].startswith("Waiting for a scan"))
    assert reached.wait(60)
    fill(tmp_path / "in", [6])
    server._service.watch()
    status, refusal = api.get("/api/status").json(), api.post("/api/rescan")
    assert status["adding"] and not status["indexing"] and not status["words"]
    assert refusal.status_code == 409 and "while the model for words is added" in refusal.text
    assert api.post("/api/search", json={"like": [1]}).json()["total"] == 5
    go_on.set()
    assert settled(api)["ready"]
    eventually(lambda: api.post("/api/search", json={"text": "a cat"}).json().get("total") == 7)
    assert not api.get("/api/status").json()["error"] and list(few.labels().values()) == ["kept"]
