"""Sorting by class names, alone and with labels."""

import io
import os
import shutil

import numpy as np
import pytest
from helpers import ColourWords, coloured, process
from hypothesis import given, settings
from hypothesis import strategies as st

import pixkin
from pixkin import learner
from pixkin.cli import options
from pixkin.descriptors import Block, get_descriptor
from pixkin.descriptors.sums import Sum
from pixkin.errors import CollectionError, InputError, ModelError, NotReadyError
from pixkin.factors.projection import unit
from pixkin.factors.search_space import fit_basis
from pixkin.labels.class_names import checked
from pixkin.learning import named_model
from pixkin.learning.name_classifier import Wording, decided
from pixkin.learning.name_fit import NameFit
from pixkin.learning.pool import Pool
from pixkin.search import refitting
from pixkin.store.settings import StoredSettings

NAMES = ["red", "green", "blue"]


@pytest.fixture
def pictures(tmp_path):
    with pixkin.Collection(tmp_path / "c", Sum([ColourWords(), get_descriptor("spectral")])) as collection:
        collection.index(coloured(tmp_path / "a", red=30, green=12, blue=12))
        yield collection


def outcomes(predictions):
    return {(each.path.parent.name, each.label) for each in predictions}


def test_names_sort_without_labels_and_never_become_labels(pictures):
    found = pictures.classify(names=[*NAMES, "magenta"])
    assert len(found) == 54 and outcomes(found) == {(name, name) for name in NAMES}
    assert all(each.known for each in found)
    assert not pictures.labels() and [each.kind for each in pictures.history()] == ["names"]


def test_every_verb_uses_the_remembered_names(pictures, tmp_path):
    expected = pictures.classify(names=NAMES)
    pictures.close()
    assert pictures.classify() == expected == [item.prediction for item in pictures.pictures()]
    assert pictures.classify([each.path.read_bytes() for each in expected[:1]])[0].label == expected[0].label
    assert all(match.prediction for match in pictures.search(text="red"))
    assert len(pictures.pictures(predicted="green")) == len(pictures.search(text="red", label="green", predicted=True))
    counts = [(each.name, each.labelled, each.predicted) for each in pictures.classes().classes]
    assert counts == [("blue", 0, 12), ("green", 0, 12), ("red", 0, 30)]
    assert pictures.plane(colour="predicted").legend == sorted(NAMES)
    assert len(pictures.suggest(3)) == 3
    assert pictures.export("predictions", io.StringIO()).count == 54
    pictures.export("classes", tmp_path / "out")
    assert {each.name: len(os.listdir(each)) for each in (tmp_path / "out").glob("[!.]*")} == {
        name: count for name, _, count in counts
    }
    with pytest.raises(InputError, match="still sorted by class names"):
        pictures.export("model", tmp_path / "m.model")
    pictures.set_names([])
    with pytest.raises(InputError, match="Nothing has been taught"):
        pictures.classify()


@pytest.mark.parametrize("bad", [{"since": "yesterday"}, {"label": "mauve"}, {"images": "absent.png"}, {"images": 999}])
def test_a_refused_classify_keeps_the_earlier_names(pictures, bad):
    pictures.set_names(["red", "green"])
    with pytest.raises(pixkin.PixkinError):
        pictures.classify(names=NAMES, **bad)
    assert list(pictures.classes().names) == list(pictures.info().names) == ["green", "red"]
    assert len(pictures.history()) == 1


def test_setting_names_is_a_change_that_can_be_undone(pictures, cli, monkeypatch):
    pictures.set_names(["red", "green"])
    for _ in range(2):
        pictures.classify(names=NAMES)
    second, first = pictures.history()
    assert (second.kind, first.summary) == ("names", "Set the class names green, red")
    assert pictures.undo(first.id).change is None  # later names are left alone
    pictures.undo(second.id)
    assert {each.label for each in pictures.classify()} == {"red", "green"}
    pictures.undo()
    assert sorted(pictures.info().names) == sorted(NAMES)
    pictures.set_names([])
    monkeypatch.setattr(options, "opened", lambda path: pictures)
    assert cli("undo").stdout == "Took back change 5: Dropped the class names\n"
    assert sorted(pictures.info().names) == sorted(NAMES)


def test_a_description_is_read_in_place_of_the_name(pictures):
    found = pictures.classify(names={"stop": "red", "go": "green", "blue": None})
    assert outcomes(found) == {("red", "stop"), ("green", "go"), ("blue", "blue")}


def test_the_snapshot_is_reused_and_new_files_are_sorted(pictures, tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    pictures.classify(names=NAMES)
    pictures.close()
    monkeypatch.setattr(named_model.NamedModel, "learn", None)
    pictures.index(coloured(tmp_path / "a", green=14))
    found = pictures.classify()
    assert len(found) == 56 and outcomes(found) == {(name, name) for name in NAMES}


def test_a_label_of_another_class_adds_it(pictures, tmp_path):
    pictures.set_names(["red", "green"])
    pictures.label({tmp_path / "a" / "blue" / f"{number}.png": "type 7" for number in range(2)})
    assert outcomes(pictures.classify()) == {("red", "red"), ("green", "green"), ("blue", "type 7")}


def test_a_labelled_picture_is_judged_without_its_label(pictures, tmp_path):
    pictures.set_names(NAMES)
    pictures.label({(path := tmp_path / "a" / "red" / "0.png"): "blue"})
    assert pictures.classify(path)[0].label == pictures.classify(path.read_bytes())[0].label == "red"


def test_a_name_and_a_label_that_differ_by_case_are_one_class(pictures, tmp_path):
    pictures.label({tmp_path / "a" / "red" / "0.png": "Red"})
    assert {each.label for each in pictures.classify(names=NAMES)} == {"Red", "green", "blue"}


def test_with_enough_labels_only_they_count(pictures, tmp_path):
    count = named_model.ENOUGH_LABELS
    pictures.label({tmp_path / "a" / name / f"{number}.png": name for name in NAMES for number in range(count)})
    assert pictures.classify() == pictures.classify(names=NAMES)
    assert pictures.export("model", tmp_path / "m.model").count == 3


def test_renaming_takes_the_name_along_and_can_be_undone(pictures):
    pictures.set_names(["red", "gren", "sky=blue"])
    change = pictures.rename_label("gren", "green").change
    assert ("green", "green") in outcomes(pictures.classify())
    assert pictures.history()[0].summary == "Renamed gren to green"
    undo = pictures.undo(change).change
    assert list(pictures.classes().names) == ["gren", "red", "sky"]
    pictures.undo(undo)
    pictures.rename_label("sky", "water")
    assert pictures.classes().names == {"green": "green", "red": "red", "water": "blue"}


def test_a_collection_that_cannot_be_written_keeps_the_names_in_memory(pictures, monkeypatch):
    def refuse(*_):
        raise CollectionError("read-only")

    monkeypatch.setattr(type(vars(StoredSettings)["names"]), "__set__", refuse)
    with pytest.raises(CollectionError):
        pictures.set_names(NAMES)
    assert outcomes(pictures.classify(names=NAMES)) == {(name, name) for name in NAMES}


def test_without_the_model_only_predictions_are_refused(pictures, tmp_path, monkeypatch):
    def absent(*_):
        raise ModelError("It is not here.")

    pictures.set_names(NAMES)
    monkeypatch.setattr(learner, "text_vectors", absent)
    assert pictures.label({tmp_path / "a" / "red" / "0.png": "red"}).labelled == 1
    assert len(pictures.pictures()) == 54 and not any(item.prediction for item in pictures.pictures())
    with pytest.raises(ModelError, match=r"not here.*--names"):
        pictures.classify()


def test_a_renamed_or_merged_class_keeps_its_pictures(pictures):
    pictures.set_names(NAMES)
    pictures.rename_label("red", "Grandma's farm")
    pictures.rename_label("green", "blue")
    assert outcomes(pictures.classify()) == {("red", "Grandma's farm"), ("green", "blue"), ("blue", "blue")}


@pytest.mark.parametrize(("label", "noted"), [("bus", True), ("BUSES", True), ("Buses", False), ("bush", False)])
def test_a_new_class_that_looks_like_another_is_noted(pictures, tmp_path, label, noted):
    pictures.label({tmp_path / "a" / "red" / "0.png": "Buses"})
    assert bool(pictures.label({tmp_path / "a" / "red" / "1.png": label}).notes) == noted


def test_in_the_background_old_names_are_not_served(pictures):
    with pixkin.Collection(pictures.path, pictures.descriptor, background=True) as served:
        for names in (NAMES, ["red", "sky=blue"]):
            served.set_names(names)
            assert served.needs_refresh
            with pytest.raises(NotReadyError):
                served.classify()
            served.refresh()
            assert not served.needs_refresh and {each.label for each in served.classify()} == set(checked(names))


@pytest.mark.parametrize("count", [1, 2])
def test_one_name_and_hardly_any_picture(tmp_path, count):
    with pixkin.Collection(tmp_path / "c", ColourWords()) as few:
        few.index(coloured(tmp_path / "a", red=count))
        assert [(each.label, 0 <= each.confidence <= 1) for each in few.classify(names="red")] == [
            ("red", True)
        ] * count
        shutil.rmtree(tmp_path / "a" / "red")
        few.index()
        assert not few.pictures()


@pytest.mark.parametrize(
    ("names", "message"),
    [(["red", "Red"], "the same"), (["red", " "], "1 to"), ({"red": "word " * 62}, "at most 64"), (7, "list of names")],
)
def test_bad_names_are_refused_and_not_stored(pictures, names, message):
    with pytest.raises(InputError, match=message):
        pictures.classify(names=names)
    assert not pictures.classes().names


def test_names_as_people_type_them():
    assert checked(" gull, Sea_Lake,AnnualCrop,") == {
        "gull": "gull",
        "Sea_Lake": "Sea Lake",
        "AnnualCrop": "Annual Crop",
    }
    assert checked("a=b, c; d\ne") == {"a": "b, c", "d": "d", "e": "e"}
    assert list(checked("\u9a6c\uff0c\u8c61")) == ["\u8c61", "\u9a6c"]
    with pytest.raises(InputError, match="semicolons"):
        checked("horse=a brown horse, in a field")


def test_the_command(tmp_path, tiny_siglip):
    folder, path = coloured(tmp_path / "a", red=3, blue=3), ("-c", tmp_path / "c")
    process("index", folder, *path)
    assert b"--change-descriptor spectral+siglip" in process("classify", "--names", "red,blue", *path).stderr
    process("index", "--change-descriptor", f"spectral+{tiny_siglip}", *path)
    done = process("classify", "--names", "red", "--names", "blue", *path)
    assert len(done.stdout.splitlines()) == 7 and b"cannot be written" not in done.stderr
    assert process("classify", "--names", "green", "--since", "yesterday", *path).returncode
    assert process("classify", *path).stdout == done.stdout
    assert b"Names       blue" in process("info", *path).stdout
    process("classify", "--no-names", *path)
    assert b"Nothing has been taught" in process("classify", *path).stderr


def blobs(seed, sizes, swapped=False):
    """Clear groups of vectors, and names that misread some of them."""
    rng, width = np.random.default_rng(seed), 64
    truth = np.repeat(np.arange(len(sizes)), sizes)
    values = np.eye(width)[truth] + 0.05 * rng.standard_normal((len(truth), width))
    texts = 0.02 * np.eye(width)[: len(sizes)] + 0.2 * np.eye(width)[10 : 10 + len(sizes)]
    texts[:, -1], values[:, -1] = 1, 0  # texts lie apart from pictures
    values = unit(values).astype(np.float32)
    texts = unit(texts).astype(np.float32)[[1, 0, *range(2, len(sizes))] if swapped else slice(None)]
    pool = Pool(values, fit_basis(values, [Block("all", range(width), signed=True)]))
    everyday = unit(0.005 * rng.standard_normal((20, width)) + np.eye(width)[-1]).astype(np.float32)
    return NameFit(pool, Wording(texts, np.ones(len(sizes), bool), everyday, 0)), values, texts, truth


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([(60, 60, 60), (120, 40, 40), (80, 80, 0)]))
def test_the_groups_mend_the_names_mistakes_and_agreeing_labels_change_little(seed, sizes):
    fit, values, texts, truth = blobs(seed, sizes)
    labels = np.full(len(truth), -1)
    found = fit.classifier(labels).cues(values)[0]
    assert np.mean(found != truth) < np.mean((values @ texts.T).argmax(axis=1) != truth) / 2
    labels[np.flatnonzero(found == truth)[:10]] = 0
    assert np.mean(fit.classifier(labels).cues(values)[0] == truth) >= np.mean(found == truth) - 0.02


def test_two_labels_each_mend_swapped_names():
    fit, values, _, truth = blobs(0, (60, 60, 60), swapped=True)
    labels = np.full(len(truth), -1)
    assert np.mean(fit.classifier(labels).cues(values)[0] == truth) < 0.4
    labels[[0, 1, 60, 61]] = 0, 0, 1, 1
    assert np.mean(fit.classifier(labels).cues(values)[0] == truth) > 0.9


def test_one_slip_of_the_hand_does_not_overturn_a_class(pictures, tmp_path):
    pictures.set_names(NAMES)
    pictures.label({tmp_path / "a" / "red" / "0.png": "blue"})
    assert outcomes(pictures.classify()) == {(name, name) for name in NAMES}


def test_names_decide_between_classes_that_overlap():
    scores, logits = np.array([[9.0, 0, 0]] * 3), np.array([[0, 3, 9], [0, 0.5, 9], [3, 0, 0]])
    overlaps = np.array([[4, 1, 0], [1, 4, 0], [0, 0, 4]])
    assert decided(scores, logits, overlaps).tolist() == [1, 0, 0]
