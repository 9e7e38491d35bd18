"""Search by words, through the library and the command. `ColourWords` stands in for the model."""

import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ColourWords, coloured
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixkin
from pixkin.cli import options
from pixkin.descriptors import Block, get_descriptor
from pixkin.descriptors.sums import Sum
from pixkin.errors import InputError
from pixkin.progress import silent
from pixkin.search import kernels, refitting, text_ranking, word_space
from pixkin.search.matching import Examples
from pixkin.search.shortlist import Shortlister
from pixkin.search.space import Space


def descriptor():
    return Sum([ColourWords(), get_descriptor("spectral")])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return coloured(tmp_path_factory.mktemp("colours"), red=30, green=30, blue=30, yellow=1)


@pytest.fixture(params=["compared in full", "narrowed"])
def pictures(request, folder, tmp_path, monkeypatch):
    if request.param == "narrowed":
        monkeypatch.setattr(word_space, "_COMPARED_IN_FULL", 40)
        monkeypatch.setattr(word_space, "_SHORTLIST", 35)
        monkeypatch.setattr(text_ranking, "_HEAD", 12)
    with pixkin.Collection(tmp_path / "c", descriptor()) as collection:
        collection.index(folder)
        yield collection


def kinds(matches):
    return [match.path.parent.name for match in matches]


def cosines(matches, text):
    return pixkin.describe([each.path for each in matches], ColourWords()) @ ColourWords().describe_text([text])[0]


@pytest.mark.parametrize("by", ["auto", "look"])
def test_a_name_finds_its_pictures_even_a_single_one(pictures, by):
    assert kinds(pictures.search(text="something green", k=30, by=by)) == ["green"] * 30
    assert kinds(pictures.search(text="yellow", k=1, by=by)) == ["yellow"]


def test_the_score_is_the_cosine_with_the_text_and_look_falls_by_it(pictures, folder):
    plain = pictures.search(text="blue", k=100, by="look")
    assert len(plain) == 91
    assert (np.diff(cosines(plain, "blue")) < 1e-4).all()
    for found in (plain, pictures.search(folder / "red" / "0.png", text="blue")):
        assert np.allclose([each.similarity for each in found], cosines(found, "blue"), atol=1e-4)


def test_the_first_results_do_not_depend_on_how_many(pictures, folder):
    for marks in ({}, {"by": "look"}, {"images": folder / "red" / "0.png", "unlike": folder / "blue" / "0.png"}):
        everything = pictures.search(text="red or blue", k=1000, **marks)
        assert len({each.id for each in everything}) == len(everything) == 91 - 2 * ("unlike" in marks)
        for k in (1, 11, 13, 50):
            assert pictures.search(text="red or blue", k=k, **marks) == everything[:k]


@pytest.mark.parametrize(("meant", "other"), [("red", "blue"), ("blue", "red")])
def test_marks_settle_what_a_text_leaves_open(pictures, folder, meant, other):
    assert kinds(pictures.search(folder / meant / "0.png", 10, text="red or blue")) == [meant] * 10
    wrong = [folder / other / f"{number}.png" for number in range(3)]
    assert kinds(pictures.search(k=10, unlike=wrong, text="red or blue")) == [meant] * 10


def test_a_copy_of_a_counter_example_comes_last(pictures, folder):
    best = pictures.search(text="red", k=1)[0]
    assert pictures.search(text="red", k=100, unlike=best.path.read_bytes())[-1].id == best.id


def test_filters_apply(pictures, folder):
    assert kinds(pictures.search(text="red", k=100, under=folder / "blue")) == ["blue"] * 30
    assert kinds(pictures.search(text="red", k=1, name="7.png")) == ["red"]
    assert pictures.search(text="red", name="absent.png") == []
    pictures.label({folder / "red": "done"})
    assert "red" not in kinds(pictures.search(text="red", k=100, unlabelled=True))


def test_it_follows_files_that_come_and_go(pictures, tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    before = pictures.search(text="cyan")
    pictures.close()
    assert pictures.search(text="cyan") == before
    pictures.index(coloured(tmp_path / "new", cyan=2))
    assert kinds(pictures.search(text="cyan", k=2)) == ["cyan"] * 2
    shutil.move(tmp_path / "new" / "cyan" / "0.png", tmp_path)
    pictures.index()
    assert kinds(pictures.search(text="cyan", k=100)).count("cyan") == 1


@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_tiny_collections(tmp_path, count):
    with pixkin.Collection(tmp_path / "c", ColourWords()) as few:
        few.index(coloured(tmp_path / "a", red=count // 2, blue=count - count // 2))
        assert kinds(few.search(text="blue")) == ["blue"] * (count - count // 2) + ["red"] * (count // 2)
        assert len(few.search(text="a dog", unlike=Image.new("RGB", (9, 9)))) == count


def test_a_text_that_only_just_fits_is_searched(pictures):
    assert kinds(pictures.search(text="green " * ColourWords.longest, k=1)) == ["green"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "at least one image"),
        ({"text": " \n"}, "empty"),
        ({"text": ["red"]}, "must be text"),
        ({"text": "red " * 65}, "at most 64"),
        ({"text": "red", "region": (0, 0, 5, 5)}, "first example"),
        ({"text": "red", "by": "look", "unlike": 1}, "takes no pictures"),
        *(({"text": "red", "images": 1, "by": by}, "cannot take a text") for by in ("class", "tree", "source")),
    ],
)
def test_refusals(pictures, arguments, message):
    with pytest.raises(InputError, match=message):
        pictures.search(**arguments)


def test_an_explanation_gives_the_score_and_the_place(pictures):
    third = pictures.search(text="red", k=3, by="look")[2]
    for picture in (third.id, third.path.read_bytes()):
        found = pictures.explain_text("red", picture)
        assert found.similarity == pytest.approx(third.similarity, abs=1e-4)
        assert "2 of 91 pictures exceed" in found.summary


def test_the_command(cli, pictures, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(options, "opened", lambda path: pictures)
    found = cli("search", "--text", "blue", "-k", 3, "--out", tmp_path / "sheet.png", "--export", tmp_path / "links")
    assert found.stdout.splitlines() == [str(each.path) for each in pictures.search(text="blue", k=3)]
    assert "even if no picture shows" in found.stderr
    assert (tmp_path / "sheet.png").exists()
    assert len(list((tmp_path / "links").rglob("*.png"))) == 3
    marked = cli("search", "--text", "red or blue", folder / "red" / "0.png", "-k", 2, "--json")
    assert [each["id"] for each in marked] == [
        each.id for each in pictures.search(folder / "red" / "0.png", 2, text="red or blue")
    ]
    assert "--text" in cli("search", status=2).stderr


def test_the_command_names_the_fix_without_the_model(cli, indexed):
    assert "--change-descriptor spectral+siglip" in cli("search", "--text", "a cat", status=1).stderr


@given(st.integers(0, 1000), st.integers(1, 300), st.integers(1, 50))
def test_the_kernels_agree_with_numpy(seed, half, count):
    rng = np.random.default_rng(seed)
    codes, axes = rng.integers(0, 256, (12, half), np.uint8), rng.permutation(12)[:8]
    weights, sums = rng.integers(-200, 200, 8, np.int16), np.zeros(2 * half, np.int16)
    kernels.add_axes(codes, axes, weights, sums)
    assert np.array_equal(sums, weights.astype(int) @ np.hstack([codes % 16, codes // 16])[axes])

    estimates, allowed = np.float32(rng.permutation(2 * half) / half / 1.1 - 0.9), rng.random(2 * half) < 0.5
    best = [row for row in np.argsort(-estimates) if allowed[row]][:count]
    assert kernels.best_rows(estimates, allowed, count).tolist() == sorted(best)


def test_a_shortlist_holds_the_best_rows_and_one_unlike_all_others():
    rng = np.random.default_rng(0)
    points, loads = rng.standard_normal((20_001, 200), np.float32), rng.standard_normal((20, 200), np.float32)
    points[-1] = 30 * rng.standard_normal(200)
    shortlister = Shortlister.build(points.__getitem__, points.shape, lambda *_: None)
    lists = (shortlister.shortlist(each, np.ones(200), 999, np.ones(20_001, bool), 0.85) for each in loads)
    found = [np.isin(np.argsort(-points @ each)[:20], rows) for each, rows in zip(loads, lists, strict=True)]
    assert np.mean(found) >= 0.99
    assert all(each[0] for each in found)


@pytest.mark.parametrize("groups", [1, 5])
def test_narrowing_a_large_collection_keeps_the_first_results(groups):
    rng, count, size = np.random.default_rng(0), 30_000, 128
    values = rng.standard_normal((count, size), np.float32)
    values += rng.standard_normal((groups, size), np.float32)[rng.integers(groups, size=count)]
    texts, read = rng.standard_normal((20, size)), values.__getitem__
    model = SimpleNamespace(describe_text=lambda said: texts[[int(re.sub(r"\D", "", said[0]))]])
    space = Space.build(np.arange(count), read, [Block("words", range(size), signed=True, named=False)])
    fitted, no_marks = word_space.fit_words(space, read, size, silent), Examples(values[:0], values[:0], [])

    def first(fitted):
        words = word_space.WordSpace(space, fitted, model, read, 0)
        return [text_ranking.by_text(words, str(text), no_marks, "auto")(20, None)[0] for text in range(len(texts))]

    assert len(fitted.shortlister)
    exact = first(replace(fitted, shortlister=Shortlister.none()))
    assert np.mean(list(map(np.isin, exact, first(fitted)))) >= 0.99


def test_when_all_the_first_results_are_wrong_the_search_leaves_their_group(pictures):
    first = pictures.search(text="red or green", k=12)
    (wrong,) = set(kinds(first))
    assert set(kinds(pictures.search(text="red or green", unlike=first, k=10))) == {"red", "green"} - {wrong}
