import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import fill, picture, shared
from PIL import Image

import pixkin
from pixkin.search import refitting


def test_tiles_of_one_photograph_find_each_other(indexed, samples):
    queries = sorted(samples.rglob("*-01.jpg"))
    right = [match.path.parent == query.parent for query in queries for match in indexed.search(query, k=10)]
    assert len(right) == 100
    assert np.mean(right) > 0.9


def test_corel_precision_holds(collection):
    collection.index(folder := shared("corel1000"))
    queries = sorted(folder.rglob("*.jpg"))[::4]
    found = [m.path.parent == query.parent for query in queries for m in collection.search(query, by="look")]
    assert np.mean(found) > 0.82


def test_look_equals_brute_force(indexed, samples):
    paths = sorted(samples.rglob("*.jpg"))
    stored = refitting.stored_space(indexed._catalog).projection
    vectors = (pixkin.describe([picture(1), *paths]) - stored.centre).astype(float) @ stored.matrix
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarity = vectors[1:] @ vectors[0]
    matches = indexed.search(picture(1), k=15, by="look")
    assert [match.path for match in matches] == [paths[i] for i in np.argsort(-similarity)[:15]]
    np.testing.assert_allclose([match.similarity for match in matches], np.sort(similarity)[::-1][:15], atol=1e-5)


def test_the_query_is_left_out_and_its_copies_are_not(collection, tmp_path):
    paths = fill(tmp_path / "images", range(30))
    copies = [shutil.copy(paths[3], tmp_path / "images" / name) for name in ("z.jpg", "a.jpg")]
    (tmp_path / "link.jpg").symlink_to(paths[3])
    collection.index(tmp_path / "images")
    for query in (paths[3], tmp_path / "link.jpg"):
        matches = collection.search(query, k=100)
        assert len(matches) == 31
        assert [(match.path, match.similarity) for match in matches[:2]] == [(copies[1], 1), (copies[0], 1)]
    assert collection.search(paths[3].read_bytes())[0].path == paths[3]


@pytest.mark.parametrize("count", [0, 1, 2, 10, 17, 18])
@pytest.mark.parametrize("descriptor", pixkin.descriptors.BUILT_IN)
def test_tiny_collections_are_sensible(tmp_path, samples, count, descriptor):
    (folder := tmp_path / "images").mkdir()
    paths = [shutil.copy(path, folder / path.name) for path in sorted(samples.rglob("*.jpg"))[::13][:count]]
    with pixkin.Collection(descriptor=descriptor) as collection:
        collection.index(folder)
        strangers = collection.search(picture(1))
        assert len(collection) == len(strangers) == count
        assert all(-1 <= match.similarity < 0.999 for match in strangers)
        for path in paths:
            assert len(collection.search(path)) == count - 1
            assert collection.search(np.asarray(Image.open(path)))[0].path == path


def test_a_collection_of_blank_frames_still_ranks(collection, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for number in range(40):
        Image.new("RGB", (10 + number, 10), "red" if number else "blue").save(folder / f"{number}.png")
    collection.index(folder)
    best, second = collection.search(Image.new("RGB", (5, 5), "blue"), k=2)
    assert (best.path.name, best.similarity) == ("0.png", 1)
    assert second.similarity < 0.95


def test_small_changes_need_no_refit_and_large_ones_get_one(indexed, tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    before = set(indexed.path.glob("space-*"))
    paths = fill(tmp_path / "more", range(3))
    indexed.index(tmp_path / "more")
    assert set(indexed.path.glob("space-*")) == before
    assert indexed.search(paths[1].read_bytes())[0].path == paths[1]
    fill(tmp_path / "more", range(3, 40))
    indexed.index()
    (after,) = indexed.path.glob("space-*")
    assert after not in before
    paths[1].unlink()
    indexed.index()
    assert after.exists()
    assert {match.path for match in indexed.search(paths[0], k=1000)}.isdisjoint(paths[:2])


def test_results_depend_on_neither_workers_nor_history(indexed, samples, tmp_path):
    with pixkin.Collection(tmp_path / "other") as other:
        for folder in sorted(samples.iterdir(), reverse=True):
            other.index(folder, workers=3)
        assert other.search(picture(1), k=300) == indexed.search(picture(1), k=300)


def test_threads_share_a_collection(indexed, samples):
    queries = sorted(samples.rglob("*.jpg"))[::8]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(indexed.search, queries)) == [indexed.search(query) for query in queries]


@pytest.mark.parametrize(("options", "message"), [({"k": 0}, "k must"), ({"by": "smell"}, "by must")])
def test_bad_options_are_named(indexed, options, message):
    with pytest.raises(pixkin.PixkinError, match=message):
        indexed.search(picture(1), **options)


def test_no_query_is_an_error(indexed):
    with pytest.raises(pixkin.PixkinError, match="at least one"):
        indexed.search([])


def test_closing_under_busy_threads_is_safe(indexed):
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: len(indexed), range(2000))
        for _ in range(200):
            indexed.close()
        assert set(counts) == {240}
