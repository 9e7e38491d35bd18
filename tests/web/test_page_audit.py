"""The Audit view."""

import re
import shutil

from browsing import button, expect
from helpers import scene


def test_wrong_labels_are_mended_with_one_key_and_nothing_moves(visit, indexed, samples):
    (collection := indexed).label_folders(samples)
    wrong = {"cat": "brick", "brick": "grass", "grass": "cat"}
    collection.label({collection.pictures(label=right)[0].id: name for right, name in wrong.items()})
    first, second, third = collection.audit(kinds="mislabelled")
    page = visit(collection, "/audit")
    expect(rows := page.locator(".finding")).to_have_count(3)
    expect(page.locator("header")).not_to_contain_text("changed")
    places = [row.bounding_box() for row in rows.all()]
    for key in "yny":
        page.keyboard.press(key)
    said = [f"Now labelled “{first.suggested}”", f"Kept “{second.label}”", f"Now labelled “{third.suggested}”"]
    expect(page.locator(".outcome")).to_have_text(said)
    assert [row.bounding_box() for row in rows.all()] == places
    expect(page.locator("header")).to_contain_text("changed since this audit")
    wanted = {first.id: first.suggested, second.id: second.label, third.id: third.suggested}
    assert collection.labels_of(wanted) == wanted

    page.reload()
    expect(page.locator(".outcome")).to_have_text(said)
    expect(rows.nth(2)).to_have_attribute("aria-current", "true")
    page.keyboard.press("Control+z")
    expect(rows.nth(2).get_by_role("button", name=f"Label “{third.suggested}”")).to_be_visible()
    collection.label({third.id: "from elsewhere"})
    expect(rows.nth(2)).to_contain_text("Now labelled “from elsewhere”")
    collection.label({third.id: third.label})
    collection.rename_label(third.suggested, "renamed")
    expect(rows.nth(2)).to_contain_text(f"No picture is labelled “{third.suggested}” now")
    collection.undo()
    collection.label({third.id: third.suggested})
    button(page, "Audit again").click()
    expect(page.locator(".outcome")).to_have_text([said[1]])


def test_pairs_reasons_and_the_table(visit, collection, tmp_path):
    for part in ("train/bus", "test/bus", "extra"):
        (tmp_path / "set" / part).mkdir(parents=True)
    scene(0).save(train := tmp_path / "set/train/bus/a.png")
    shutil.copy(train, leaked := tmp_path / "set/test/bus/b.png")
    scene(1).save(one := tmp_path / "set/extra/c.png")
    scene(1).save(copy := tmp_path / "set/extra/d.jpg", quality=92)
    collection.index(tmp_path / "set")
    collection.label({one: "cat", copy: "dog"})
    page = visit(collection, "/audit")
    expect(page.locator(".finding img")).to_have_count(2)
    page.get_by_role("button", name=re.compile("^Label “")).click()
    expect(page.locator(".outcome")).to_contain_text("Now labelled")
    assert len(set(collection.labels().values())) == 1

    page.get_by_role("link", name="Odd").click()
    expect(page.locator(".notice")).to_contain_text("at least 30 pictures")
    page.get_by_role("link", name="Leaks").click()
    expect(page.locator(".finding figcaption")).to_have_text(["test/bus/b.png", "train/bus/a.png"])
    expect(page.locator("main")).to_contain_text("say no part of the split: set/extra")
    with page.expect_download() as download:
        button(page, "Download the table").click()
    assert [line.split(",")[0] for line in download.value.path().read_text("utf-8-sig").split("\n")[:-1]] == [
        "kind",
        "leak",
    ]
    leaked.unlink()
    collection.index()
    expect(page.locator(".outcome")).to_have_text("One of the files has gone from its folder")


def test_a_finding_follows_its_renamed_file(start, collection, tmp_path):
    for part in ("train", "test"):
        (tmp_path / "set" / part).mkdir(parents=True)
    scene(0).save(train := tmp_path / "set/train/a.png")
    shutil.copy(train, leaked := tmp_path / "set/test/b.png")
    scene(1).save(one := tmp_path / "set/train/c.png")
    scene(1).save(copy := tmp_path / "set/train/d.jpg", quality=92)
    collection.index(tmp_path / "set")
    collection.label({one: "cat", copy: "dog"})
    api = start(collection)[1]
    run = api.get("/api/audit").json()["run"]

    def standing(kind):
        collection.index()
        (found,) = api.get("/api/audit", params={"run": run, "kind": kind}).json()["findings"]
        return found["state"], {found["name"], found["other"]["name"]}

    one = one.rename(tmp_path / "set/test/moved.png")
    leaked = leaked.rename(leaked.with_name("renamed.png"))
    assert standing("conflict") == ("stands", {"test/moved.png", "train/d.jpg"})
    assert standing("leak") == ("stands", {"test/renamed.png", "train/a.png"})
    one.unlink()
    leaked.rename(train.with_name("mended.png"))
    assert standing("conflict")[0] == standing("leak")[0] == "gone"
