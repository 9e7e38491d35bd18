import stat
import sys

import pytest
from helpers import ColourWords, coloured

import pixkin
from pixkin.errors import ModelError
from pixkin.explore import branch_names, text_vectors
from pixkin.explore.vocabulary import Word, vocabulary

WORDS = (
    Word("red", "poppies", "flowers", "poppy"),
    Word("yellow", "buttercups", "flowers", "buttercup"),
    Word("blue", "sky"),
    Word("white", None),
)


class Counting(ColourWords):
    def __init__(self):
        self.read = []

    def describe_text(self, texts):
        self.read += texts
        return super().describe_text(texts)


@pytest.fixture
def model():
    return Counting()


@pytest.fixture
def filled(model, tmp_path, monkeypatch):
    monkeypatch.setattr(branch_names, "vocabulary", lambda: WORDS)
    with pixkin.Collection(descriptor=model) as collection:

        def fill(**sizes):
            collection.index(coloured(tmp_path / "in", **sizes))
            return collection

        yield fill


def names(collection, clusters):
    return {branch.typical[0].parent.name: branch.name for branch in collection.tree(clusters=clusters)[1:]}


def restart():
    text_vectors._known.cache_clear()


def test_only_a_word_that_fits_is_given(filled):
    collection = filled(red=8, blue=8, white=8, black=8)
    assert names(collection, 4) == {"red": "poppies", "blue": "sky", "white": None, "black": None}
    assert collection.tree()[0].name is None
    assert all(collection.tree(each.code)[0].name == each.name for each in collection.tree(clusters=4))


@pytest.mark.parametrize(
    ("sizes", "name"),
    [
        ({"red": 8, "blue": 2}, "poppies"),
        ({"red": 6, "blue": 4}, None),
        ({"red": 5, "yellow": 5}, "flowers"),
        ({"red": 4}, None),
    ],
)
def test_a_name_must_hold_for_most_pictures(filled, sizes, name):
    assert filled(**sizes).tree()[0].name == name


def test_two_words_that_fit_alike_give_only_their_kind(filled, monkeypatch):
    monkeypatch.setattr(branch_names, "vocabulary", lambda: (*WORDS, Word("a red one", "roses", "flowers")))
    assert filled(red=8).tree()[0].name == "flowers"


def test_class_names_are_words_too(filled, tmp_path):
    collection, folder = filled(red=8, blue=8, green=8, yellow=8), tmp_path / "in"
    labels = {"green": "green_things", "red": "Poppy", "blue": "blue water"}
    labels["yellow"] = "a " * 70 + "yellow"  # more than the model reads
    collection.label({folder / colour / "0.png": name for colour, name in labels.items()}, learn=False)
    assert names(collection, 4) == labels | {"yellow": "buttercups"}


def test_a_class_does_not_name_what_the_user_labelled_otherwise(filled, tmp_path):
    collection, folder = filled(green=8, blue=8), tmp_path / "in"
    collection.label({folder / "blue/0.png": "green", folder / "green/0.png": "moss"}, learn=False)
    assert names(collection, 2) == {"green": None, "blue": "sky"}


def test_without_a_model_only_labels_on_most_of_a_branch_name_it(indexed, samples, cli):
    bricks = sorted((samples / "brick").iterdir())
    for count, expected in ((0, []), (12, []), (17, ["wall"])):
        if count:
            indexed.label(dict.fromkeys(bricks[:count], "wall"), learn=False)
        assert [branch.name for branch in indexed.tree(clusters=10) if branch.name] == expected
    assert ": wall, 24 pictures" in cli("tree", "--clusters", 10).stdout


def test_words_are_read_once_with_progress_and_kept_privately(filled, model, tmp_path):
    collection, steps = filled(red=8), []
    collection.tree(progress=lambda *step: steps.append(step))
    assert model.read == [word.text for word in WORDS] and steps[-1][1:] == (4, 4)
    restart()
    assert collection.tree()[0].name == "poppies" and len(model.read) == 4
    collection.label({tmp_path / "in/red/0.png": "secret"}, learn=False)
    collection.tree()
    assert model.read[4:] == ["a photo of secret."]
    (file,) = (tmp_path / ".cache").rglob("*.npz")
    assert "secret".encode("utf-32-le") not in file.read_bytes()
    assert sys.platform == "win32" or stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("keep", [0, 3, 200])
def test_a_damaged_cache_is_made_again(filled, model, tmp_path, keep):
    (collection := filled(red=8)).tree()
    (file,) = (tmp_path / ".cache").rglob("*.npz")
    file.write_bytes(file.read_bytes()[:keep])
    restart()
    assert collection.tree()[0].name == "poppies" and len(model.read) == 8


def test_a_cache_that_cannot_be_written_costs_one_reading(filled, model, tmp_path, monkeypatch):
    collection = filled(red=8)
    monkeypatch.setattr(text_vectors.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "in/red/0.png")
    assert [collection.tree()[0].name for _ in range(2)] == ["poppies"] * 2 and len(model.read) == 4


def test_nothing_is_downloaded_for_names(filled, model):
    model.bytes_to_download = lambda: 800
    assert filled(red=8).tree()[0].name is None and model.read == []


def test_the_tree_works_when_the_model_does_not(filled, model):
    def fail(texts):
        raise ModelError("It has gone.")

    model.describe_text = fail
    assert names(filled(red=8, blue=8), 2) == {"red": None, "blue": None}


def test_the_vocabulary_is_read_as_it_is_written():
    words = {word.text: word for word in vocabulary()}
    assert 300 < len(words) == len(vocabulary()) < 600
    assert not any(mark in word.text + (word.name or "") for word in words.values() for mark in "?~(){}[]=,#")
    assert words["a photo of an owl."][1:3] == ("owls", "animals")
    assert words["a photo of a leaf."].name == "leaves" and words["an X-ray."].name == "X-rays"
    assert words["a grey texture."][1:3] == (None, None)
