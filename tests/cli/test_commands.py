import os
import subprocess
import sys

import pytest
from helpers import PIXKIN, fill, not_on_windows, picture, process
from PIL import Image

import pixkin

ODD_NAMES = [
    "a b, 'c' \"d\".jpg",
    "[bold]x[red].jpg",
    "🐦.jpg",
    "two\nlines.jpg",
    "caf\udce9.jpg",
    "\x1b[2J$x$.jpg",
]


def on_terminal(*arguments):
    ours, theirs = os.openpty()
    child = subprocess.Popen([*PIXKIN, *arguments], stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen:
        try:
            while part := screen.read(4096):
                shown += part
        except OSError:  # how Linux ends a terminal
            pass
    assert child.wait() == 0
    return shown.decode()


def test_index_search_info(cli, samples, tmp_path):
    assert cli("index", samples, "--json")["added"] == 240
    assert cli("index").stdout.startswith("240 unchanged")
    query = samples / "brick" / "brick-03.jpg"
    matches = pixkin.Collection().search(query, k=5)
    assert cli("search", query, "-k", 5).stdout.splitlines() == [str(match.path) for match in matches]
    assert (
        cli("search", query, "-k", 5, "--json")[0].items()
        >= {
            "id": matches[0].id,
            "path": str(matches[0].path),
            "similarity": matches[0].similarity,
            "label": None,
        }.items()
    )
    assert cli("info", "--json")["folders"] == [str(samples)]
    assert cli("check", "--json")["ok"]


@not_on_windows
def test_a_terminal_gets_a_bar_and_a_table(samples):
    assert "Describing" in on_terminal("index", samples)
    assert "similarity" in on_terminal("search", samples / "cat" / "cat-01.jpg")


@not_on_windows
def test_odd_names_work_everywhere(cli, tmp_path):
    (folder := tmp_path / os.fsdecode(b"[f\xff]")).mkdir()
    paths = [folder / name for name in ODD_NAMES]
    for seed, path in enumerate(paths):
        picture(seed).save(path, "JPEG")
    (folder / os.fsdecode(b"bad\xfe\n.png")).touch()
    assert "bad\\xfe\\n.png: the file is empty" in cli("index", folder).stderr
    assert "bad\\xfe\\n.png" in cli("info").stdout
    listed = cli("search", paths[0], "-0", "--out", tmp_path / "sheet.png").stdout_bytes
    assert set(listed.split(b"\0")[:-1]) == set(map(os.fsencode, paths[1:]))
    assert {match["path"] for match in cli("search", paths[4], "--json")} == set(map(str, paths[:4] + paths[5:]))
    shown = on_terminal("search", paths[0])
    assert "[bold]x[red].jpg" in shown and "\x1b[2J" not in shown


def test_a_contact_sheet_never_replaces_a_users_image(cli, indexed, samples, tmp_path):
    query, sheet = samples / "cat" / "cat-01.jpg", tmp_path / "sheet.png"
    for k in (3, 20):
        cli("search", query, "-k", k, "--out", sheet)
    assert Image.open(sheet).height > 1000
    (own,) = fill(tmp_path / "own", [1], ".png")
    before = own.read_bytes()
    assert "not drawn by pixkin" in cli("search", query, "--out", own, status=1).stderr
    assert own.read_bytes() == before


@pytest.mark.parametrize("command", [["search", "x.jpg"], ["info"], ["index"], ["check"]])
def test_a_missing_collection_is_one_line(command):
    result = process(*command)
    assert (result.returncode, result.stdout) == (1, b"")
    assert result.stderr.count(b"\n") == 1 and b"pixkin index FOLDER" in result.stderr


def test_a_missing_query_is_one_line_and_wrong_usage_exits_2(cli, indexed):
    assert (
        cli("search", "none.jpg", status=1).stderr
        == "Error: Cannot read none.jpg: no such file or directory. Check the path.\n"
    )
    cli("search", "none.jpg", "-k", 0, status=2)
    cli("forget", status=2)


def test_help_loads_nothing_heavy_and_search_no_scikit_learn(indexed, samples):
    def imports(*arguments):
        return subprocess.run([sys.executable, "-X", "importtime", *PIXKIN[1:], *arguments], capture_output=True).stderr

    assert b" click" in imports("--help") and b" numpy" not in imports("--help")
    assert b" sklearn" not in imports("search", samples / "cat" / "cat-01.jpg")


def test_the_demo_leaves_the_users_collection_alone(cli, indexed, tmp_path):
    lines = cli("demo", "--folder", tmp_path / "demo").stdout.splitlines()
    assert "coffee" in lines[-3] and "of the other 220" in lines[-2] and "48 tiles of 224" in lines[-1]
    assert (tmp_path / "demo" / "search.png").exists() and (tmp_path / "demo" / "segments.png").exists()
    assert len(indexed) == 240
    assert "other pictures" in cli("demo", "-c", indexed.path, status=1).stderr


def test_ids_with_the_label_forgotten_are_refused(cli, indexed):
    assert "looks like an id" in cli("label", 12, 13, 14, status=2).stderr
    cli("label", 12, indexed.paths(13)[0])
    cli("label", 12, 14)
    assert indexed.info().labels == {"12": 2}
