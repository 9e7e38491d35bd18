import json
import shutil
from itertools import groupby

import numpy as np
import pytest
from helpers import fill, picture, process, shared, without_privileges
from PIL import Image, ImageEnhance

import pixkin
from pixkin.labels import changes as labelling
from pixkin.learning import fit
from pixkin.search import refitting


def teach(collection, samples, count=3, classes="*"):
    chosen = [path for folder in sorted(samples.glob(classes)) for path in sorted(folder.iterdir())[:count]]
    collection.label({path: path.parent.name for path in chosen})
    return chosen


def share_right(predictions):
    return np.mean([each.label == each.path.parent.name for each in predictions])


def test_a_few_labels_sort_the_rest(indexed, samples):
    chosen = teach(indexed, samples)
    predictions = indexed.classify()
    assert {each.path for each in predictions} == set(samples.rglob("*.jpg")) - set(chosen)
    assert share_right(predictions) > 0.95
    assert np.mean([each.known for each in predictions]) > 0.8
    assert indexed.labels() == {path: path.parent.name for path in chosen}
    assert indexed.classify(predictions[7].path) == [predictions[7]]
    assert indexed.search(chosen[0].read_bytes())[0].label == "astronaut"


def test_corel_accuracy_and_confidence_hold(collection):
    collection.index(folder := shared("corel1000"))
    rng = np.random.default_rng(0)
    chosen = [path for each in sorted(folder.iterdir()) for path in rng.permutation(sorted(each.iterdir()))[:20]]
    collection.label({path: path.parent.name for path in chosen})
    predictions = collection.classify()
    assert share_right(predictions) > 0.91
    assert share_right([each for each in predictions if each.confidence >= 0.9]) > 0.96
    assert abs(np.mean([each.confidence for each in predictions]) - share_right(predictions)) < 0.06


def test_what_was_not_taught_is_unknown_and_searches_as_before(indexed, samples):
    queries = sorted(samples.glob("[r-t]*/*-0?.jpg"))
    before = [[match.path.parent for match in indexed.search(query, k=10)] for query in queries]
    teach(indexed, samples, 6, "[a-c]*")
    taught = [each.known for each in indexed.classify() if each.path.parent.name < "d"]
    others = [each for each in indexed.classify() if each.path.parent.name > "d"]
    assert np.mean(taught) > 0.75 and np.mean([each.known for each in others]) < 0.1
    assert {each.label for each in others} <= {"astronaut", "brick", "cat", "coffee"}
    assert [[match.path.parent for match in indexed.search(query, k=10)] for query in queries] == before


def test_pictures_like_nothing_are_unknown_and_unsure(indexed, samples):
    teach(indexed, samples, 10)
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    for each in indexed.classify([noise, Image.new("RGB", (50, 50), "magenta")]):
        assert (each.path, each.known) == (None, False) and each.confidence <= 0.5


@pytest.mark.parametrize("sizes", [(1,), (5,), (1, 1), (22, 1), (24,) * 10])
def test_any_mix_of_class_sizes_works(indexed, samples, sizes):
    folders = [*sorted(samples.iterdir())[1:], samples / "astronaut"]
    indexed.label({p: f.name for f, size in zip(folders, sizes, strict=False) for p in sorted(f.iterdir())[:size]})
    own = indexed.classify([path for folder in folders[: len(sizes)] for path in folder.iterdir()])
    assert share_right(own) > 0.9
    assert all(0 <= each.confidence <= 1 for each in indexed.classify())
    assert bool(indexed.learn().advice) == (len(sizes) < 3)


@pytest.mark.parametrize("count", [1, 2, 3, 10])
def test_tiny_collections_learn(collection, tmp_path, count):
    paths = fill(tmp_path / "images", range(count))
    collection.index(tmp_path / "images")
    assert len(collection.suggest(5)) == min(count, 5)
    collection.label(dict(zip(paths, "ab", strict=False)))
    # Without its own label, each has only the other's class to go to.
    assert [each.label for each in collection.classify(paths[:2])] == (["b", "a"] if count > 1 else ["a"])
    assert len(collection.search(picture(50), by="class")) == len(collection.search(picture(50))) == count


def test_without_labels_the_message_says_what_to_do(indexed):
    for call in (indexed.classify, indexed.learn, lambda: indexed.search(picture(1), by="class")):
        with pytest.raises(pixkin.PixkinError, match="pixkin label NAME"):
            call()


def test_retrieval_goes_class_by_class(indexed, samples):
    teach(indexed, samples)
    classes = indexed.labels() | {each.path: each.label for each in indexed.classify()}
    matches = indexed.search(samples / "cat" / "cat-20.jpg", k=1000, by="class")
    runs = [(name, [m.path for m in run]) for name, run in groupby(matches, lambda match: classes[match.path])]
    assert (len(matches), len(runs), runs[0][0]) == (239, 10, "cat")
    place = indexed._open().required_model(lambda *_: None).classifier.place
    query = place(pixkin.describe(samples / "cat" / "cat-20.jpg"))
    assert all(np.diff(np.linalg.norm(place(pixkin.describe(run)) - query, axis=1)).min() > -1e-4 for _, run in runs)
    assert indexed.search(samples / "cat" / "cat-20.jpg", k=30, by="class") == matches[:30]


@pytest.mark.parametrize("refit", [True, False])
def test_images_indexed_later_are_classified(indexed, samples, tmp_path, monkeypatch, refit):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 2000 * refit)
    teach(indexed, samples)
    (tmp_path / "grass").mkdir()
    Image.open(samples / "grass" / "grass-20.jpg").rotate(180).save(late := tmp_path / "grass" / "late.png")
    indexed.index(late.parent)
    assert {each.path: each.label for each in indexed.classify()}[late] == "grass"
    assert late in [match.path for match in indexed.search(samples / "grass" / "grass-20.jpg", k=24, by="class")]


def test_settings_are_remembered_and_the_model_is_stored(indexed, samples, monkeypatch):
    teach(indexed, samples)
    indexed.learn(factors=12, metric="euclidean", objective="bounded", start="pca")
    expected = indexed.classify()
    with monkeypatch.context() as patch, pixkin.Collection() as again:
        patch.delattr(fit, "fit_classifier")
        assert again.learn().settings.metric == "euclidean"
        assert again.classify() == expected
    assert indexed.learn(reset=True).settings.factors is None
    assert len(list(indexed.path.glob("model-*"))) == 1
    with pytest.raises(pixkin.PixkinError, match="factors must"):
        indexed.learn(factors=1)


def test_a_damaged_or_unwritable_lesson_is_learned_again(indexed, samples):
    teach(indexed, samples)
    expected = indexed.classify()
    next(indexed.path.glob("model-*")).unlink()
    indexed.path.chmod(0o555)
    listed = json.loads(process("classify", "--json", prefix=without_privileges()).stdout)
    indexed.path.chmod(0o755)
    assert [each["label"] for each in listed] == [each.label for each in expected]
    assert "model" in indexed.check().repaired[0]


def test_suggestions_cover_the_classes_from_the_first(indexed, samples):
    first = indexed.suggest(12)
    assert len({path.parent for path in first}) >= 9
    indexed.label({path: path.parent.name for path in first})
    assert set(first).isdisjoint(indexed.suggest(1000))
    assert len(indexed.suggest(1000)) == 228


@pytest.fixture
def pair(collection, tmp_path):
    first, second, _ = fill(tmp_path / "images", range(3))
    collection.index(tmp_path / "images")
    collection.label({first: "heron", second: "gull"})
    return first, second


def test_labels_outlive_moves_and_unplugging(collection, pair, tmp_path):
    (tmp_path / "images").rename(tmp_path / "away")
    collection.index()
    assert collection.labels() == dict(zip(pair, ("heron", "gull"), strict=True))
    collection.index(tmp_path / "away")
    assert collection.labels() == {tmp_path / "away" / "0.jpg": "heron", tmp_path / "away" / "1.jpg": "gull"}


def test_an_edit_beside_its_backup_keeps_the_label(collection, pair):
    backup = pair[0].rename(pair[0].with_suffix(".jpg_original"))
    ImageEnhance.Brightness(Image.open(backup)).enhance(1.2).rotate(180).save(pair[0])
    collection.index()
    assert collection.labels() == {pair[0]: "heron", backup: "heron", pair[1]: "gull"}


def test_renumbered_files_keep_their_own_labels(collection, pair):
    first, second = pair
    last = second.rename(second.with_name("9.jpg"))
    first.rename(second)
    picture(77).save(first)
    collection.index()
    assert collection.labels() == {second: "heron", last: "gull"}


def test_a_bad_request_changes_nothing(collection, pair, tmp_path, monkeypatch):
    before = collection.labels()
    copy = shutil.copy(pair[0], tmp_path / "copy.jpg")
    monkeypatch.setattr(labelling, "MOST_CLASSES", 2)
    requests = {
        "typo.jpg is not an image": {pair[0]: "x", "typo.jpg": "y"},
        "same picture": {pair[0]: "x", copy: "y"},
        "1 to 200": {pair[0]: "x", pair[1]: " "},
        "past the limit": {pair[0].with_name("2.jpg"): "third"},
    }
    for message, labels in requests.items():
        with pytest.raises(pixkin.PixkinError, match=message):
            collection.label(labels)
    assert collection.labels() == before


def test_forget_says_how_many_labels_would_go(collection, pair, cli):
    refused = cli("forget", pair[0].parent, status=1)
    assert "3 files and 2 labels" in refused.stderr
    assert len(collection.labels()) == 2
    assert cli("forget", pair[0].parent, "--yes", "--json") == {"files": 3, "labels": 2, "marks": 0, "change": 2}
    assert not collection.labels()


def test_folders_give_labels_and_a_picture_in_two_is_named(collection, tmp_path):
    top = tmp_path / "sorted"
    paths = fill(top / "a" / "deep", [1, 2]) + fill(top / "A b", [2, 3]) + fill(top, [4])
    collection.index(top)
    report = collection.label_folders(top)
    assert collection.labels() == {paths[0]: "a", paths[3]: "A b"}
    assert len(report.skipped) == 1 and str(paths[1]) in report.skipped[0]


def test_the_commands(cli, indexed, samples, tmp_path):
    suggested = cli("suggest", "-k", 4, "--out", tmp_path / "next.png").stdout.splitlines()
    assert suggested == [str(path) for path in indexed.suggest(4)]
    for name in ("cat", "brick"):
        cli("label", f"[{name}]", *sorted((samples / name).iterdir())[:3])
    assert cli("learn", "--factors", 8, "--json")["classes"] == {"[brick]": 3, "[cat]": 3}
    assert cli("classify", samples / "cat" / "cat-20.jpg").stdout.splitlines()[1].startswith("[cat]\t")
    assert set(cli("classify", "--json")[0]) == {"path", "label", "confidence", "known", "id", "region"}
    assert cli("label", "--clear", samples / "cat" / "cat-01.jpg", "--json")["cleared"] == 1
    assert "Learned 10 classes from 240 labels" in cli("label", "--folders", samples).stdout
    cli("label", "cat", status=2)


def test_forgetting_a_little_of_a_large_collection(indexed, samples, tmp_path, monkeypatch):
    fill(tmp_path / "few", range(3))
    indexed.index(tmp_path / "few")
    teach(indexed, samples)
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    indexed.forget(tmp_path / "few")
    indexed.learn(seed=1)
    assert len(indexed.classify()) == 210
