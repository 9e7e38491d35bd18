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
