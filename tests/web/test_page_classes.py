"""Naming, renaming and merging classes; the history; and what could not be read."""

import shutil

import pytest
from browsing import button, expect
from helpers import ColourWords, fill
from PIL import Image

import pixkin
from pixkin.errors import StaleError


def test_rename_merge_and_undo_any_entry(visit, indexed, samples):
    for name, label in (("cat", "tabby cat"), ("brick", "wal"), ("grass", "lawn")):
        indexed.label({samples / name / f"{name}-01.jpg": label})
    page = visit(indexed, "/teach?class=wal")
    button(page, "Rename").click()
    page.keyboard.type("wall\n")
    expect(page.locator("h1")).to_have_text("wall")
    button(page, "Rename").click()
    page.keyboard.type("Tabby  Cat")
    button(page, "Use “tabby cat”").click()
    page.keyboard.press("Enter")
    expect(button(page, "Merge")).to_be_focused()
    assert "wall" in indexed.info().labels
    button(page, "Merge").click()
    expect(page.locator(".toast")).to_contain_text("Merged “wall” into “tabby cat”")
    assert indexed.info().labels == {"lawn": 1, "tabby cat": 2}

    page.get_by_role("link", name="History").click()
    button(page, "Undo change 3").click()
    expect(page.locator(".entries .undone")).to_have_count(1)
    assert indexed.info().labels == {"tabby cat": 2}
    button(page, "Redo change 6").click()
    expect(page.locator(".entries li")).to_have_count(7)
    assert indexed.info().labels == {"lawn": 1, "tabby cat": 2}

    page.get_by_role("link", name="Teach").click()
    page.locator("#tile-0[data-id]").click()
    page.keyboard.type("lLawn")
    expect(button(page, "Use “lawn”")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text("Lawn is a new class, beside lawn")


def test_the_view_goes_back_with_an_undone_rename(visit, indexed, samples):
    indexed.label({samples / name / f"{name}-01.jpg": name for name in ("cat", "brick")})
    page, visit.refusals = visit(indexed, "/teach?class=cat"), True
    button(page, "Rename").click()
    page.keyboard.type("kitten\n")
    expect(page.locator("h1")).to_have_text("kitten")
    button(page.locator(".toast"), "Undo").click()
    expect(page.locator("h1")).to_have_text("cat")


def test_teach_exports_what_it_shows(visit, indexed, samples):
    page, visit.refusals = visit(indexed, "/teach"), True
    button(page.locator("header"), "Export").click()
    page.get_by_role("button", name="Labels CSV").click()
    expect(page.locator(".toast")).to_contain_text("There are no labels to export")
    indexed.label({samples / name / f"{name}-0{n}.jpg": name for name in ("cat", "brick") for n in (1, 2)})
    expect(page.locator(".accuracy")).to_contain_text("of the 236 unlabelled pictures should be right, likely")
    expect(page.locator(".accuracy")).to_contain_text(f"includes the {indexed.classes().unknown} like no class")
    page.locator(".classes a", has_text="cat").click()
    expect(page.locator("h1")).to_have_text("cat")
    button(page.locator("header"), "Export").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download a table").click()
    shown = visit.api.get("/api/predictions?label=cat").json()["items"]
    ids = [int(line.split(",")[0]) for line in saved.value.path().read_text("utf-8").splitlines()[1:]]
    assert ids and sorted(ids) == sorted(item["id"] for item in shown)


def test_names_start_the_teaching_and_are_not_overwritten_unseen(visit, tmp_path):
    (tmp_path / "photos").mkdir()
    for n in range(12):
        Image.new("RGB", (64, 64), (250 - n, n, 0) if n % 2 else (n, 0, 250 - n)).save(tmp_path / "photos" / f"{n}.png")
    with pixkin.Collection(descriptor=ColourWords()) as collection:
        collection.index(tmp_path / "photos")
        page, visit.refusals = visit(collection, "/teach"), True
        button(page, "Sort by class names").click()
        page.get_by_role("textbox", name="Class names").fill("red, sky=blue")
        button(page, "Save the names").click()
        expect(page.locator(".classes a", has_text="sky")).to_contain_text("0 + 6")
        button(page, "Edit the class names").click()
        expect(page.get_by_role("textbox", name="Class names")).to_have_value("red\nsky = blue")
        collection.set_names(["green"])
        button(page, "Save the names").click()
        expect(page.locator(".question")).to_contain_text("Saving again replaces the present names: green")
        with pytest.raises(StaleError):
            collection.set_names([], seen={})
        button(page, "Save the names").click()
        expect(page.locator(".question")).to_have_count(0)
        assert collection.classes().names == {"red": "red", "sky": "blue"}


def test_names_offer_the_model(visit, indexed):
    page = visit(indexed, "/teach")
    button(page, "Sort by class names").click()
    expect(page.locator(".question")).to_contain_text("Sorting by names needs a model")
    expect(button(page, "Save the names")).to_be_hidden()


def test_failed_files_and_a_missing_folder_are_shown(visit, collection, tmp_path):
    fill(tmp_path / "here", range(3))
    fill(tmp_path / "drive", range(3, 5))
    (tmp_path / "here" / "<b>.jpg").write_bytes(b"\xff\xd8\xff no picture")
    (failure,) = collection.index(tmp_path / "here", tmp_path / "drive").failed
    page = visit(collection)
    page.get_by_role("link", name="1 file could not be read").click()
    expect(page.locator(".entries li")).to_have_text(f"{failure.path}{failure.reason}")
    shutil.rmtree(tmp_path / "drive")
    button(page, "Rescan").click()
    expect(page.locator(".state")).to_contain_text("1 folder missing")
    expect(page.locator(".entries li").first).to_contain_text(f"{tmp_path / 'drive'}it held 2 pictures")


def test_the_teach_view_counts_the_labels_of_missing_files(visit, collection, tmp_path):
    fill(folder := tmp_path / "p", range(6))
    collection.index(folder)
    collection.label({folder / f"{number}.jpg": "ab"[number % 2] for number in range(4)})
    (folder / "0.jpg").unlink()
    collection.index()
    expect(visit(collection, "/teach").locator(".missing-labels")).to_contain_text("1 label of missing files")
