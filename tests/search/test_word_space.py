"""The space for text follows the files, and is stored, checked and cleared away like the others."""

import shlex
import shutil

import numpy as np
import pytest
from helpers import ColourWords, coloured, not_on_windows

import pixkin
from pixkin.descriptors import get_descriptor
from pixkin.descriptors.needs import Requirements
from pixkin.descriptors.sums import Sum
from pixkin.errors import InputError
from pixkin.search import refitting, word_space
from pixkin.store.lock import writer_lock


@pytest.fixture
def pictures(tmp_path):
    with pixkin.Collection(tmp_path / "c", Sum([ColourWords(), get_descriptor("spectral")])) as collection:
        collection.index(coloured(tmp_path / "a", red=20, green=20), coloured(tmp_path / "b", blue=2))
        yield collection


def words_of(collection):
    cache = collection._open()
    return cache.words(cache.space())


def snapshots(collection):
    return sorted(collection.path.glob("words-*.snapshot"))


def assert_true_to_the_files(collection):
    words, items = words_of(collection), collection.pictures()
    texts = words.describe_text(["red", "blue", "yellow"])
    expected = pixkin.describe([item.path for item in items], ColourWords()) @ texts.T
    cosines = words.cosines(texts)
    assert cosines.shape == (len(words.space.live), 3)
    assert np.allclose(cosines[words.space.rows(np.array([item.id for item in items]))], expected, atol=1e-4)


def test_it_is_stored_when_first_needed_and_then_only_read(pictures, monkeypatch):
    assert not snapshots(pictures)
    assert_true_to_the_files(pictures)
    pictures.close()
    monkeypatch.setattr(word_space, "fit_words", None)
    assert_true_to_the_files(pictures)


@pytest.mark.parametrize("always_refit", [0, 2000])
def test_it_follows_files_that_go_come_and_return(pictures, tmp_path, monkeypatch, always_refit):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", always_refit)
    shutil.move(tmp_path / "b" / "blue", tmp_path / "away")
    pictures.index()
    assert_true_to_the_files(pictures)
    pictures.index(coloured(tmp_path / "a", yellow=1))
    assert len(words_of(pictures).space.fresh) == (not always_refit)
    assert_true_to_the_files(pictures)
    shutil.move(tmp_path / "away", tmp_path / "b" / "blue")
    pictures.index()
    assert_true_to_the_files(pictures)
    assert len(snapshots(pictures)) == 1


def test_it_is_kept_in_memory_if_it_cannot_be_stored(pictures):
    with writer_lock(pictures._database):
        assert_true_to_the_files(pictures)
    assert not snapshots(pictures)


def test_forget_leaves_nothing_of_a_picture(pictures, tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    words_of(pictures)
    pictures.forget(tmp_path / "b")
    assert not snapshots(pictures)
    assert_true_to_the_files(pictures)


def test_check_rebuilds_a_damaged_snapshot(pictures):
    words_of(pictures)
    pictures.close()
    (path,) = snapshots(pictures)
    path.write_bytes(path.read_bytes()[::-1])
    assert pictures.check().repaired == ["The words snapshot was damaged, and has been rebuilt."]
    assert len(snapshots(pictures)) == 1
    assert not pictures.check().repaired
    assert_true_to_the_files(pictures)


@not_on_windows
def test_without_the_model_the_error_gives_the_command(tmp_path, monkeypatch):
    with pixkin.Collection(tmp_path / "my pictures", "geometric") as plain:
        plain.index(coloured(tmp_path / "a", red=2))
        monkeypatch.setattr(word_space, "requirements", lambda name: Requirements(True, 0))
        with pytest.raises(InputError) as caught:
            words_of(plain)
        command = shlex.split(str(caught.value).partition("run: ")[2])
        assert command == ["pixkin", "index", "--change-descriptor", "geometric+siglip", "-c", str(plain.path)]
        assert "pip install" not in str(caught.value)
        monkeypatch.setattr(word_space, "requirements", lambda name: Requirements(False, 815_000_000))
        with pytest.raises(InputError, match=r"815 MB.*pip install.*neural.*--change-descriptor"):
            words_of(plain)
