import csv
import json
import math
import shutil
import zipfile

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixkin
from pixkin import samples as demo
from pixkin.drawing import tile_overlay
from pixkin.errors import ImageError, InputError
from pixkin.images.scene import open_scene
from pixkin.images.tiling import Tiling
from pixkin.segmentation import sorting, surveying
from pixkin.segmentation.tile_size import TileSize, common_size

SIDE = 224
TRUTH = [demo._LETTERS[letter] for row in demo._PLAN for letter in row]
HEIGHT, WIDTH = 6 * SIDE, 8 * SIDE


@pytest.fixture(scope="module")
def mosaic(tmp_path_factory):
    demo.write_mosaic(path := tmp_path_factory.mktemp("mosaic") / "mosaic.jpg")
    return path


@pytest.fixture(scope="module")
def pixels(mosaic):
    return np.array(Image.open(mosaic))


@pytest.fixture(scope="module")
def _taught_once(samples, tmp_path_factory):
    with pixkin.Collection(tmp_path_factory.mktemp("taught") / "c") as collection:
        collection.index(samples)
        collection.label({each: each.parent.name for each in samples.glob("*/*-0[1-4].jpg")})
    return collection.path


@pytest.fixture
def taught(_taught_once, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(_taught_once, tmp_path / "default.pixkin")
    with pixkin.Collection() as collection:
        yield collection


def write_slide(path, pixels, microns, **options):
    path.parent.mkdir(exist_ok=True)
    text = f"Aperio Image Library\n|MPP = {microns}"
    tifffile.imwrite(path, pixels, tile=(SIDE, SIDE), description=text, metadata=None, **options)
    return path


def write_map(path, pixels, epsg, corner, size):
    geographic = epsg == 4326
    keys = (1, 1, 0, 2, 1024, 0, 1, 1 + geographic, 2048 if geographic else 3072, 0, 1, epsg)
    tags = [(33550, "d", 3, (size, size, 0)), (33922, "d", 6, (0, 0, 0, *corner, 0)), (34735, "H", len(keys), keys)]
    tifffile.imwrite(path, pixels, extratags=tags)
    return path


def total(found):
    return sum(found.areas.values()) + found.unknown_area + found.blank_area + found.unreadable_area


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_tiles_are_of_the_taught_size_and_get_their_classes(taught, mosaic):
    found = taught.segment(mosaic)
    assert [each.region for each in found] == [(x * SIDE, y * SIDE, SIDE, SIDE) for y in range(6) for x in range(8)]
    assert [each.label for each in found] == TRUTH and {str(each.path) for each in found} == {str(mosaic)}
    assert found.unit == "pixels" and total(found) == WIDTH * HEIGHT
    assert found.areas["brick"] == SIDE**2 * sum(each.known and each.label == "brick" for each in found) > 0


def test_without_neighbours_a_tile_is_judged_as_its_own_file_is(taught, pixels):
    found = taught.segment(pixels, neighbours=False)
    alone = taught.classify([pixels[y : y + h, x : x + w] for x, y, w, h in (each.region for each in found)])
    assert [(each.label, each.known) for each in found] == [(each.label, each.known) for each in alone]
    assert [each.confidence for each in found] == pytest.approx([each.confidence for each in alone], abs=2e-3)


def test_tiles_that_all_doubt_alike_do_not_make_one_another_sure(taught, pixels):
    judge = sorting.Judge(["a", "b"], lambda values: np.tile([0.6, 0.4, 0], (len(values), 1)), 0.5, lambda x, _: x)
    with open_scene(pixels) as scene:
        job = surveying.Job(pixels, None, scene, taught.descriptor, Tiling(SIDE), [], 1, lambda *_: None)
        assert {each.confidence for each in sorting.by_class(job, judge, {}, True)} == {0.6}


@pytest.mark.parametrize(
    ("step", "shape"), [(112, (600, 700)), (75, (500, 333)), (None, (500, 460)), (None, (90, 500))]
)
def test_no_pixel_is_counted_twice_or_left_out(taught, pixels, step, shape):
    assert total(taught.segment(pixels[: shape[0], : shape[1]], step=step)) == math.prod(shape)


def test_a_blank_picture_has_no_tiles(taught):
    found = taught.segment(np.full((500, 500, 3), 255, np.uint8))
    assert found == [] and found.blank_area == 500**2 and len(pixkin.save_segmentation(found, "out")) == 4


def test_blank_unknown_and_unreadable_tiles_are_told_apart(taught, pixels, tmp_path):
    changed = pixels.copy()
    changed[:SIDE, :SIDE] = 255
    changed[-2 * SIDE :, : 2 * SIDE] = np.random.default_rng(0).integers(0, 2, (2 * SIDE, 2 * SIDE, 3)) * 255
    slide = write_slide(tmp_path / "slide.svs", changed, 0.5, compression="zlib")
    with tifffile.TiffFile(slide) as file, open(slide, "r+b") as raw:
        raw.seek(file.pages[0].dataoffsets[10])
        raw.write(b"\xff" * 200)
    found, tile = taught.segment(slide), (SIDE * 0.5e-3) ** 2
    assert [each.region for each in found.skipped] == [(2 * SIDE, SIDE, SIDE, SIDE)] and len(found) == 46
    assert "--microns" in found.notes[0]
    assert found.unit == "mm²" and total(found) == pytest.approx(48 * tile)
    assert (found.blank_area, found.unreadable_area) == pytest.approx((tile, tile))
    assert found.unknown[-2:, :2].all() and all(each.confidence <= 0.5 for each in found if not each.known)
    pixkin.save_segmentation(found, "out")
    shapes = json.loads((tmp_path / "out" / "shapes.geojson").read_text())
    named = {each["properties"]["classification"]["name"]: each["geometry"] for each in shapes["features"]}
    corners = {(x * SIDE, y * SIDE) for x in (2, 3) for y in (1, 2)}
    assert {*map(tuple, named["(unreadable)"]["coordinates"][0][0])} == corners
    assert "(unknown)" in named and "crs" not in shapes


def zone(south, north, degrees):
    """Square kilometres between two parallels of WGS 84, by the closed formula."""
    e = math.sqrt(0.00669437999014)
    q = [s / (1 - (e * s) ** 2) + math.atanh(e * s) / e for s in (math.sin(math.radians(x)) for x in (south, north))]
    return 6378.137**2 * (1 - e**2) * (q[1] - q[0]) / 2 * math.radians(degrees)


def latitude(northing):
    return math.degrees(math.atan(math.sinh(northing / 6378137)))


@pytest.mark.parametrize(
    ("epsg", "corner", "size", "area"),
    [
        (32632, (500_000, 5e6), 10, 448**2 * 1e-4 / 0.9996**2),
        (2263, (984_000, 200_000), 10, 448**2 * (12 / 3937) ** 2),
        (4326, (170, 80), 0.1, zone(35.2, 80, 44.8)),
        (3857, (0, 8e6), 100, zone(latitude(8e6 - 44_800), latitude(8e6), math.degrees(44_800 / 6378137))),
    ],
    ids=["utm", "feet", "degrees", "web mercator"],
)
def test_a_maps_areas_are_those_on_the_ground(taught, pixels, tmp_path, epsg, corner, size, area):
    found = taught.segment(write_map(tmp_path / "map.tif", pixels[:448, :448], epsg, corner, size))
    assert found.unit == "km²" and total(found) == pytest.approx(area, rel=1e-4)
    pixkin.save_segmentation(found, "out")
    shapes = json.loads((tmp_path / "out" / "shapes.geojson").read_text())
    assert shapes["crs"]["properties"]["name"].endswith("CRS84" if epsg == 4326 else f"EPSG::{epsg}")
    rings = [np.array(rings[0]) for each in shapes["features"] for rings in each["geometry"]["coordinates"]]
    low, high = np.vstack(rings).min(axis=0), np.vstack(rings).max(axis=0)
    assert (low[0], high[1], *(high - low)) == pytest.approx((*corner, 448 * size, 448 * size))
    assert all(x[:-1] @ y[1:] > x[1:] @ y[:-1] for x, y in ((ring - ring[0]).T for ring in rings))


@pytest.fixture
def slides(collection, pixels, tmp_path):
    """A collection of one slide in tiles, of which every other one is labelled."""
    slide = write_slide(tmp_path / "slides" / "a.svs", pixels, 0.5)
    collection.index(slide.parent, tiles=SIDE)
    ids = {each.region[1::-1]: each.id for each in collection.pictures()}
    collection.label({ids[place]: true for place, true in list(zip(sorted(ids), TRUTH, strict=True))[::2]})
    return collection, slide, ids


def test_an_indexed_slide_is_not_described_again_and_keeps_its_labels(slides, pixels, monkeypatch):
    collection, slide, ids = slides
    collection.label({ids[SIDE, 6 * SIDE]: "grass"})  # in the midst of bricks
    outside = collection.segment(pixels, neighbours=False)
    with monkeypatch.context() as patch:
        patch.setattr(surveying, "checked_values", None)
        found, alone = collection.segment(slide), collection.segment(slide, neighbours=False)
    assert [each.id for each in found] == [ids[place] for place in sorted(ids)]
    assert [(each.label, each.confidence) for each in alone[1::2]] == [(x.label, x.confidence) for x in outside[1::2]]
    for result in (found, collection.segment(slide, step=SIDE // 2), collection.segment(slide, tile=SIDE // 2)):
        (own,) = (each for each in result if each.region[:2] == (6 * SIDE, SIDE))
        assert (own.label, own.confidence, own.known) == ("grass", 1, True)


def test_a_slide_from_another_scanner_is_cut_at_the_taught_microns(slides, pixels, tmp_path):
    collection, slide, _ = slides
    finer = write_slide(tmp_path / "b.svs", pixels.repeat(2, 0).repeat(2, 1), 0.25)
    collection.export("model", tmp_path / "model")
    for sorter in (collection, pixkin.load_model(tmp_path / "model")):
        found = sorter.segment(finer)
        assert (found.tile, found.scale, found[1].region) == (SIDE, 2, (448, 0, 448, 448))
        assert [each.label for each in found] == TRUTH
        assert total(found) == pytest.approx(total(collection.segment(slide)))
        assert sorter.segment(finer, level=0).scale == 1 and "No one size" in sorter.segment(pixels).notes[0]


def with_header(model, change):
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(new := model.with_name("changed"), "w") as archive:
        for name in old.namelist():
            data = old.read(name)
            archive.writestr(name, json.dumps(change(json.loads(data))) if name == "model.json" else data)
    return new


def test_a_model_file_answers_as_its_collection_and_may_lack_the_size(taught, mosaic, tmp_path):
    taught.export("model", model := tmp_path / "model")
    assert pixkin.load_model(model).segment(mosaic) == taught.segment(mosaic)
    older = pixkin.load_model(with_header(model, lambda header: {k: v for k, v in header.items() if k != "tile"}))
    assert older.segment(mosaic, SIDE) == taught.segment(mosaic)
    with pytest.raises(InputError, match="--tile"):
        older.segment(mosaic)
    for bad in ([0, 1, None], [64, "1", None], [64], 64, [64, 1, -1]):
        with pytest.raises(InputError, match="damaged"):
            pixkin.load_model(with_header(model, lambda header, bad=bad: header | {"tile": bad}))


def test_a_common_size_is_that_of_most_and_goes_by_microns_where_it_can():
    assert common_size([TileSize(64)] * 3 + [TileSize(900)]) == TileSize(64)
    assert common_size([TileSize(64), TileSize(900)]) is common_size([]) is None
    assert common_size([TileSize(256, 1, 0.5), TileSize(256, 2, 0.5)]).microns == 0.5
    assert common_size([TileSize(256, 1, 0.5), TileSize(256, 1, 0.25)]) is None


def test_pictures_of_many_sizes_need_a_tile(collection, pixels, tmp_path):
    for side in (40, 90, 200, 420):
        (folder := tmp_path / "taught" / f"class {side > 100}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[:side, :side]).save(folder / f"{side}.png")
    collection.index(folder.parent)
    collection.label_folders(folder.parent)
    with pytest.raises(InputError, match=r"no common size.*--tile"):
        collection.segment(pixels)
    assert len(collection.segment(pixels, 448)) == 12


def test_class_names_sort_tiles_as_they_sort_files(samples, tiny_siglip, pixels):
    with pixkin.Collection(descriptor=tiny_siglip) as named:
        named.index(samples / "brick", samples / "tissue")
        named.classify(names=["bricks", "tissue"])
        found = named.segment(pixels[:SIDE], neighbours=False)
        alone = named.classify(np.hsplit(pixels[:SIDE], 8))
        assert [(each.label, each.known) for each in found] == [(each.label, each.known) for each in alone]
        assert total(named.segment(pixels[:448])) == 448 * WIDTH


def test_likeness_is_that_of_a_search(taught, samples, mosaic, pixels, tmp_path):
    example = samples / "brick" / "brick-09.jpg"
    found = taught.segment(pixels, like=example)
    best = np.argsort([-each.similarity for each in found])[: TRUTH.count("brick")]
    assert {TRUTH[at] for at in best} == {"brick"}
    assert found[5].similarity == pytest.approx(taught.explain(example, pixels[:SIDE, 1120:1344]).similarity, abs=1e-3)
    taught.export("model", tmp_path / "model")
    for sorter in (taught, pixkin.load_model(tmp_path / "model")):
        own = max(sorter.segment(mosaic, like=(448, 224, 112, 112)), key=lambda each: each.similarity)
        assert (own.region, own.similarity) == ((448, 224, 112, 112), 1)
        assert TRUTH[np.argmax(sorter.segment(mosaic, like=[example]).similarity)] == "brick"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tile": 0}, "tile must be"),
        ({"step": 225}, "gaps"),
        ({"step": 1, "tile": 8}, "the limit is"),
        ({"tile": 5000}, "pixkin classify"),
        ({"level": 3}, "no level 3"),
        ({"microns": 0.5}, "does not state"),
        ({"microns": math.nan}, "microns must be"),
        ({"level": 0, "microns": 1}, "not both"),
        ({"like": (1700, 0, 224, 224)}, "not inside"),
        ({"like": []}, "no example"),
    ],
)
def test_bad_arguments_are_refused(taught, mosaic, options, words):
    with pytest.raises(InputError, match=words):
        taught.segment(mosaic, **options)


def test_a_file_that_is_no_picture_is_refused(taught, tmp_path):
    (tmp_path / "notes.tif").write_text("words")
    with pytest.raises(ImageError, match=r"notes\.tif"):
        taught.segment(tmp_path / "notes.tif")


def test_the_command_writes_beside_earlier_results_and_keeps_names_as_text(taught, mosaic, cli, tmp_path):
    taught.rename_label("brick", "=1+1")
    assert "pixels\tshare" in cli("segment", mosaic).stdout
    for table in ("tiles.csv", "areas.csv"):
        assert "'=1+1" in {row["label"] for row in rows_of(tmp_path / "mosaic-segments" / table)}
    reply = cli("segment", mosaic, "--json")
    assert len(reply["tiles"]) == 48 and reply["files"][0] == str(tmp_path / "mosaic-segments-2" / "overlay.png")
    assert sum(float(row["area"]) for row in rows_of(reply["files"][1])) == WIDTH * HEIGHT
    assert "1.000\t0,0,224,224" in cli("segment", mosaic, "--like", "0,0,224,224", "--out", "heat").stdout
    assert len(json.loads((tmp_path / "heat" / "shapes.geojson").read_text())["features"]) == 48


def test_only_an_unchanged_result_is_replaced(taught, mosaic, cli, tmp_path):
    command, out = ("segment", mosaic, "--tile", 448, "--out", "out"), tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    cli(*command)
    assert "--replace" in cli(*command, status=1).stderr
    cli(*command, "--replace")
    (out / "areas.csv").write_text("my sums")
    before = {each.name: each.read_bytes() for each in out.iterdir()}
    assert "has been changed" in cli(*command, "--replace", status=1).stderr
    assert {each.name: each.read_bytes() for each in out.iterdir()} == before and before["notes.txt"] == b"mine"
    (out / ".pixkin-segments").unlink()
    assert "did not write" in cli(*command, "--replace", status=1).stderr


def test_the_overlay_tints_each_area_in_its_classs_colour(taught, mosaic):
    found = taught.segment(mosaic)
    drawn, colours = np.array(tile_overlay.overlay(found), float), np.array(tile_overlay.class_colours(10), float)
    for at, name in enumerate(TRUTH):
        shown = drawn[tile_overlay._HEAD + 200 * (at // 8) + 100, tile_overlay._MARGIN + 200 * (at % 8) + 100]
        assert np.ptp(shown - tile_overlay._OPACITY * colours[list(found.areas).index(name)]) < 1.5  # the rest is grey


def test_the_legend_grows_with_a_tall_picture(taught, pixels):
    def legend_width(tall):
        return tile_overlay.overlay(taught.segment(tall)).width - SIDE * min(len(tall), 1600) / len(tall)

    column = pixels[:800, :SIDE]
    assert legend_width(np.vstack([column] * 2)) == pytest.approx(2 * legend_width(column), abs=2)
