import os
import shlex

import pytest
from helpers import encoded, fill, not_on_windows, picture
from PIL import Image


@pytest.fixture
def photos(cli, tmp_path, monkeypatch):
    """Six indexed pictures, of which the first two are in a/. Each path comes with its id."""
    monkeypatch.chdir(tmp_path)
    paths = fill(tmp_path / "top" / "a", range(2)) + fill(tmp_path / "top" / "b", range(2, 6))
    cli("index", "top")
    return list(zip(paths, (item["id"] for item in cli("list", "--json")), strict=True))


def labelled(cli):
    return {item["path"]: item["label"] for item in cli("list", "--json") if item["label"]}


@pytest.mark.parametrize(
    "layout", [b"%b\n%b\n", b"%b\n%b", b"\xef\xbb\xbf%b\r\n\r\n%b\r\n", b"%b\0%b\0", b"%b\0%b\0\n"]
)
def test_paths_on_stdin_as_programs_write_them(cli, photos, layout):
    (first, _), (second, id) = photos[:2]
    cli("label", "x", "-", input=layout % (os.fsencode(first), b"%d" % id))
    assert labelled(cli) == {str(first): "x", str(second): "x"}


@not_on_windows
def test_odd_names_survive_a_pipe(cli, tmp_path):
    (folder := tmp_path / "odd").mkdir()
    for seed, name in enumerate([b"caf\xe9.jpg", b"two\nlines.jpg", b" space.jpg\r"]):
        picture(seed).save(folder / os.fsdecode(name), "JPEG")
    cli("index", folder)
    assert cli("label", "x", "-", "--json", input=cli("list", "-0").stdout_bytes)["labelled"] == 3
    assert cli("label", "--clear", "-", "--json", input=os.fsencode(folder) + b"/caf\xe9.jpg\n")["cleared"] == 1


@pytest.mark.parametrize("command", [["label", "y"], ["label", "--clear"], ["classify"], ["search"], ["explain"]])
def test_empty_stdin_never_means_all_pictures(cli, photos, command):
    cli("label", "x", "top/a")
    result = cli(*command, "-", input=b"\n", status=1)
    assert result.stdout == "" and "No path came on stdin" in result.stderr
    assert list(labelled(cli).values()) == ["x", "x"]


def test_stdin_is_read_once_and_holds_no_image(cli, photos):
    assert "only once" in cli("search", "-", "--unlike", "-", input=b"top/a\n", status=2).stderr
    for data in (encoded(picture(0)), encoded(picture(0), "JPEG"), "top/a\r\n".encode("utf-16")):
        assert "must list paths" in cli("search", "-", input=data, status=1).stderr


def test_an_id_stands_for_its_picture_unless_a_path_has_that_name(cli, photos, tmp_path):
    (first, id), (second, other) = photos[:2]
    assert cli("search", id, "--unlike", other, "--json") == cli("search", first, "--unlike", second, "--json")
    assert cli("explain", "-", "--json", input=f"{id}\n{other}\n") == cli("explain", first, second, "--json")
    assert "no picture 999" in cli("search", 999, status=1).stderr
    assert "Give two images" in cli("explain", id, status=2).stderr
    (tmp_path / str(id)).write_bytes(second.read_bytes())
    cli("label", "x", id)
    assert labelled(cli) == {str(second): "x"}


def test_a_folder_stands_for_its_images(cli, photos, tmp_path):
    assert cli("search", "top/a", "--json") == cli("search", photos[0][0], photos[1][0], "--json")
    cli("label", "x", "top/a")
    cli("label", "y", "top/b")
    fill(tmp_path / "new", [7, 8])
    (tmp_path / "new" / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    result = cli("classify", "new")
    assert len(result.stdout.splitlines()) == 3 and f"Skipped {tmp_path / 'new' / 'broken.jpg'}" in result.stderr
    assert cli("label", "--clear", "top/b", "--json")["cleared"] == 4


def test_drawings_of_folders_and_ids_are_those_of_their_files(cli, photos, tmp_path):
    def drawn(*arguments):
        cli(*arguments, "--out", "out.png")
        return Image.open("out.png").tobytes()

    (first, id), (second, other), (third, last) = photos[:3]
    region = ("--region", "0,0,50,50")
    assert drawn("search", "top/a", "--unlike", last, *region) == drawn(
        "search", first, second, "--unlike", third, *region
    )
    assert drawn("explain", id, other) == drawn("explain", first, second)
    outside = fill(tmp_path / "new", [7, 8])
    (tmp_path / "new" / "notes.txt").write_text("no image")
    assert drawn("search", "new", *region) == drawn("search", *outside, *region)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["search", "a red bus"], ["search", "--text", "a red bus"]),
        (["search", "a", "red", "bus"], ["search", "--text", "a red bus"]),
        (["search", "--text", "a", "red", "bus"], ["search", "--text", "a red bus"]),
        (["classify", "--names", "horse,", "bus"], ["classify", "--names", "horse, bus"]),
        (["classify", "--names", "horse,red", "bus"], ["classify", "--names", "horse,red bus"]),
        (["classify", "--names", "horse", "bus"], ["classify", "--names", "horse,bus"]),
        (["classify", "horse,bus"], ["classify", "--names", "horse,bus"]),
    ],
)
def test_words_in_place_of_images_get_the_command_that_was_meant(cli, photos, typed, meant):
    told = cli(*typed, status=1).stderr.strip().partition("run: pixkin ")[2]
    assert shlex.split(told) == meant


@pytest.mark.parametrize("word", ["gone.jpg", "top/gone", "gone.svs#0,0,8,8"])
def test_a_mistyped_path_is_not_taken_for_words(cli, photos, word):
    assert "--text" not in cli("search", word, status=1).stderr
