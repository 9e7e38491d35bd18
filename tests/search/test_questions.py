"""The default ranking, feedback, regions and filters."""

import shutil

import numpy as np
import pytest
from helpers import picture, shared
from PIL import Image

from pixkin.search import ranking
from pixkin.search.diffusion import diffuse


def folders(matches):
    return [match.path.parent.name for match in matches]


def test_diffusion_matches_its_definition():
    points = np.random.default_rng(1).normal(1, 1, (90, 6)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    similarity, seeds = points @ points.T - 2 * np.eye(90), np.eye(90, dtype=np.float32)[3]
    chosen = similarity >= np.sort(similarity)[:, [-24]]
    links = similarity**3 * np.select([chosen & chosen.T, chosen | chosen.T], [1, 0.05])
    links /= np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=1)))
    expected = seeds
    for _ in range(12):
        expected = 0.95 * links @ expected + 0.05 * seeds
    np.testing.assert_allclose(diffuse(points @ points.T, seeds), expected, atol=1e-3)


@pytest.mark.parametrize("taught", [False, True])
@pytest.mark.parametrize("unlike", [[], [picture(2)]])
def test_the_first_results_do_not_depend_on_k(indexed, samples, monkeypatch, taught, unlike):
    monkeypatch.setattr(ranking, "_CANDIDATES", 64)
    if taught:
        indexed.label({path: path.parent.name for path in samples.glob("[a-c]*/*-0[1-4].jpg")})
    for query in (picture(1), samples / "cat" / "cat-09.jpg"):
        every = indexed.search(query, k=1000, unlike=unlike)
        assert len({match.path for match in every}) == len(every) >= 239
        assert all(indexed.search(query, k, unlike=unlike) == every[:k] for k in (1, 10, 100))


def test_a_copy_comes_first(indexed, samples):
    indexed.label({path: path.parent.name for path in samples.glob("*/*-01.jpg")})
    for path in sorted(samples.rglob("*.jpg"))[::5]:
        (match,) = indexed.search(path.read_bytes(), k=1)
        assert (match.path, match.similarity, match.label) == (path, 1, indexed.labels().get(path))


def test_auto_and_feedback_gain_on_corel(collection):
    collection.index(folder := shared("corel1000"))
    found = []
    for query in sorted(folder.rglob("*.jpg"))[::5]:
        look, auto = ([match.path for match in collection.search(query, 40, by)] for by in ("look", "auto"))
        like, unlike = (
            [path for path in auto[:20] if (path.parent == query.parent) == wanted] for wanted in (True, False)
        )
        helped = [match.path for match in collection.search([query, *like], unlike=unlike)]
        assert set(helped).isdisjoint(auto[:20])
        found.append(
            [np.mean([path.parent == query.parent for path in paths]) for paths in (look, auto, auto[20:], helped)]
        )
    look, auto, unhelped, helped = np.mean(found, axis=0)
    assert auto > look + 0.01 and helped > unhelped + 0.06


def test_one_counter_example_refines_the_list(collection):
    collection.index(folder := shared("corel1000"))
    gains = {}
    for query in [folder / "buildings" / "276.jpg", *sorted(folder.rglob("*.jpg"))[::3]]:
        before = [match.path for match in collection.search(query, 21)]
        if wrong := [path for path in before[:20] if path.parent != query.parent]:
            after = [match.path for match in collection.search(query, unlike=wrong[0])]
            gains[query] = sum(path.parent == query.parent for path in after) - sum(
                path.parent == query.parent for path in before
            )
    assert gains[folder / "buildings" / "276.jpg"] >= -1
    assert np.mean(list(gains.values())) > 0.6 and np.mean(np.array(list(gains.values())) <= -3) <= 0.03


def test_a_counter_example_of_another_kind_leaves_the_list_alone(indexed, samples):
    query = samples / "cat" / "cat-01.jpg"
    before, after = (indexed.search(query, 10, unlike=each) for each in ([], samples / "brick" / "brick-01.jpg"))
    assert len({each.id for each in before} & {each.id for each in after}) >= 9


@pytest.mark.parametrize("by", ranking.RANKINGS)
@pytest.mark.parametrize("unlike", [[], [picture(2)]])
def test_a_match_has_the_score_of_its_explanation(indexed, samples, by, unlike):
    indexed.label({path: path.parent.name for path in samples.glob("*/*-0[1-3].jpg")})
    for query in (picture(1), samples / "cat" / "cat-09.jpg"):
        for match in indexed.search(query, 200, by, unlike)[::25]:
            assert indexed.explain(query, match).similarity == pytest.approx(match.similarity, abs=1e-5)


def test_examples_add_and_counter_examples_take_away(indexed, samples):
    cat, brick, grass, gravel = (samples / name / f"{name}-01.jpg" for name in ("cat", "brick", "grass", "gravel"))
    assert set(folders(indexed.search([cat, brick], k=40))) == {"cat", "brick"}
    assert set(folders(indexed.search(grass, k=40))) == {"grass", "gravel"}
    assert "gravel" not in folders(indexed.search(grass, k=40, unlike=gravel))


def test_a_region_is_of_the_upright_picture(cli, indexed, samples, tmp_path):
    parts = samples / "brick" / "brick-02.jpg", samples / "coffee" / "coffee-07.jpg"
    both = Image.fromarray(np.hstack([Image.open(path) for path in parts])).resize((1792, 896))
    stored = both.rotate(90, expand=True)
    stored.getexif()[274] = 6
    stored.save(query := tmp_path / "both.jpg", exif=stored.getexif(), quality=95)
    for left, part in zip((0, 896), parts, strict=True):
        assert part in [match.path for match in indexed.search(query, k=5, region=(left, 0, 896, 896))]
    assert "coffee" in cli("search", query, "--region", "896,0,896,896", "--out", tmp_path / "s.png").stdout[:200]
    assert len(indexed.search(query, region=(1791, 895, 1, 1))) == 20
    for region in ("0,900,50,50", "1700,0,100,100", "-1,0,5,5"):
        assert "1792 wide and 896 high" in cli("search", query, "--region", region, status=1).stderr
    for region in ("0,0,0,5", "1,2,3"):
        assert "X,Y,W,H" in cli("search", query, "--region", region, status=1).stderr


@pytest.mark.parametrize("by", ranking.RANKINGS)
def test_filters_still_give_k(indexed, samples, tmp_path, by):
    (tmp_path / "copies").mkdir()
    shutil.copy(samples / "rocket" / "rocket-01.jpg", tmp_path / "copies")
    indexed.index(tmp_path / "copies")
    indexed.label({path: path.parent.name for path in samples.glob("*/*-1[0-5].jpg")})
    query = samples / "cat" / "cat-01.jpg"
    assert folders(indexed.search(query, 24, by, under=samples / "rocket")) == ["rocket"] * 24
    assert [match.label for match in indexed.search(query, 20, by, label="grass")] == ["grass"] * 6
    assert folders(indexed.search(query, 15, by, label="grass", predicted=True)) == ["grass"] * 15
    assert indexed.search(query, 5, by, label="grass", under=samples / "rocket") == []


def test_a_mistyped_filter_is_named(cli, indexed, samples):
    query = samples / "cat" / "cat-01.jpg"
    indexed.label({query: "cat"}, learn=False)
    assert "The labels are: cat" in cli("search", query, "--label", "dog", "--by", "look", status=1).stderr
    assert "holds nothing from" in cli("search", query, "--under", samples / "ca", status=1).stderr
