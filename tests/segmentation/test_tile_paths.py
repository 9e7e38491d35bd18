"""The path of a tile stands for that tile, with or without a collection."""

import numpy as np
import pytest
from tiled import SIDE, mosaic, slide

import pixkin
from pixkin.errors import InputError

PIXELS = mosaic(1, 8, 4)


@pytest.fixture(params=[0, 1])
def taught(collection, tmp_path, request):
    slide(tmp_path / "s" / "a.tif", PIXELS, microns=0.5, levels=2)
    collection.index(tmp_path / "s", tiles=SIDE, level=request.param)
    collection.label(dict(zip((item.path for item in collection.pictures()), "abab", strict=False)))
    collection.export("model", tmp_path / "model")
    return collection


def test_the_path_of_any_result_labels_one_tile(taught, tmp_path):
    assert len(taught.labels()) == 4
    for result in taught.search(PIXELS[:64, :64])[-1], taught.classify()[0], taught.segment(tmp_path / "s/a.tif")[-1]:
        assert taught.label({result.path: "c"}).labelled == 1 and taught.labels()[result.path] == "c"


def test_json_has_the_file_and_the_region_apart(taught, cli, tmp_path):
    assert {each["path"] for each in cli("list", "--json")} == {str(tmp_path / "s" / "a.tif")}


def test_a_model_file_reads_the_tile_at_the_taught_scale(taught, cli, tmp_path):
    model, paths = pixkin.load_model(tmp_path / "model"), list(taught.labels())
    found = model.classify(paths)
    assert [(each.path, each.region, each.label) for each in found] == [
        (path, path.region, label) for path, label in taught.labels().items()
    ]
    spelling = f"{paths[1]}#{','.join(map(str, paths[1].region))}"
    assert cli("classify", "--model", tmp_path / "model", spelling).stdout.endswith(f"{spelling}\n")
    best = max(model.segment(tmp_path / "s" / "a.tif", like=paths[1]), key=lambda each: each.similarity)
    assert (best.region, best.similarity) == (paths[1].region, 1)
    assert "not inside" in model.classify([paths[0], f"{paths[0]}#500,0,64,64"]).skipped[0].reason
    with pytest.raises(InputError, match="one tile"):
        model.segment(paths[0])


def test_describe_takes_the_region(taught):
    paths = list(taught.labels())
    crops = [PIXELS[y : y + height, x : x + width] for x, y, width, height in (path.region for path in paths)]
    assert np.array_equal(pixkin.describe(paths), pixkin.describe(crops))


def test_a_tile_of_another_grid_is_refused(taught, tmp_path):
    other = taught.segment(tmp_path / "s" / "a.tif", step=SIDE // 2)[1]
    for picture in other, other.path, f"{other.path}#{','.join(map(str, other.region))}":
        with pytest.raises(InputError, match="another tiling"):
            taught.label({picture: "c"})


def test_a_model_keeps_the_scale_of_unplugged_files(taught, tmp_path):
    side = next(iter(taught.labels())).region[2]
    (tmp_path / "s").rename(tmp_path / "away")
    taught.export("model", tmp_path / "later")
    finer = slide(tmp_path / "b.tif", PIXELS, microns=0.25)
    assert pixkin.load_model(tmp_path / "later").segment(finer)[0].region[2] == 2 * side
