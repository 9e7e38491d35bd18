"""Search by words over HTTP."""

from helpers import ColourWords, coloured, eventually

import pixkin


def test_text_alone_with_marks_and_explained(start, tmp_path):
    with pixkin.Collection(tmp_path / "c", ColourWords()) as pictures:
        pictures.index(coloured(tmp_path / "a", red=10, green=10, blue=10))
        api = start(pictures)[1]
        found = api.post("/api/search", json={"text": "blue", "k": 3}).json()["items"]
        expected = pictures.search(text="blue", k=3)
        assert [(each["id"], each["score"]) for each in found] == [(each.id, each.similarity) for each in expected]

        blue = found[0]["id"]
        marked = api.post("/api/search", json={"text": "red or blue", "unlike": [blue], "k": 5}).json()["items"]
        assert {pictures.paths(each["id"])[0].parent.name for each in marked} == {"red"}
        explained = api.post(f"/api/images/{blue}/explain", json={"text": "blue"}).json()
        assert round(explained["similarity"], 6) == found[0]["score"]
        assert api.post("/api/search", json={"text": "blue", "by": "tree"}).status_code == 400


def test_without_the_model_the_reply_names_the_fix(api):
    reply = api.post("/api/search", json={"text": "a cat"})
    assert reply.status_code == 400
    assert "--change-descriptor spectral+siglip" in reply.json()["detail"]


def test_names_are_set_and_predictions_follow(start, tmp_path):
    with pixkin.Collection(tmp_path / "c", ColourWords()) as pictures:
        pictures.index(coloured(tmp_path / "a", red=10, blue=6))
        api = start(pictures)[1]
        assert api.put("/api/names", json={"names": ["red", "sky=blue"]}).status_code == 204
        eventually(lambda: not api.get("/api/status").json()["learning"])
        found = api.get("/api/classes").json()["classes"]
        assert [(each["name"], each["predicted"]) for each in found] == [("red", 10), ("sky", 6)]
        assert api.get("/api/predictions", params={"label": "sky"}).json()["total"] == 6
