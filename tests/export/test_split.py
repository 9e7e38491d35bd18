import csv
import io
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import fill, scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixkin
from pixkin.errors import InputError
from pixkin.export.lacking_classes import lacking_classes
from pixkin.export.split import _places, assign, chains_that_fit

SHARES = st.sampled_from([(0.8, 0.1, 0.1), (0.7, 0, 0.3), (1 / 3, 1 / 3, 1 / 3), (0, 0.5, 0.5), (0.1, 0.2, 0.7)])


def split(collection, **options):
    collection.export("split", text := io.StringIO(), **options)
    return list(csv.DictReader(text.getvalue().splitlines()))


@given(st.lists(st.integers(1, 60), min_size=1, max_size=12), SHARES, st.integers(0, 9))
def test_each_class_gets_its_shares_to_within_one(sizes, shares, seed):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    parts = assign(np.arange(len(classes)), classes, np.array(shares), seed)
    for number, size in enumerate(sizes):
        counts = np.bincount(parts[classes == number], minlength=3)
        assert np.abs(counts - size * np.array(shares)).max() < 1 + 1e-6
        assert (counts[0] > 0) == (shares[0] > 0)


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 3)), min_size=1), SHARES)
def test_a_group_is_never_parted(files, shares):
    groups, classes = (np.unique(column, return_inverse=True)[1] for column in zip(*files, strict=True))
    parts = assign(groups, classes, np.array(shares), 0)
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    assert all(shares[part] for part in parts)


def test_many_small_classes_still_fill_val_and_test():
    parts = assign(np.arange(300), np.arange(300) // 3, np.array([0.8, 0.1, 0.1]), 0)
    assert np.bincount(parts).tolist() == [240, 30, 30]


def tiled(folder, scenes, count):
    """Strips of so many tiles, each of which shares half with the next."""
    folder.mkdir()
    for seed in range(scenes):
        strip = Image.new("RGB", (1800, 600))
        for half in range(2):
            strip.paste(scene(2 * seed + half, (900, 600)), (900 * half, 0))
        for tile in range(count):
            strip.crop((100 * tile, 200, 100 * tile + 200, 400)).save(folder / f"{seed}-{tile}.png")
    return folder


def test_overlapping_tiles_stay_together(collection, tmp_path, caplog):
    collection.index(tiled(tmp_path / "tiles", 4, 3))
    for seed in range(3):
        homes = {(Path(row["path"]).name[0], row["split"]) for row in split(collection, shares=(50, 50), seed=seed)}
        assert sorted(part for _, part in homes) == ["test", "test", "train", "train"]
    assert "chain" not in caplog.text and "belong together" not in caplog.text


def test_a_chain_that_swallows_the_set_is_reported(collection, tmp_path, caplog):
    collection.index(tiled(tmp_path / "tiles", 1, 16))
    assert len({row["split"] for row in split(collection, shares=(50, 50))}) == 1
    assert caplog.messages == ["Only 0 of the 16 pictures are in test, since up to 16 belong together."]
    assert collection.export("split", io.StringIO(), shares=(50, 50)).notes == caplog.messages[:1]


def test_a_chain_that_no_part_can_hold_is_cut_and_reported(collection, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("pixkin.export.split._SHORT_CHAIN", 2)
    collection.index(tiled(tmp_path / "tiles", 1, 16))
    parts = {int(Path(row["path"]).stem[2:]): row["split"] for row in split(collection, shares=(50, 50))}
    parted = {tile + step for tile in range(15) if parts[tile] != parts[tile + 1] for step in range(2)}
    assert 6 <= Counter(parts.values())["test"] <= 10
    assert f"At least {len(parted)} pictures share" in caplog.text


@pytest.mark.parametrize("target", ["split.csv", "out", None])
def test_a_class_that_a_part_lacks_is_named_with_the_cause(collection, tmp_path, caplog, target):
    paths = fill(folder := tmp_path / "images", range(42))
    frames = [Path(shutil.copy(paths[0], folder / f"frame-{number}.jpg")) for number in range(9)]
    collection.index(folder)
    labels = dict.fromkeys(paths[2:], "many") | dict.fromkeys([paths[0], *frames], "fixed") | {paths[1]: "lone"}
    collection.label(labels, learn=False)
    notes = collection.export("split", tmp_path / target if target else io.StringIO()).notes
    grouped, small, *rest = notes
    assert grouped.startswith("No picture of 1 class is in val or test, since copies")
    assert grouped.endswith(": fixed (10 of 10 pictures in 1 group). Add pictures of other scenes.")
    assert "too few" in small and small.endswith(": lone (1 picture). Label more.")
    empty = "No picture came to 4 folders, such as test/fixed. Give torchvision's ImageFolder allow_empty=True."
    assert rest == [empty] * (target == "out") and caplog.messages == notes


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 4)), min_size=1), SHARES)
def test_just_the_lacking_classes_are_named_and_groups_are_blamed_only_where_there_are_some(files, shares):
    groups, classes = (np.unique(column, return_inverse=True)[1] for column in zip(*files, strict=True))
    labels, asked = list("ABCDE")[: classes.max() + 1], {part: f"<{part}>" for part in range(3) if shares[part]}
    parts, places = assign(groups, classes, np.array(shares), 0), _places(np.bincount(classes), np.array(shares))
    notes = list(lacking_classes(labels, classes, groups, parts, places, asked))
    for number, label in enumerate(labels):
        for part, name in asked.items():
            assert sum(f"{label} (" in note and name in note for note in notes) == (
                part not in parts[classes == number]
            )
    assert not any("(0 of" in note for note in notes)


def test_only_the_chains_that_find_no_room_are_cut():
    links = np.array([(at, at + 1) for at in range(999) if at % 200 != 199])
    chains = chains_that_fit(np.ones(1000, int), links, np.array([0.8, 0.1, 0.1]))
    assert sorted(np.bincount(chains)) == [50] * 4 + [200] * 4


def test_kin_stay_together_at_every_seed(collection, samples, tmp_path):
    fill(folder := tmp_path / "images", range(12))
    whole = Image.open(shutil.copy(samples / "cat" / "cat-01.jpg", folder / "kin-whole.jpg"))
    shutil.copy(folder / "kin-whole.jpg", folder / "kin-same.jpg")
    whole.save(folder / "kin-near.jpg", quality=60)
    whole.crop((0, 0, whole.width * 3 // 4, whole.height * 3 // 4)).save(folder / "kin-crop.jpg", quality=95)
    collection.index(folder)
    homes = set()
    for seed in range(6):
        rows = split(collection, shares=(50, 50), seed=seed)
        assert Counter(row["split"] for row in rows) == {"train": 8, "test": 8}
        (home,) = {row["split"] for row in rows if "kin-" in row["path"]}
        homes.add(home)
    assert homes == {"train", "test"}


def test_the_split_is_stratified_and_does_not_depend_on_the_order_of_indexing(cli, tmp_path):
    folders = [
        fill(tmp_path / "images" / name, seeds)[0].parent for name, seeds in (("a", range(30)), ("b", range(30, 40)))
    ]
    tables = []
    for name, order in (("one", folders), ("other", folders[::-1])):
        with pixkin.Collection(tmp_path / name) as pictures:
            for folder in order:
                pictures.index(folder)
            pictures.label_folders(tmp_path / "images", learn=False)
            tables.append(split(pictures))
    assert tables[0] == tables[1]
    counts = Counter((row["label"], row["split"]) for row in tables[0])
    assert [counts[label, part] for label in "ab" for part in ("train", "val", "test")] == [24, 3, 3, 8, 1, 1]
    cli("export", "split", target := tmp_path / "split.csv", "--shares", "80/10/10", "-c", tmp_path / "one")
    assert list(csv.DictReader(target.read_text("utf-8-sig").splitlines())) == tables[0]
    cli("export", "split", "--shares", "most", "-c", tmp_path / "one", status=2)


def placed_in(folder):
    return {(*path.relative_to(folder).parts[:2], path.resolve()) for path in folder.glob("*/*/*")}


def test_a_split_in_folders_holds_the_labelled_rows_of_the_table(cli, collection, tmp_path, caplog):
    caplog.set_level("INFO", "pixkin")
    paths = fill(tmp_path / "images", range(22))
    collection.index(tmp_path / "images")
    with pytest.raises(InputError, match="none of these has a label"):
        collection.export("split", tmp_path / "out")
    collection.label({path: "ab"[number % 2] for number, path in enumerate(paths[:20])}, learn=False)
    rows = {(row["split"], row["label"], Path(row["path"])) for row in split(collection, seed=3) if row["label"]}
    done = cli("export", "split", tmp_path / "out", "--seed", 3, "-c", collection.path)
    assert placed_in(tmp_path / "out") == rows and {part for part, *_ in rows} == {"train", "val", "test"}
    assert "Wrote 20 files" in done.stdout and "Left out 2 pictures with no label" in caplog.text
    with pytest.raises(InputError, match="exists"):
        collection.export("split", tmp_path / "out")
    assert collection.export("split", tmp_path / "out", shares=(1, 0), copy=True, replace=True).count == 20
    assert {part for part, *_ in placed_in(tmp_path / "out")} == {"train"}
    assert not any(path.is_symlink() for path in (tmp_path / "out").rglob("*"))
    with pytest.raises(InputError, match=r"endings \.csv"):
        collection.export("split", tmp_path / "out.tsv")


def test_every_part_has_the_same_class_folders(collection, tmp_path, caplog):
    paths = fill(tmp_path / "images", range(11))
    collection.index(tmp_path / "images")
    collection.label({path: "a/b" if number else "a:b" for number, path in enumerate(paths)}, learn=False)
    collection.export("split", out := tmp_path / "out", shares=(50, 50))
    sizes = {
        part: {each.name: len(list(each.iterdir())) for each in (out / part).iterdir()} for part in ("train", "test")
    }
    assert sizes == {"train": {"a_b": 1, "a_b-2": 5}, "test": {"a_b": 0, "a_b-2": 5}}
    assert "test/a_b" in caplog.text


def test_a_changed_file_is_left_out_of_the_folders_since_it_may_leak(collection, tmp_path):
    paths = fill(tmp_path / "images", range(6))
    collection.index(tmp_path / "images")
    collection.label_all("a", learn=False)
    shutil.copy(paths[1], paths[0])
    done = collection.export("split", tmp_path / "out")
    assert [each.path for each in done.skipped] == [paths[0]]
    assert {path for *_, path in placed_in(tmp_path / "out")} == set(paths[1:])


def test_a_split_of_nothing(indexed):
    assert split(indexed, name="nothing") == []


@pytest.mark.parametrize("shares", [0.8, "80,20", (1,), (0.5, 0.2), (1.2, -0.2), (0.25,) * 4, (np.nan, 1), (0, 0)])
def test_bad_shares(indexed, shares):
    with pytest.raises(InputError, match="hare"):
        split(indexed, shares=shares)


def test_shares_are_only_for_a_split(indexed):
    with pytest.raises(InputError, match="only for"):
        indexed.export("pictures", io.StringIO(), seed=1)
