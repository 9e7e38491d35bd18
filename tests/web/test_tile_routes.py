import io

from helpers import scene
from PIL import Image


def test_tiles_over_http(start, collection, tmp_path):
    (tmp_path / "in").mkdir()
    for seed in (0, 1):
        scene(seed, (256, 128)).save(tmp_path / f"in/{seed}.png")
    collection.index(tmp_path / "in", tiles=64)
    api = start(collection)[1]
    assert api.get("/api/images", params={"limit": 1}).json()["total"] == 16
    whole, _ = (card["id"] for card in api.get("/api/images?whole=true&sort=path").json()["items"])
    assert api.get(f"/api/images/{whole}").json()["tiles"] == 8
    assert Image.open(io.BytesIO(api.get(f"/api/images/{whole}/preview").content)).size == (256, 128)
    part = api.get(f"/api/images/{whole}/preview?region=10,10,40,30").content
    assert Image.open(io.BytesIO(part)).size == (40, 30)

    (card,) = api.get(f"/api/images?picture={whole}&within=64,0,64,64").json()["items"]
    detail = api.get(f"/api/images/{card['id']}").json()
    assert (card["region"], detail["region"], detail["whole"]) == ([64, 0, 64, 64], [64, 0, 64, 64], whole)
    assert api.get("/api/images?within=1,2,3").status_code == 422
    assert all(each["region"] for each in api.get("/api/suggestions").json()["items"])

    dragged = {"picture": card["id"], "within": [0, 0, 128, 64], "label": "x"}
    assert api.post("/api/labels/region", json=dragged).json()["count"] == 2
    overlay = api.get(f"/api/images/{whole}/tiles").json()
    labelled = [region for region, label in zip(overlay["regions"], overlay["labels"], strict=True) if label]
    assert (len(overlay["ids"]), sorted(labelled)) == (8, [[0, 0, 64, 64], [64, 0, 64, 64]])
    assert api.post("/api/labels", json={"ids": [whole], "label": "y"}).json()["count"] == 8

    assert api.post("/api/search", json={"like": [whole]}).status_code == 400
    best = api.post("/api/search", json={"like": [whole], "region": card["region"], "best_tile": True}).json()
    assert (best["total"], best["items"][0]["id"]) == (2, card["id"])
