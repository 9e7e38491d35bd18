import shlex
from datetime import UTC, datetime, timedelta

import pytest
from helpers import fill


@pytest.fixture
def paths(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = fill(tmp_path / "cat", range(4))
    cli("index", "cat")
    return found


def labels(cli, *options):
    return [item["label"] for item in cli("list", *options, "--json")]


def hinted(result, start):
    """The arguments of the command that a message names."""
    (line,) = (line for line in result.stderr.splitlines() if line.startswith(start))
    return shlex.split(line.partition("run: pixkin ")[2])


def test_a_report_counts_only_what_changed(cli, paths):
    assert cli("label", "a", *paths[:2]).stdout.startswith("Labelled 2 pictures. Replaced 0 labels.\n")
    cli("label", "b", paths[2])
    result = cli("label", "b", *paths[1:])
    assert result.stdout.startswith("Labelled 2 pictures. Replaced 1 label. 1 more had the same label already.\n")
    again = cli("label", "b", *paths[1:])
    assert again.stdout.startswith("Nothing changed: 3 pictures") and "undo" not in again.stderr
    cli(*hinted(result, "To take this back"))
    assert labels(cli) == ["a", "a", "b", None]
    assert cli("label", "--clear", *paths[2:]).stdout == "Cleared 1 label.\n"
    assert cli("label", "--clear", *paths[2:]).stdout.startswith("Nothing changed")


def test_a_hint_names_the_collection_that_was_changed(cli, paths):
    cli("label", "mine", paths[0])
    cli("index", "cat", "-c", "other one")
    cli(*hinted(cli("label", "x", paths[0], "-c", "other one"), "To take this back"))
    assert (labels(cli)[0], labels(cli, "-c", "other one")[0]) == ("mine", None)


@pytest.mark.parametrize("word", ["cat/0.jpg", "gone.JPG", "gone.heic", "notes", "-", "cat/", "./cat", ".", "dogs/"])
def test_a_forgotten_name_is_refused(cli, paths, tmp_path, word):
    (tmp_path / "notes").touch()
    assert "Give the label first" in cli("label", word, paths[1], status=2).stderr
    assert cli("history", "--json") == []


@pytest.mark.parametrize("name", ["cat", "3", "birds/gull", "v1.0", "St. Ives"])
def test_names_that_only_resemble_paths_are_labels(cli, paths, name):
    cli("label", name, "cat/")
    assert labels(cli) == [name] * 4


def test_renaming_and_merging(cli, paths):
    cli("label", "gul", *paths[:2])
    cli("label", "tern", paths[2])
    assert cli("label", "--rename", "gul", "gull").stdout.startswith("Renamed gul to gull. Replaced 2 labels.")
    assert cli("label", "--rename", "gull", "gull").stdout.startswith("Nothing changed")
    assert cli("label", "--rename", "tern", "gull").stdout.startswith("Merged tern into gull. Replaced 1 label.")
    assert labels(cli) == ["gull", "gull", "gull", None]
    assert "The labels are: gull" in cli("label", "--rename", "tern", "x", status=1).stderr
    cli("label", "--rename", "gull", "x", paths[0], status=2)


def test_undo_leaves_later_changes_alone(cli, paths):
    assert "nothing to undo" in cli("undo", status=1).stderr
    cli("label", "a", *paths[:3])
    cli("label", "b", paths[0])
    assert cli("undo", 1).stdout.splitlines() == [
        "Took back change 1: Labelled 3 pictures as a",
        "Restored 2 labels to the state before it. Left 1 label alone that later changes had set.",
    ]
    assert labels(cli) == ["b", None, None, None]
    again = cli("undo", 1)
    assert again.stdout.startswith("Nothing is left to take back of change 1") and again.stderr == ""
    assert "pixkin history" in cli("undo", 9, status=1).stderr


def test_undo_says_how_to_go_further_back(cli, paths):
    for name in "abc":
        cli("label", name, paths[0])
    cli("undo", 3)
    cli("undo")
    assert labels(cli)[0] == "c"
    result = cli("undo")
    assert labels(cli)[0] == "b"
    cli(*hinted(result, "To go further back"))
    assert labels(cli)[0] == "a"


def test_history_is_newest_first(cli, paths):
    assert "empty" in cli("history").stderr
    cli("label", "a", paths[0])
    cli("undo")
    rows = [line.split("\t") for line in cli("history").stdout.splitlines()]
    assert [(row[0], row[2]) for row in rows] == [("change", "undone"), ("2", "no"), ("1", "yes")]
    assert cli("history", "--limit", 1).stderr == "The latest 1 of 2 changes.\n"
    (latest,) = cli("history", "--limit", 1, "--json")
    assert latest["undoes"] == 1
    assert abs(datetime.fromisoformat(latest["time"]) - datetime.now(UTC)) < timedelta(hours=1)


def test_marks_are_reported_and_undone(cli, paths):
    id = cli("list", "--json")[0]["id"]
    assert "Marked 1 pair" in cli("duplicates", "--different", id, paths[1]).stderr
    again = cli("duplicates", "--different", paths[1], paths[0]).stderr
    assert again.startswith("Nothing changed") and "undo" not in again
    many = cli("duplicates", "--different", "-", id, input="\n".join(map(str, paths[1:])))
    assert "Marked 2 pairs" in many.stderr
    assert "Restored 2 marks" in cli(*hinted(many, "To take this back")).stdout


def test_forget_can_be_undone_until_the_history_is_erased(cli, paths):
    cli("label", "a", paths[0])
    cli(*hinted(cli("forget", "cat", "--yes"), "To take this back"))
    assert labels(cli) == ["a", None, None, None]
    assert "3 changes" in cli("forget", "--history", "--dry-run").stderr
    for answer in ("", "n\n"):
        assert "add --yes" in cli("forget", "--history", input=answer, status=1).stderr
    assert len(cli("history", "--json")) == 3
    assert cli("forget", "--history", input="y\n").stdout.endswith("Erased the history, of 3 changes.\n")
    assert cli("history", "--json") == [] and labels(cli) == ["a", None, None, None]


def test_a_second_undo_says_that_the_change_is_back_and_how_to_go_further(cli, paths):
    for name in "abc":
        cli("label", name, paths[0])
    assert "that was an undo" not in cli("undo").stderr
    second = cli("undo")
    assert second.stdout.startswith("Took back an undo, so change 3 holds again: Labelled 1 picture as c")
    assert "that was an undo" in second.stderr and labels(cli)[0] == "c"
    assert "To go further back, run: pixkin undo 5 and then pixkin undo 2\n" in second.stderr
    cli("undo", 5)
    cli("undo", 2)
    assert labels(cli)[0] == "a"
