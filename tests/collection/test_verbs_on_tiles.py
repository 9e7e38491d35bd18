"""Every verb on a collection of two tiled pictures and a small one, whose tiles' classes are known."""

import csv
import io
import json
import pickle
import shutil
from collections import Counter

import numpy as np
import pytest
from helpers import scene
from PIL import Image, ImageFilter

import pixkin
from pixkin.drawing.sheets import search_sheet, thumbnails
from pixkin.errors import InputError
from pixkin.images import scene as scenes
from pixkin.indexing.given_pictures import sources
from pixkin.search.queries import described

SIDE, COLUMNS, ROWS = 64, 6, 4
TILES = COLUMNS * ROWS


def mosaic(seed):
    """Red tiles in the left half and green ones in the right."""
    image = scene(seed, (COLUMNS * SIDE, ROWS * SIDE))
    tint = Image.new("RGB", image.size, "red")
    tint.paste("green", (image.width // 2, 0, *image.size))
    return Image.blend(image, tint, 0.6)


def truth(region):
    return "red" if region[0] < COLUMNS * SIDE // 2 else "green"


def crop(path, region):
    x, y, width, height = region
    return np.asarray(Image.open(path))[y : y + height, x : x + width]


def table(collection, what, **options):
    collection.export(what, text := io.StringIO(newline=""), **options)
    return list(csv.DictReader(io.StringIO(text.getvalue())))


def region_in(row):
    return tuple(int(row[name]) for name in ("x", "y", "width", "height"))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    mosaic(0).save(folder / "a.png")
    mosaic(1).save(folder / "b.png")
    scene(2, (SIDE, SIDE)).save(folder / "small.png")
    return folder


@pytest.fixture
def tiled(collection, folder):
    collection.index(folder, tiles=SIDE)
    return collection


@pytest.fixture
def taught(tiled, folder):
    tiled.label({item: truth(item.region) for item in tiled.pictures(picture=folder / "a.png")})
    return tiled


def test_counts_and_lists(tiled, folder):
    assert len(tiled) == 3
    assert tiled.pictures(limit=1).total == tiled.pictures(limit=1, distinct=True).total == 2 * TILES + 1
    assert tiled.factors().total == tiled.plane().total == tiled.tree()[0].size == 2 * TILES + 1
    assert [(item.path.name, item.region) for item in tiled.pictures(whole=True)] == [
        (name, None) for name in ("a.png", "b.png", "small.png")
    ]
    inside = tiled.pictures(picture=folder / "b.png", within=(32, 32, 128, 64))
    assert [item.region for item in inside] == [(0, 0, 64, 64), (64, 0, 64, 64)]
    assert tiled.pictures(picture=inside[0].id).total == TILES
    assert [item.path.name for item in tiled.pictures(whole=True, ids=[inside[0].id])] == ["b.png"]
    assert {image.region for image in tiled.factors().images} == {item.region for item in tiled.pictures()}
    with pytest.raises(InputError, match="use under"):
        tiled.pictures(picture=folder)


def test_the_first_items_are_a_sample_of_every_picture(tiled):
    live = tiled._catalog.items.live()
    assert sorted(live) == sorted(item.id for item in tiled.pictures())
    assert min(Counter(item.path.name for item in tiled.pictures(ids=live[:TILES], name="?.png")).values()) > 4
    assert len(tiled.pictures(ids=live[:TILES], name="?.png", whole=True)) == 2


def test_suggested_tiles_are_keys_of_their_own(tiled, folder):
    suggested = tiled.suggest(10, name="a.png")
    assert len(set(suggested)) == 10
    assert suggested[0] != folder / "a.png" != suggested[0]
    assert suggested[0].parent == folder
    assert pickle.loads(pickle.dumps(suggested)) == suggested
    wanted = {tile: truth(tile.region) for tile in suggested}
    assert tiled.label(wanted).labelled == 10
    assert tiled.labels() == wanted
    assert tiled.history()[0].summary.startswith("Labelled 10 tiles")


def test_a_tiled_picture_stands_for_its_tiles(tiled, folder):
    report = tiled.label({folder / "a.png": "x", f"{folder}/a.png#0,0,64,64": "y"})
    assert (report.labelled, report.notes) == (TILES, ["1 tiled picture stood for 24 tiles."])
    assert tiled.info().labels == {"x": TILES - 1, "y": 1}
    assert tiled.label({f"{folder}/b.png#0,0,128,128": "y"}).labelled == 4
    assert tiled.label({folder: None}).cleared == TILES + 4
    assert tiled.vectors(folder / "a.png").tolist() == tiled.vectors(picture=folder / "a.png").tolist()


@pytest.mark.parametrize(("name", "why"), [("a.png#0,0,8,8", "No tile"), ("small.png#0,0,64,64", "not indexed in")])
def test_a_spelling_that_names_no_tile_is_refused(tiled, folder, name, why):
    for call in (lambda: tiled.label({folder / name: "x"}), lambda: tiled.search(folder / name)):
        with pytest.raises(InputError, match=why):
            call()
    assert not tiled.labels()


def test_a_file_that_is_named_like_a_tile_comes_first(tiled, folder):
    scene(3, (SIDE, SIDE)).save(odd := folder / "a.png#0,0,64,64", "PNG")
    tiled.index()
    tiled.label({odd: "x"})
    assert tiled.labels() == {odd: "x"}


def test_search(tiled, folder):
    first = tiled.pictures(limit=1)[0]
    found = tiled.search(first, k=100, by="look")
    assert Counter(match.path.name for match in found) == {"a.png": TILES - 1, "b.png": TILES, "small.png": 1}
    assert found == tiled.search(first.id, k=100, by="look") == tiled.search(f"{first.path}#0,0,64,64", 100, "look")
    firsts = list({match.path.name: match for match in reversed(found)}.values())
    assert tiled.search(first, by="look", best_tile=True) == sorted(firsts, key=found.index)
    best = tiled.search(folder / "a.png", region=(64, 128, 64, 64))[0]
    assert (best.path.name, best.region, best.similarity) == ("a.png", (64, 128, 64, 64), pytest.approx(1, abs=0.01))
    assert tiled.explain(first, found[0]).similarity == pytest.approx(found[0].similarity, abs=1e-4)
    with pytest.raises(InputError, match="not inside the tile"):
        tiled.search(best, region=(0, 0, 32, 32))


@pytest.mark.parametrize("region", [(86, 150, 20, 20), (64, 128, 64, 64), (0, 64, 192, 128)])
def test_a_region_is_described_at_the_scale_of_the_tiles(tiled, folder, region):
    catalog = tiled._catalog
    (values,) = described(catalog, sources(catalog, folder / "a.png"), region)[1]
    expected = tiled.vectors(picture=folder / "a.png", within=region).mean(axis=0)
    assert values[: len(expected)] == pytest.approx(expected, abs=1e-3)


def test_the_best_tiles_are_found_behind_a_picture_that_fills_the_list(tiled, monkeypatch):
    monkeypatch.setattr("pixkin.search.matching._ROUND", 1)
    found = tiled.search(tiled.pictures(limit=1), best_tile=True)
    assert sorted(match.path.name for match in found) == ["a.png", "b.png", "small.png"]


def test_a_tiled_picture_is_no_example(tiled, folder):
    (folder / "a.png").touch()
    small = folder / "small.png"
    for call in (tiled.search, lambda each: tiled.search(small, unlike=each), lambda each: tiled.explain(small, each)):
        with pytest.raises(InputError, match="indexed in tiles"):
            call(folder / "a.png")


def test_classify(taught, folder):
    found = taught.classify(folder / "b.png")
    assert [each.label for each in found] == [truth(each.region) for each in found]
    assert [each.region for each in found] == [each.region for each in taught.classify(name="b.png")]
    assert len(found) == TILES
    assert [each.region for each in taught.classify(folder, within=(0, 0, 64, 64))] == [(0, 0, 64, 64)] * 2


def test_sheets_show_the_tile_and_open_its_picture_once(tiled, folder, monkeypatch):
    opened = []
    monkeypatch.setattr("pixkin.drawing.sheets.open_scene", lambda path: opened.append(1) or scenes.open_scene(path))
    tiles = tiled.suggest(5, name="a.png")
    for tile, shown in zip(tiles, thumbnails(tiles, SIDE), strict=True):
        assert np.array_equal(shown, crop(tile, tile.region))
    assert len(opened) == 1
    match = tiled.search(tiles[0], name="b.png", k=1)
    corner = np.asarray(search_sheet([], match))[50:226, 20:196]
    assert np.array_equal(corner, thumbnails(tiled.paths(match), 176)[0])


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_exported_labels_come_back(taught, folder, tmp_path, ending):
    taught.label({folder / "small.png": "NA", f"{folder}/b.png#64,0,64,64": "Red"})
    before = taught.labels()
    taught.export("labels", target := tmp_path / f"labels.{ending}")
    with pixkin.Collection(tmp_path / "other") as other:
        other.index(folder, tiles=SIDE)
        other.label_csv(target, learn=False)
        assert other.labels() == before
    with pixkin.Collection(tmp_path / "untiled") as untiled:
        untiled.index(folder)
        with pytest.raises(InputError, match="not indexed in tiles"):
            untiled.label_csv(target)


@pytest.mark.parametrize(
    "text",
    [
        "X;Y;W;H;Class;File\n64;0;64;64;x;a.png\n",
        ",path,x,y,width,height,kind\n0,a.png,64.0,0.0,64.0,64.0,x\n",
        'path,label\n"a.png#64,0,64,64",x\n',
        "a.png#64,0,64,64\tx\n",
        "path,label,left,top,width,height\na.png,x,70,10,50,50\n",
    ],
)
def test_tables_with_regions(tiled, folder, text):
    (folder / "labels.csv").write_text(text)
    tiled.label_csv(folder / "labels.csv", learn=False)
    assert [(path.name, path.region, name) for path, name in tiled.labels().items()] == [
        ("a.png", (64, 0, 64, 64), "x")
    ]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("path,label,xmin,ymin\na.png,x,0,0\n", "headings x, y"),
        ("path,label,x,y,width,height\na.png,x,0,0,64.125,64\n", "fraction"),
        ("path,label,x,y,width,height\na.png,x,0,,64,64\n", "its y must be"),
        ("path,label,x,y,width,height\na.png,x,9000,0,64,64\n", "no tile"),
        ("path,label,confidence,known,x,y,width,height\na.png,x,1,True,0,0,64,64\n", "holds predictions"),
        ("path,split,x,y,width,height\na.png,train,0,0,64,64\n", "holds a split"),
    ],
)
def test_tables_that_do_not_place_their_tiles(tiled, folder, text, why):
    (folder / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=why):
        tiled.label_csv(folder / "labels.csv")


def test_every_table_has_the_regions(taught, folder, tmp_path):
    regions = [item.region for item in taught.pictures(name="b.png")]
    for what in ("predictions", "tree", "factors", "split"):
        assert list(map(region_in, table(taught, what, name="b.png"))) == regions
    row = table(taught, "pictures")[1]
    assert [row[name] for name in ("width", "x", "tile_width")] == ["384", "64", "64"]
    taught.export("vectors", tmp_path / "v.npy", name="b.png")
    assert list(map(region_in, csv.DictReader((tmp_path / "v.paths.csv").read_text().splitlines()))) == regions
    before = taught.labels()
    taught.export("pictures", tmp_path / "pictures.csv")
    taught.label_all(None)
    taught.label_csv(tmp_path / "pictures.csv", learn=False)
    assert taught.labels() == before


def test_a_split_keeps_a_picture_together(taught):
    for seed in range(3):
        rows = table(taught, "split", shares=(0.5, 0.5), seed=seed)
        assert len({(row["path"], row["split"]) for row in rows}) == 3
        assert len(rows) == 2 * TILES + 1


def test_tiles_go_out_as_files(taught, folder, tmp_path):
    out = tmp_path / "out"
    for replace in (False, True):
        assert taught.export("classes", out, name="a.png", replace=replace).count == TILES
    for item in taught.pictures(name="a.png"):
        x, y, *_ = item.region
        written = Image.open(out / item.label / f"a.png_x{x}_y{y}_w64_h64.png")
        assert np.array_equal(written, crop(item.path, item.region))
    matches = taught.search(item, k=3, name="b.png")
    taught.export(matches, tmp_path / "found")
    for match, file in zip(matches, sorted((tmp_path / "found/matches").iterdir()), strict=True):
        assert np.array_equal(Image.open(file), crop(match.path, match.region))
    (folder / "a.png").unlink()
    with pytest.raises(InputError, match="last copy"):
        taught.export("classes", out, replace=True)
    done = taught.export("classes", tmp_path / "again", name="?.png", unknown=True)
    assert (done.count, len({each.path for each in done.skipped})) == (TILES, TILES)


def test_tiles_go_out_at_their_own_scale(collection, tmp_path):
    import tifffile

    (tmp_path / "in").mkdir()
    half = np.asarray(mosaic(0))
    with tifffile.TiffWriter(tmp_path / "in/slide.tif") as file:
        file.write(half.repeat(2, 0).repeat(2, 1), tile=(64, 64), subifds=1)
        file.write(half, tile=(64, 64), subfiletype=1)
    collection.index(tmp_path / "in", tiles=SIDE, level=1)
    collection.export(collection.pictures(offset=1, limit=1), tmp_path / "out")
    written = Image.open(tmp_path / "out/matches/0001-slide.tif_x128_y0_w128_h128.png")
    assert np.array_equal(written, half[:64, 64:128])


def test_copies_go_by_files(tiled, folder):
    edited = mosaic(0)
    edited.paste(scene(5, (SIDE, SIDE)))
    edited.save(folder / "nearly.png")
    shutil.copy(folder / "b.png", folder / "b-again.png")
    tiled.index()
    for options in ({}, {"exact": True}, {"related": True}, {"unlabelled": True}):
        (group,) = tiled.duplicates(**options)
        assert sorted((each.path.name, each.region) for each in group.members) == [
            ("b-again.png", None),
            ("b.png", None),
        ]
    assert tiled.spare() == [folder / "b-again.png"]
    with pytest.raises(InputError, match="go by files"):
        tiled.mark_different(*tiled.suggest(2))
    assert tiled.mark_different(folder / "a.png", folder / "nearly.png").marked == 1


def test_a_tiled_picture_is_a_source(collection, tmp_path):
    (tmp_path / "in").mkdir()
    (whole := scene(7, (600, 400))).save(tmp_path / "in/whole.png")
    collection.index(tmp_path / "in", tiles=SIDE)
    (match,) = collection.search(whole.crop((100, 50, 500, 350)), by="source")
    assert match.id == collection.pictures(whole=True)[0].id
    assert match.region == pytest.approx((100, 50, 400, 300), abs=3)
    assert collection.search(collection.suggest(1), by="source") == []


def test_the_audit_finds_a_rare_fault_and_no_common_one(collection, tmp_path):
    image = scene(4, (768, 512))
    image.paste((10, 30, 60), (0, 0, 768, 64))  # a row of water
    for name in ("train", "test"):
        (tmp_path / "in" / name).mkdir(parents=True)
        image.save(tmp_path / "in" / name / "a.png")
    other = scene(5, (768, 512))
    other.paste(other.crop((64, 64, 128, 128)).filter(ImageFilter.GaussianBlur(4)), (64, 64))
    other.save(tmp_path / "in/b.png")
    collection.index(tmp_path / "in", tiles=SIDE)
    found = collection.audit(kinds=["leak", "blurred", "dark", "blank"], report=tmp_path / "audit.html")
    assert [(each.kind, each.path.name, each.region) for each in found] == [
        ("leak", "a.png", None),
        ("blurred", "b.png", (64, 64, 64, 64)),
    ]
    assert found.audited == "3 pictures, with 288 tiles"
    assert "b.png#64,64,64,64" in (tmp_path / "audit.html").read_text()
    assert not collection.audit(kinds="blurred", within=(128, 0, 999, 999))


def test_what_a_command_prints_can_be_given_back(tiled, folder, cli, tmp_path):
    printed = cli("suggest", "-k", 3, "--picture", folder / "a.png", "--out", tmp_path / "s.png").stdout
    assert cli("suggest", "-k", 3, "--picture", folder / "a.png", "--json") == printed.splitlines()
    assert cli("label", "x", "-", "--json", input=printed)["labelled"] == 3
    assert sorted(cli("list", "--label", "x", "--paths").stdout.split()) == sorted(printed.split())
    assert "Labelled 4 tiles." in cli("label", "y", folder / "b.png", "--region", "0,0,128,128").stdout
    assert "No tile" in cli("label", "y", folder / "b.png", "--region", "0,0,8,8", status=1).output
    assert [line.split("\t")[-1] for line in cli("classify", "-", input=printed).stdout.splitlines()[1:]] == (
        printed.splitlines()
    )
    first, second, _ = printed.splitlines()
    assert "looks like a path" in cli("label", first, second, status=2).output
    found = cli("search", first, "--best-tile", "--name", "?.png", "--out", tmp_path / "m.png").stdout.splitlines()
    assert sorted(line.partition("#")[:2] for line in found) == [(str(folder / n), "#") for n in ("a.png", "b.png")]
    assert "alike" in cli("explain", first, second, "--out", tmp_path / "e.png").stdout
    assert "49 tiles or pictures" in cli("tree", "--out", tmp_path / "t.png").stdout
    assert len(set(cli("tree", "--members", "--json"))) == 2 * TILES + 1
    assert "#" in json.dumps(cli("factors", "--out", tmp_path / "f.png", "--json")["axes"])
    assert len(cli("list", "--within", "0,0,64,64", "--json")) == 2


def test_the_lookup_agrees_with_a_scan(collection, tmp_path):
    (tmp_path / "odd").mkdir()
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (60, 75, 3), np.uint8)).save(tmp_path / "odd" / "a.png")
    collection.index(tmp_path / "odd", tiles=17)
    regions = [(x, y, 17, 17) for y in (0, 17, 34, 43) for x in (0, 17, 34, 51, 58)]
    for x, y, width, height in np.random.default_rng(1).integers((0, 0, 18, 1), 60, (100, 4)).tolist():
        inside = [each for each in regions if x <= each[0] + 8.5 < x + width and y <= each[1] + 8.5 < y + height]
        spelling = f"{tmp_path}/odd/a.png#{x},{y},{width},{height}"
        if inside:
            assert [path.region for path in collection.paths(spelling)] == inside
        else:
            with pytest.raises(InputError, match="centre of no tile"):
                collection.paths(spelling)
