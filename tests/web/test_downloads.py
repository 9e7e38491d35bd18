"""Results, labels, classes and the model leave the page."""

import csv
import io
import os
import zipfile

import numpy as np
import pytest
from browsing import button, expect
from helpers import fill, scene
from PIL import Image

import pixkin
from pixkin.errors import InputError


def fetch(api, what, **wanted):
    ready = api.post("/api/downloads", json={"what": what, **wanted})
    assert ready.status_code == 200, ready.text
    return ready.json(), api.get(f"/api/downloads/{ready.json()['id']}").content


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def table(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_a_list_keeps_its_order_and_a_zip_has_the_very_files(start, collection, tmp_path):
    first, second, changed = fill(tmp_path / "photos" / "a", [1, 2, 3])
    (namesake,) = fill(tmp_path / "photos" / "b", [4])
    namesake = namesake.rename(namesake.with_name(first.name.upper()))
    (tmp_path / "photos" / "copy.jpg").write_bytes(first.read_bytes())
    os.utime(second, (0, 0))  # before a zip's times begin
    collection.index(tmp_path / "photos")
    wanted = [second, namesake, changed, first]
    ids, api = [collection.paths(path)[0].id for path in wanted], start(collection)[1]
    assert fetch(api, "paths", ids=ids)[1].decode().splitlines() == list(map(str, wanted))
    assert [row["path"] for row in table(fetch(api, "pictures", ids=ids)[1])] == list(map(str, wanted))

    changed.write_bytes(b"something private")
    ready, data = fetch(api, "files", ids=ids)
    files = unzipped(data)
    assert (ready["count"], ready["skipped"]) == (3, 1) and changed.name in ready["reason"]
    assert str(changed) in files.pop("left out.txt").decode()
    assert list(files.values()) == [path.read_bytes() for path in (second, namesake, first)]
    assert len({name.lower() for name in files}) == 3

    first.unlink()  # after the download was got ready
    assert str(first) in unzipped(api.get(f"/api/downloads/{ready['id']}").content)["left out.txt"].decode()
    assert fetch(api, "files", ids=[])[0]["count"] == 0
    assert api.post("/api/downloads", json={"what": "files", "path": "/"}).status_code == 422
    assert "no longer ready" in api.get("/api/downloads/999").json()["detail"]


def test_tiles_are_packed_as_pictures(collection, tmp_path):
    (tmp_path / "large").mkdir()
    (whole := scene(0, (512, 512))).save(tmp_path / "large" / "slide.png")
    collection.index(tmp_path / "large", tiles=256)
    tile = collection.pictures()[1]
    ((name, data),) = unzipped(b"".join(collection.pack("files", ids=iter([tile.id])))).items()
    assert name == "pictures/slide.png_x256_y0_w256_h256.png"
    assert np.array_equal(Image.open(io.BytesIO(data)), whole.crop((256, 0, 512, 256)))
    assert b"".join(collection.pack("paths", ids=[tile.id])).decode() == f"{tile.path}#256,0,256,256\n"


def test_what_was_taught_is_as_the_exports_have_it(indexed, samples, tmp_path):
    with pytest.raises(InputError):
        indexed.pack("model")
    indexed.label({samples / "cat" / "cat-01.jpg": "../cat", samples / "brick" / "brick-01.jpg": "=wall"})
    for what in ("labels", "predictions"):
        assert b"".join(indexed.pack(what)) == indexed.export(what, tmp_path / f"{what}.csv").path.read_bytes()
    folder = indexed.export("classes", tmp_path / "classes").path
    exported = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("*/*")}
    assert exported and unzipped(b"".join(indexed.pack("classes"))) == exported
    (tmp_path / "m.model").write_bytes(b"".join(indexed.pack("model")))
    assert pixkin.load_model(tmp_path / "m.model").classify(samples / "brick" / "brick-01.jpg")[0].label == "=wall"


def test_a_selection_is_copied_and_downloaded(visit, indexed):
    visit.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = visit(indexed)
    for number in (2, 0):
        page.locator(f"#tile-{number}[data-id]").click(modifiers=["Control"])
    paths = indexed.paths([int(page.get_attribute(f"#tile-{number}", "data-id")) for number in (2, 0)])
    bar = page.get_by_role("toolbar", name="Selection")
    button(bar, "Export").click()
    page.keyboard.press("Escape")  # closes the menu, and keeps the selection
    button(bar, "Export").click()
    bar.get_by_role("button", name="Copy the paths").click()
    expect(page.locator(".toast")).to_contain_text("Copied 2 paths")
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == list(map(str, paths))
    button(bar, "Export").click()
    with page.expect_download() as saved:
        bar.get_by_role("button", name="Download the files").click()
    assert unzipped(saved.value.path().read_bytes()) == {f"pictures/{path.name}": path.read_bytes() for path in paths}


def saved_table(page, place):
    button(place, "Export").click()
    with page.expect_download() as saved:
        place.get_by_role("button", name="Download a table").click()
    return table(saved.value.path().read_bytes())


def test_the_copy_that_was_shown_is_exported_and_never_another(visit, collection, tmp_path):
    original, _ = fill(tmp_path / "in" / "buses", [1, 2])
    (copy := tmp_path / "in" / "spare.jpg").write_bytes(original.read_bytes())
    collection.index(tmp_path / "in")
    page = visit(collection, "/search?name=spare")
    page.locator("#tile-0[data-id]").click(modifiers=["Control"])
    for place in (page.get_by_role("toolbar", name="Selection"), page.locator("header")):
        assert [row["path"] for row in saved_table(page, place)] == [str(copy)]
    page.locator(".grid").press("i")
    page.reload()
    expect(page.locator(".detail h2")).to_have_text("spare.jpg")
    page = visit(collection, "/duplicates")
    for number in (0, 1):
        (figure := page.locator(".copies figure").nth(number)).get_by_label("Details").click()
        expect(page.locator(".detail h2")).to_have_text(figure.locator("strong").inner_text())
        page.keyboard.press("Escape")

    (card,) = visit.api.get("/api/images?name=spare*").json()["items"]
    copy.unlink()
    collection.index()
    asked = {"what": "paths", "ids": [card["id"]], "files": {card["id"]: card["file"]}}
    assert visit.api.post("/api/downloads", json=asked).status_code == 409


@pytest.mark.parametrize("address", ["sort=size&reverse=true", "like=1", "like=1&sort=size"])
def test_a_table_is_in_the_order_on_screen(visit, collection, tmp_path, address):
    collection.index(fill(tmp_path / "in", range(8))[0].parent)
    page = visit(collection, f"/search?{address}")
    expect(tiles := page.locator(".tile[data-id]")).to_have_count(7 if "like" in address else 8)
    rows = saved_table(page, page.locator("header"))
    assert [row["id"] for row in rows] == [tile.get_attribute("data-id") for tile in tiles.all()]
    scores = [f"{float(row['similarity']):.2f}" for row in rows if "similarity" in row]
    assert scores == page.locator(".score").all_inner_texts()


def test_a_tiled_picture_that_is_shown_whole_is_exported_whole(start, collection, tmp_path):
    (tmp_path / "large").mkdir()
    scene(0, (512, 512)).save(slide := tmp_path / "large" / "slide.png")
    collection.index(slide.parent, tiles=256)
    api = start(collection)[1]
    assert api.get("/api/status").json()["noun"] == "tile"
    for wanted in ({"whole": True}, {"ids": [collection.pictures(whole=True)[0].id]}):
        assert [row["path"] for row in table(fetch(api, "pictures", **wanted)[1])] == [str(slide)]
        assert unzipped(fetch(api, "files", **wanted)[1]) == {"pictures/slide.png": slide.read_bytes()}
