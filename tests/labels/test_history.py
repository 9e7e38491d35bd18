"""Every change is recorded, and an undo says truly what it did."""

import random

import pytest
from helpers import fill
from PIL import Image

import pixkin


@pytest.fixture
def paths(collection, tmp_path):
    made = fill(tmp_path / "p" / "a", range(3)) + fill(tmp_path / "p" / "b", range(3, 6))
    collection.index(tmp_path / "p")
    return made


def test_reports_count_what_changed_and_nothing_else_is_recorded(collection, paths):
    a, b, c, d, *_ = paths
    collection.label({a: "x", b: "x", c: "x"})
    report = collection.label({a: "x", b: "y", c: None, d: None})
    assert (report.labelled, report.unchanged, report.replaced, report.cleared) == (2, 1, 1, 1)
    assert collection.label({a: "x", d: None}).change is collection.rename_label("x", "x").change is None
    assert collection.mark_different(a, b).marked == 1 and collection.mark_different(b, a).change is None
    assert collection.forget(missing=True).change is None
    assert [each.kind for each in pixkin.Collection().history()] == ["different", "label", "label"]
    assert collection.history()[1].summary == "Labelled 1 picture as y (replacing 1 label) and cleared 1 label"


def test_an_undo_leaves_a_later_change_alone_even_if_it_gave_the_same_name(collection, paths):
    a, b, *_ = paths
    first = collection.label({a: "x", b: "x"}).change
    collection.label({a: "y"})
    collection.label({a: "x"})
    report = collection.undo(first)
    assert (report.undid, report.restored, report.kept) == (first, 1, 1) and collection.labels() == {a: "x"}
    again = collection.undo(first)
    assert (again.restored, again.change) == (0, None)
    assert collection.undo().restored == 1 and collection.labels() == {a: "x", b: "x"}


def test_renaming_merges_and_is_undone(collection, paths):
    before = dict(zip(paths, ["gul", "gul", "gull", "tern"], strict=False))
    collection.label(before)
    assert collection.rename_label("gul", "gull").replaced == 2
    assert collection.info().labels == {"gull": 3, "tern": 1} and "Merged" in collection.history()[0].summary
    assert collection.undo().restored == 2 and collection.labels() == before
    with pytest.raises(pixkin.PixkinError, match="gul, gull, tern"):
        collection.rename_label("heron", "x")


@pytest.mark.parametrize("what", ["the root", "a subfolder", "missing"])
def test_forget_is_undone_and_done_again(collection, paths, tmp_path, what):
    Image.open(paths[0]).save(again := paths[0].with_name("again.jpg"), quality=60)
    collection.index()
    collection.label({path: path.parent.name for path in paths[:5]})
    collection.mark_different(paths[0], again)
    if what == "missing":
        paths[1].unlink()
        collection.index()

    def state():
        return collection.labels(), len(collection), collection.info().folders, collection.duplicates()

    before, predictions = state(), collection.classify()
    folders = {"the root": [tmp_path / "p"], "a subfolder": [tmp_path / "p" / "a"], "missing": []}[what]
    lost = collection.forget(folders, missing=not folders).labels
    after = state()
    assert lost == len(before[0]) - len(after[0]) > 0
    assert collection.undo().restored == lost + bool(folders)  # and the mark
    assert state() == before and collection.classify() == predictions and collection.check().ok
    collection.undo()
    assert state() == after


def test_forgetting_the_history_leaves_nothing_of_forgotten_pictures(collection, paths, tmp_path):
    collection.label(dict.fromkeys(paths[:3], "secret") | {paths[3]: "kept"})
    last = collection.forget(tmp_path / "p" / "a").change
    collection.forget(history=True)
    assert not collection.history() and collection.labels() == {paths[3]: "kept"}
    assert not any(word in file.read_bytes() for file in collection.path.glob("*.s*") for word in (b"secret", b"p/a"))
    assert collection.label({paths[4]: "kept"}).change > last


@pytest.mark.parametrize("seed", range(5))
def test_undos_agree_with_a_simple_model(collection, paths, seed):
    """The oracle keeps, for each picture, the label and who gave it."""
    rng, state, changes = random.Random(seed), dict.fromkeys(paths, (None, 0)), {}
    for _ in range(60):
        if changes and rng.random() < 0.5:
            target = rng.choice(sorted(changes))
            wanted = {path: before for path, (before, after) in changes[target].items() if state[path] == after}
            report = collection.undo(target, learn=False)
            assert report.restored == len(wanted)
        else:
            asked = {path: rng.choice(["x", "y", None]) for path in rng.sample(paths, 3)}
            report = collection.label(asked, learn=False)
            wanted = {path: (label, report.change) for path, label in asked.items() if state[path][0] != label}
        assert (report.change is None) == (not wanted)
        if wanted:
            changes[report.change] = {path: (state[path], value) for path, value in wanted.items()}
            state |= wanted
        assert collection.labels() == {path: label for path, (label, _) in state.items() if label}


def test_forgetting_again_says_that_later_labels_wait(collection, paths, tmp_path):
    collection.label({paths[0]: "early"})
    collection.forget(tmp_path / "p")
    undone = collection.undo().change
    collection.label({paths[1]: "later", paths[2]: "later"})
    report = collection.undo(undone)
    assert (report.restored, report.kept, report.waiting) == (1, 2, 2)


def test_a_row_for_a_file_that_has_gone_labels_no_other_file_of_its_name(collection, tmp_path):
    old, other, kept = (tmp_path / name / "0.jpg" for name in ("card/old", "card", "second"))
    for seed, path in enumerate((old, other, kept)):
        fill(path.parent, [seed + 5])[0].rename(path)
    collection.index(tmp_path / "card", tmp_path / "second")
    old.unlink()
    collection.index()
    collection.forget(missing=True)
    (table := tmp_path / "t.csv").write_text(f"path,label\n{old},horse\n")
    for _ in range(2):  # and once more when the whole card is forgotten
        with pytest.raises(pixkin.PixkinError):
            collection.label_csv(table)
        if tmp_path / "card" in collection.info().folders:
            collection.forget(tmp_path / "card")
    table.write_text("path,label\n/elsewhere/0.jpg,horse\n")
    assert f"was taken for {kept}" in collection.label_csv(table).notes[0]
