"""Sources and related pictures over HTTP."""

import pytest
from helpers import encoded, eventually, scene, versions


@pytest.fixture
def api(start, collection, tmp_path):
    collection.index(versions(tmp_path / "images"))
    return start(collection)[1]


def test_a_search_by_source(api, tmp_path):
    def search(image, **more):
        upload = api.post("/api/uploads", content=encoded(image)).json()["id"]
        return api.post("/api/search", json={"upload": upload, "by": "source", **more})

    (card,) = search(scene(1), region=[100, 50, 150, 120]).json()["items"]
    assert card["name"] == "other.png" and card["region"] == pytest.approx([100, 50, 150, 120], abs=2)
    assert search(scene(7)).json() == {"total": 0, "items": [], "skipped": 0}
    assert [search(scene(1), **{key: [card["id"]]}).status_code for key in ("like", "unlike")] == [400, 400]
    (tmp_path / "images" / "other.png").unlink()
    assert search(scene(1)).json() == {"total": 0, "items": [], "skipped": 1}


def test_related_groups(api):
    def groups(**parameters):
        found = eventually(lambda: api.get("/api/duplicates", params=parameters).json()["groups"])
        return [(each["related"], each["exact"], [file["spare"] for file in each["files"]]) for each in found]

    assert groups(related=True) == [(True, False, [False] * 4)]
    assert groups() == [(False, True, [False, True])]
    assert groups(related=True, name="[cg]*") == [(True, False, [False] * 2)]
    assert "shows 25% of it" in api.get("/api/duplicates.csv?related=true").text
    folder = api.get("/api/folders").json()[0]["id"]
    for extra in ("exact=true", f"keep_under={folder}"):
        assert api.get(f"/api/duplicates?related=true&{extra}").status_code == 400
