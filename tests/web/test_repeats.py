"""Writes that say what was seen, requests that are repeated, and slow reads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import eventually, fill

from pixkin.collection import Collection


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"ids": [1, 2], "label": "new", "seen": {}}, 409),
        ({"ids": [1, 2], "label": None, "seen": {"other": [1]}}, 409),
        ({"ids": [1, 2], "label": "new", "seen": {"old": [1, 2]}}, 409),
        ({"ids": [1, 2], "label": "new", "seen": {"old": [1]}}, 200),
        ({"ids": [1, 2], "label": "old", "seen": {}}, 200),
        ({"ids": [1, 2], "label": "new"}, 200),
    ],
)
def test_only_labels_that_were_seen_are_replaced(api, indexed, body, status):
    indexed.label({1: "old"})
    indexed.label({3: "unrelated"})
    assert api.post("/api/labels", json=body).status_code == status
    expected = dict.fromkeys((1, 2), body["label"]) if status == 200 else {1: "old", 2: None}
    assert indexed.labels_of([1, 2, 9999]) == expected


def test_looking_up_labels_and_what_has_gone(start, collection, tmp_path):
    paths = fill(tmp_path / "images", range(3))
    collection.index(tmp_path / "images")
    first, second, third = (item.id for item in collection.pictures())
    collection.label({first: "x", third: "x"})
    paths[2].unlink()
    collection.index()
    reply = start(collection)[1].post("/api/labels/lookup", json={"ids": [first, second, third, 99]})
    assert reply.json() == {"labels": {"x": [first]}, "gone": [third, 99]}


def test_a_branch_is_refused_only_if_its_pictures_have_changed(api, indexed, tmp_path):
    top, branch = api.get("/api/tree").json()[:2]
    members = indexed.members(branch["code"])
    assert api.post("/api/tree/lookup", json={"ids": [path.id for path in members]}).json().startswith(branch["code"])
    assert api.post("/api/tree/lookup", json={"ids": [9999]}).json() is None
    indexed.label({members[0]: "kept"})
    body = {"code": branch["code"], "label": "x", "digest": branch["digest"]}
    assert api.post("/api/tree/labels", json=body).json()["count"] == len(members) - 1
    indexed.index(fill(tmp_path / "more", [1])[0].parent)
    assert api.post("/api/tree/labels", json={"code": "", "label": "y", "digest": top["digest"]}).status_code == 409
    assert indexed.info().labels == {"kept": 1, "x": len(members) - 1}


def test_an_unseen_merge_and_another_collections_change_are_refused(api, indexed):
    indexed.label({1: "a", 2: "b"})
    assert api.post("/api/labels/rename", json={"old": "a", "new": "b", "merge": False}).status_code == 409
    assert api.post("/api/labels/rename", json={"old": "a", "new": "c", "merge": False}).json()["count"] == 1
    latest, earlier = api.get("/api/history").json()
    assert api.post(f"/api/history/{latest['id']}/undo", json={"time": earlier["time"]}).status_code == 404
    assert api.post(f"/api/history/{latest['id']}/undo", json={"time": latest["time"]}).json()["restored"] == 1


def test_a_repeated_key_counts_once(api, indexed):
    def label(name, key="key", ids=(1, 2)):
        return api.post("/api/labels", json={"ids": ids, "label": name}, headers={"idempotency-key": key})

    assert label("x", ids=[9999]).status_code == 404
    with ThreadPoolExecutor(8) as pool:
        replies = [reply.json() for reply in pool.map(label, "x" * 8)]
    indexed.label({1: "later"})
    assert [*replies, label("x").json()] == [{"count": 2, "replaced": 0, "undo": 1, "notes": []}] * 9
    assert label("y").status_code == 400
    assert indexed.info().labels == {"later": 1, "x": 1}
    assert label("x", "another").json()["replaced"] == 1


def test_a_slow_read_reports_its_progress_and_holds_up_no_other_route(api, monkeypatch):
    going_on, runs, real = threading.Event(), [], Collection.plane

    def plane(self, x, *more, progress, **options):
        runs.append(x)
        progress("Placing", 1, 4)
        assert going_on.wait(120)
        return real(self, x, *more, **options)

    def ask(ticket, path="/api/map", **values):
        return api.get(path, params=values, headers={"pixkin-ticket": ticket})

    monkeypatch.setattr(Collection, "plane", plane)
    try:
        for reply in (ask("first", x=3), ask("abandoned", x=4), ask("first", x=3)):
            assert (reply.status_code, reply.json()) == (202, {"working": {"stage": "Placing", "done": 1, "total": 4}})
        eventually(lambda: ask("other", "/api/tree").status_code == 200)
        eventually(lambda: ask("refused", "/api/tree", code="0" * 99).status_code == 400)
    finally:
        going_on.set()
    assert eventually(lambda: ask("first", x=3).json().get("total")) == 240
    assert runs == [3]
