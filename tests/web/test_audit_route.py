import shutil

from helpers import fill
from PIL import Image


def test_the_audit_names_pictures_by_id_and_gives_no_paths(start, collection, tmp_path):
    first, _ = fill(tmp_path / "set" / "train", range(2))
    fill(test := tmp_path / "set" / "test", [2])
    shutil.copy(first, test / "same.jpg")
    Image.new("RGB", (40, 40)).save(test / "black.png")
    collection.index(tmp_path / "set")
    api = start(collection)[1]
    reply = api.get("/api/audit")
    leak, blank = reply.json()["findings"]
    assert [(each["id"], each["kind"]) for each in (leak, blank)] == [(f.id, f.kind) for f in collection.audit()]
    assert leak["name"].endswith("same.jpg") and leak["other"]["name"].endswith("0.jpg")
    assert set(reply.json()["unchecked"]) == {"conflict", "mislabelled", "odd"} and tmp_path.name not in reply.text
    assert api.get("/api/audit", params={"kind": "blank"}).json()["findings"] == [blank]
    assert api.get("/api/audit", params={"name": "black*"}).json()["findings"] == [blank]
    assert api.get("/api/audit", params={"kind": "blurry"}).status_code == 422


def test_an_audit_is_read_in_pages_that_stay_the_same(start, collection, tmp_path):
    fill(tmp_path / "set", range(20))
    for level in range(3):
        Image.new("RGB", (40, 40), (level, 0, 0)).save(tmp_path / "set" / f"black-{level}.png")
    collection.index(tmp_path / "set")
    api = start(collection)[1]
    first = api.get("/api/audit", params={"kind": "blank", "limit": 2}).json()
    assert (first["total"], len(first["findings"]), first["counts"]) == (3, 2, {"blank": 3})
    (tmp_path / "set" / "black-0.png").unlink()
    collection.index()
    again = {"run": first["run"]}
    assert [each["state"] for each in api.get("/api/audit", params=again).json()["findings"]] == [
        "gone",
        "stands",
        "stands",
    ]
    (last,) = api.get("/api/audit", params=again | {"offset": 2}).json()["findings"]
    assert last["name"].endswith("black-2.png")
    assert api.get("/api/audit", params=again | {"kind": "dark"}).status_code == 400
    assert api.get("/api/audit", params=again | {"name": "1*"}).status_code == 400
    assert api.get("/api/audit", params={"run": "old"}).status_code == 404
