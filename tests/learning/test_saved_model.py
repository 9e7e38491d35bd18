"""A model file: the same answers as its collection, anywhere, and no trust in what it holds."""

import io
import itertools
import json
import os
import shutil
import zipfile

import numpy as np
import pytest
import tifffile
from helpers import encoded, fill, picture, require_module
from PIL import Image

import pixkin
from pixkin.descriptors import Block
from pixkin.descriptors.spectral import Spectral
from pixkin.learning import model_file


@pytest.fixture(scope="module")
def made(samples, _indexed_once, tmp_path_factory):
    """A collection that was taught four classes, and its model file."""
    folder = tmp_path_factory.mktemp("saved")
    with pixkin.Collection(shutil.copytree(_indexed_once, folder / "c")) as collection:
        collection.label({path: path.parent.name for path in samples.glob("[a-c]*/*-0[1-5].jpg")})
        yield collection, collection.export("model", folder / "m.model").path


@pytest.fixture
def model(made):
    return made[1]


def assert_same(found, expected):
    assert [(each.path, each.label, each.known) for each in found] == [(e.path, e.label, e.known) for e in expected]
    assert [each.confidence for each in found] == pytest.approx([each.confidence for each in expected], abs=1.1e-4)


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(model, target, arrays=None, compression=zipfile.ZIP_STORED, **header):
    """The model with other arrays or fields, and sound checksums."""
    found = entries(model)
    found["model.json"] = json.dumps(json.loads(found["model.json"]) | header)
    for name, array in (arrays or {}).items():
        np.save(buffer := io.BytesIO(), array)
        found[name] = buffer.getvalue()
    with zipfile.ZipFile(target, "w", compression) as archive:
        for name, data in found.items():
            archive.writestr(name, data)
    return target


def test_it_answers_as_its_collection_does(made, samples, tmp_path):
    collection, path = made
    for source in sorted(samples.rglob("*-1[0-3].jpg")):
        Image.open(source).crop((5, 5, 200, 200)).save(tmp_path / source.name)
    given = [tmp_path, picture(1), encoded(picture(2)), np.asarray(picture(3))]
    found = pixkin.load_model(path).classify(given)
    assert len(found) == 43 and {each.known for each in found} == {True, False}
    assert_same(found, collection.classify(given))


def test_it_holds_no_path_and_is_the_same_each_time(made, samples, tmp_path):
    collection, path = made
    data = path.read_bytes()
    for word, encoding in itertools.product((str(samples), samples.name, "cat-01", ".jpg"), ("utf-8", "utf-32-le")):
        assert word.encode(encoding) not in data
    assert len(data) < 1 << 20
    assert collection.export("model", tmp_path / "again").path.read_bytes() == data


def test_other_fields_need_another_version(model):
    assert (model_file.VERSION, len(entries(model))) == (1, 32)


def test_the_command_needs_no_collection_and_goes_on_past_bad_files(cli, made, samples, tmp_path):
    collection, model = made
    paths = fill(tmp_path / "new" / "deep", range(3))
    (tmp_path / "new" / "bad.jpg").write_bytes(b"\xff\xd8\xff nothing")
    (tmp_path / "new" / "notes.txt").write_text("no picture")
    result = cli("classify", "--model", model, tmp_path / "new", tmp_path / "gone.jpg")
    assert result.stdout == cli("classify", "-c", collection.path, *paths).stdout
    assert "bad.jpg" in result.stderr and "gone.jpg: no such file" in result.stderr and "notes" not in result.stderr
    assert cli("classify", "--model", model, "--json", *paths) == cli(
        "classify", "-c", collection.path, "--json", *paths
    )
    assert not os.path.exists(os.environ["PIXKIN_COLLECTION"])
    (tmp_path / "empty").mkdir()
    assert "no image in this folder" in cli("classify", "--model", model, tmp_path / "empty", status=1).stderr
    for wrong in ([], [paths[0], "--unlabelled"], [paths[0], "-c", collection.path]):
        assert "uses no collection" in cli("classify", "--model", model, *wrong, status=2).stderr
    with pytest.raises(pixkin.PixkinError, match=r"gone\.jpg"):
        pixkin.load_model(model).classify(tmp_path / "gone.jpg")


def test_the_export_is_guarded(cli, indexed, samples, tmp_path):
    target = tmp_path / "m.model"
    assert "pixkin label" in cli("export", "model", target, status=1).stderr
    assert not target.exists()
    indexed.label({samples / "cat" / "cat-01.jpg": "cat"})
    assert "Filters" in cli("export", "model", target, "--under", samples / "cat", status=1).stderr
    assert "1 class" in cli("export", "model", target).stdout
    assert "--replace" in cli("export", "model", target, status=1).stderr
    cli("export", "model", target, "--replace")
    assert_same(pixkin.load_model(target).classify(picture(1)), indexed.classify(picture(1)))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_stream_takes_only_a_few_pictures_ahead(model, workers):
    taken, image = itertools.count(), np.asarray(picture(1))
    answers = pixkin.load_model(model).stream((image for _ in taken), workers=workers)
    assert len(list(itertools.islice(answers, 300))) == 300
    assert next(taken) < 1100
    answers.close()


def test_levels_and_bands_travel_with_it(collection, tmp_path):
    def write(folder, seeds):
        folder.mkdir()
        for seed in seeds:
            planes = np.dstack([picture(seed), picture(seed + 99)]).astype(np.uint16) + (9000 if seed % 2 else 1000)
            tifffile.imwrite(folder / f"{seed}.tif", planes, photometric="minisblack", planarconfig="contig")
        return folder

    collection.index(old := write(tmp_path / "old", range(40)), bands=(6, 5, 4))
    collection.label({old / f"{seed}.tif": "hot" if seed % 2 else "cold" for seed in range(20)})
    path, new = collection.export("model", tmp_path / "m.model").path, write(tmp_path / "new", range(50, 60))
    found = pixkin.load_model(path).classify(new)
    assert [each.label for each in found] == ["cold", "hot"] * 5
    assert_same(found, collection.classify(new))


def test_a_users_own_descriptor_must_be_given(samples, tmp_path):
    class Corners:
        name, settings, area, dtype = f"corners of {tmp_path}", "1", 64, np.float32
        blocks = (Block("corners", tuple(map(str, range(12))), signed=True),)

        def describe(self, picture):
            return picture.resized(2, 2).ravel() - 128.0

    with pixkin.Collection(descriptor=Corners()) as collection:
        collection.index(samples)
        collection.label({path: path.parent.name for path in samples.glob("*/*-0[1-3].jpg")})
        path = collection.export("model", tmp_path / "m.model").path
        assert_same(pixkin.load_model(path, Corners()).classify(picture(1)), collection.classify(picture(1)))
    assert tmp_path.name.encode() not in path.read_bytes()
    with pytest.raises(pixkin.PixkinError, match="Give it with --descriptor"):
        pixkin.load_model(path)
    Corners.settings = "2"
    with pytest.raises(pixkin.PixkinError, match="other settings"):
        pixkin.load_model(path, Corners())


def test_a_network_is_known_by_its_weights_and_not_by_its_path(cli, tmp_path):
    onnx = require_module("onnx")
    ends = [[onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 3, 8, 8])] for name in ("in", "out")]
    for name, operation in (("secret", "Identity"), ("moved", "Identity"), ("other", "Neg")):
        graph = onnx.helper.make_graph([onnx.helper.make_node(operation, ["in"], ["out"])], "net", *ends)
        made = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
        onnx.save(made, tmp_path / f"{name}.onnx")
    paths = fill(tmp_path / "images", range(30))
    with pixkin.Collection(descriptor=f"spectral+{tmp_path / 'secret.onnx'}:size=8") as collection:
        collection.index(paths[0].parent)
        collection.label({path: "ab"[number % 2] for number, path in enumerate(paths[:8])})
        path = collection.export("model", tmp_path / "m.model").path
        moved = pixkin.load_model(path, f"spectral+{tmp_path / 'moved.onnx'}:size=8")
        assert_same(moved.classify(picture(77)), collection.classify(picture(77)))
    assert b"secret" not in path.read_bytes()
    assert "--descriptor" in cli("classify", "--model", path, paths[0], status=1).stderr
    other = f"spectral+{tmp_path / 'other.onnx'}:size=8"
    assert "or weights" in cli("classify", "--model", path, "--descriptor", other, paths[0], status=1).stderr


def test_a_built_in_descriptor_that_has_changed_is_refused(model, monkeypatch):
    monkeypatch.setattr(Spectral, "settings", "2")
    with pytest.raises(pixkin.PixkinError, match="export the model again"):
        pixkin.load_model(model)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"version": 2}, "Upgrade pixkin"),
        ({"version": "1"}, "damaged"),
        ({"kind": "other"}, "not a model"),
        ({"classes": ["one"]}, "damaged"),
        ({"classes": "abcd"}, "damaged"),
        ({"bands": [0]}, "damaged"),
        ({"level": True}, "damaged"),
        ({"descriptor": "net.onnx"}, "does not come with pixkin"),
        ({"descriptor": "spectral+dinov2:weights=."}, "does not come with pixkin"),
        ({"compression": zipfile.ZIP_DEFLATED}, "damaged"),
    ],
)
def test_a_wrong_header_is_refused(model, tmp_path, header, message):
    with pytest.raises(pixkin.PixkinError, match=message):
        pixkin.load_model(rewritten(model, tmp_path / "m", **header))


def test_what_is_no_model_is_refused(samples, tmp_path):
    np.savez(tmp_path / "arrays.npz", a=[1])
    (tmp_path / "empty").touch()
    for path in (samples / "cat" / "cat-01.jpg", tmp_path / "arrays.npz", tmp_path / "empty"):
        with pytest.raises(pixkin.PixkinError, match="not a model"):
            pixkin.load_model(path)
    for path in (tmp_path, tmp_path / "gone"):
        with pytest.raises(pixkin.PixkinError, match="Check the path"):
            pixkin.load_model(path)


def test_a_changed_byte_or_a_cut_never_changes_an_answer(model, tmp_path):
    data, rng, refused = model.read_bytes(), np.random.default_rng(0), 0
    expected = pixkin.load_model(model).classify(picture(1))
    for at in [*rng.integers(64, len(data), 30), *rng.integers(len(data) - 2500, len(data), 60)]:
        for broken in (data[:at], data[:at] + bytes([data[at] ^ 0x41]) + data[at + 1 :]):
            (tmp_path / "m").write_bytes(broken)
            try:
                assert pixkin.load_model(tmp_path / "m").classify(picture(1)) == expected
            except pixkin.PixkinError as error:
                refused += "damaged" in str(error)
    assert refused > 120


def test_no_array_of_a_wrong_shape_or_type_gets_through(model, tmp_path):
    for name, data in list(entries(model).items())[1:]:
        array = np.load(io.BytesIO(data))
        wrong = [
            array.astype(object),
            np.zeros((0, 3), array.dtype),
            np.full(array.shape, np.nan),
            np.stack([array] * 2),
        ]
        for each in [*wrong, *([array[..., 1:], array.astype(np.uint8)] if array.ndim else [])]:
            with pytest.raises(pixkin.PixkinError, match="damaged"):
                pixkin.load_model(rewritten(model, tmp_path / "m", {name: each}))


def test_numbers_that_overflow_give_an_error_or_a_confidence(model, tmp_path):
    for name, data in list(entries(model).items())[1:]:
        if (array := np.load(io.BytesIO(data))).dtype.kind in "fi":
            limits = (np.finfo if array.dtype.kind == "f" else np.iinfo)(array.dtype)
            for value in (limits.min, 0, limits.max):
                path = rewritten(model, tmp_path / "m", {name: np.full_like(array, value)})
                try:
                    assert 0 <= pixkin.load_model(path).classify(picture(1))[0].confidence <= 1
                except pixkin.PixkinError as error:
                    assert "damaged" in str(error)
