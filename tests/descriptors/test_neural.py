import hashlib
import json
import shutil
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest
from helpers import counts, fill, picture, require, require_module, shared
from PIL import Image
from scipy.special import erf, softmax

import pixkin
from pixkin.descriptors import Block, get_descriptor, naming
from pixkin.descriptors.protocol import fingerprint
from pixkin.errors import CollectionError, ModelError


@pytest.fixture(autouse=True)
def _forget_models():
    require_module("onnxruntime")
    naming._part.cache_clear()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """A folder with a transformer of DINOv2-small's width, but two random layers and 4 x 4 places."""
    rng = np.random.default_rng(0)
    shapes = {"embeddings.patch_embeddings.projection": (384, 3, 14, 14), "layernorm": (384,)}
    made = {
        "embeddings.cls_token": rng.normal(size=(1, 1, 384)),
        "embeddings.position_embeddings": rng.normal(size=(1, 17, 384)),
    }
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        shapes |= {
            f"{layer}.attention.{name}": (384, 384)
            for name in ("attention.query", "attention.key", "attention.value", "output.dense")
        }
        shapes |= {
            f"{layer}.norm1": (384,),
            f"{layer}.norm2": (384,),
            f"{layer}.mlp.fc1": (96, 384),
            f"{layer}.mlp.fc2": (384, 96),
        }
        made |= {f"{layer}.layer_scale{number}.lambda1": rng.normal(size=384) for number in (1, 2)}
    for name, shape in shapes.items():
        made |= {
            f"{name}.weight": rng.normal(size=shape) / np.prod(shape[1:]) ** 0.5,
            f"{name}.bias": rng.normal(size=shape[0]) / 9,
        }
    folder = tmp_path_factory.mktemp("a+b")
    require_module("safetensors.numpy").save_file(
        {k: v.astype(np.float32) for k, v in made.items()}, folder / "model.safetensors"
    )
    return folder


def oracle(weights, pixels):
    def linear(x, name):
        return x @ weights[f"{name}.weight"].reshape(-1, x.shape[-1]).T + weights[f"{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    patches = [
        pixels[y : y + 14, x : x + 14].transpose(2, 0, 1).ravel() for y in range(0, 56, 14) for x in range(0, 56, 14)
    ]
    x = np.vstack(
        [weights["embeddings.cls_token"][0], linear(np.array(patches), "embeddings.patch_embeddings.projection")]
    )
    x = x + weights["embeddings.position_embeddings"][0]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        q, k, v = (
            np.split(linear(norm(x, f"{layer}.norm1"), f"{layer}.attention.attention.{n}"), 6, 1)
            for n in ("query", "key", "value")
        )
        heads = np.hstack([softmax(q[head] @ k[head].T / 8, axis=1) @ v[head] for head in range(6)])
        x = x + linear(heads, f"{layer}.attention.output.dense") * weights[f"{layer}.layer_scale1.lambda1"]
        hidden = linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        x = (
            x
            + linear(hidden * (1 + erf(hidden / 2**0.5)) / 2, f"{layer}.mlp.fc2")
            * weights[f"{layer}.layer_scale2.lambda1"]
        )
    return norm(x[0], "layernorm")


@pytest.mark.parametrize(("precision", "least"), [("float", 0.99999), ("int8", 0.99)])
def test_the_graph_matches_plain_numpy(weights, precision, least):
    pixels = np.random.default_rng(0).normal(size=(56, 56, 3)).astype(np.float32)
    expected = oracle(require_module("safetensors.numpy").load_file(weights / "model.safetensors"), pixels)
    found = get_descriptor(f"dinov2:size=56,precision={precision},weights={weights}").run(pixels)
    assert found @ expected / np.linalg.norm(expected) > least


def test_places_are_resized_with_keys_cubic_kernel():
    from pixkin.descriptors.transformer import _cubic

    np.testing.assert_allclose(_cubic(8, 4)[1], np.array([0, -3, 19, 19, -3, 0, 0, 0]) / 32)


def test_the_makers_weights_know_corel_and_work_offline(monkeypatch):
    paths = sorted(shared("corel1000").rglob("*.jpg"))[::20]
    try:
        vectors = pixkin.describe(paths, "dinov2:size=140")
    except ModelError as error:
        require(False, str(error))
    nearest = (vectors @ vectors.T - np.eye(50)).argmax(axis=1)
    assert np.mean(nearest // 5 == np.arange(50) // 5) > 0.85
    naming._part.cache_clear()
    for name in ("huggingface_hub.constants", "onnx", "safetensors"):
        monkeypatch.setitem(sys.modules, name, None)
    np.testing.assert_array_equal(pixkin.describe(paths[7], "dinov2:size=140"), vectors[7:8])


def test_vectors_depend_on_neither_company_nor_workers(weights):
    name, images = f"dinov2:size=42,weights={weights}", [picture(seed) for seed in range(9)]
    np.testing.assert_array_equal(
        pixkin.describe(images, name, workers=3)[4], pixkin.describe(images[4], name, workers=1)[0]
    )


def test_other_weights_have_another_fingerprint(weights, tmp_path):
    shutil.copytree(weights, tmp_path / "w")
    before = get_descriptor(f"dinov2:weights={tmp_path / 'w'}").settings
    data = (tmp_path / "w" / "model.safetensors").read_bytes()
    (tmp_path / "w" / "model.safetensors").write_bytes(data[:-4] + bytes(4))
    naming._part.cache_clear()
    assert get_descriptor(f"dinov2:weights={tmp_path / 'w'}").settings != before


def test_what_is_lacking_is_said_and_leaves_no_collection(cli, samples, weights, tmp_path, monkeypatch):
    def refused(*options):
        return cli("index", samples, *options, status=1).stderr

    monkeypatch.setattr(require_module("huggingface_hub.constants"), "HF_HUB_CACHE", tmp_path / "hub")
    monkeypatch.setattr(require_module("huggingface_hub.constants"), "HF_HUB_OFFLINE", True)
    assert "dinov2:weights=FOLDER" in refused("--descriptor", "dinov2")
    assert "multiple of 14" in refused("--descriptor", "dinov2:size=100")
    assert "CPU only" in refused("--device", "cuda")
    (tmp_path / "model.safetensors").write_text("no")
    assert "does not hold the weights" in refused("--descriptor", f"dinov2:weights={tmp_path}")
    monkeypatch.setattr(require_module("onnxruntime"), "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert "No GPU" in refused("--descriptor", f"dinov2:weights={weights}", "--device", "cuda")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert 'pip install ".[neural]"' in refused("--descriptor", f"dinov2:weights={weights}")
    assert not pixkin.Collection().path.exists()


@pytest.mark.parametrize("prefix", ["", "spectral+"])
def test_everything_works_on_signed_values(cli, samples, weights, tmp_path, monkeypatch, prefix):
    monkeypatch.chdir(tmp_path)
    cli("index", samples, "--descriptor", f"{prefix}dinov2:size=28,weights={weights}")
    query = samples / "cat" / "cat-01.jpg"
    with pixkin.Collection() as collection:
        best = collection.search(query.read_bytes())[0]
        assert (best.path, best.similarity) == (query, 1)
        collection.label({path: path.parent.name for path in samples.glob("*/*-0?.jpg")})
        assert np.mean([each.label == each.path.parent.name for each in collection.classify()]) > 0.75
        found = collection.factors()
        assert bool(found.attributes) == bool(prefix) and len(found.axes[0].low.images) == 6
        np.testing.assert_allclose(
            np.var([image.coordinates for image in found.images], axis=0), [a.inertia for a in found.axes], 1e-3
        )
        assert sum(theme.share for theme in collection.explain(query, query).themes) == pytest.approx(1, 1e-4)
    for command in (["tree", "--out", "t.png"], ["factors"], ["duplicates"], ["export", "vectors", "v.npy"], ["check"]):
        cli(*command)
    np.testing.assert_array_equal(np.load("v.npy")[48], pixkin.describe(query, collection.descriptor)[0])


def test_adding_a_descriptor_keeps_labels_and_searches_going(indexed, samples, weights, tmp_path, monkeypatch):
    monkeypatch.setattr("pixkin.indexing.recording.COMMIT_SECONDS", 0)
    (away,) = fill(tmp_path / "drive", [1])
    indexed.index(away.parent)
    indexed.label({away: "away", (query := samples / "cat" / "cat-01.jpg"): "cat"})
    away.parent.rename(tmp_path / "unplugged")
    indexed.index()
    wanted, before, other = (
        f"spectral+dinov2:size=28,weights={weights}",
        indexed.search(query, by="look"),
        pixkin.Collection(),
    )

    def interrupt(stage, done, total):
        if (stage, done) == ("Describing", 100):
            assert other.search(query, by="look") == before
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        indexed.change_descriptor(wanted, progress=interrupt)
    assert indexed.check().ok and counts(indexed.index()) == {"unchanged": 240, "missing": 1}
    totals = set()
    monkeypatch.setattr(get_descriptor("spectral"), "describe", None)  # what is stored is not described again
    indexed.change_descriptor(wanted, progress=lambda stage, done, total: stage == "Describing" and totals.add(total))
    monkeypatch.undo()
    assert totals == {140} and other.descriptor.name == wanted
    assert other.search(query, by="look") != before and other.classify(query)[0].label == "cat"
    (tmp_path / "unplugged").rename(away.parent)
    indexed.index()
    assert indexed.search(picture(1), k=1)[0].label == "away"
    indexed.change_descriptor("spectral")
    assert indexed.check().ok and len(indexed.labels()) == 2


@pytest.mark.parametrize("channels_last", [False, True])
def test_a_users_own_onnx_file(cli, tmp_path, channels_last):
    onnx = require_module("onnx")
    shape = ["n", 8, 8, 3] if channels_last else ["n", 3, 8, 8]
    ends = [[onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)] for name in ("in", "out")]
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["in"], ["out"])], "same", *ends)
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8),
        tmp_path / "m.onnx",
    )
    name = f"{tmp_path / 'm.onnx'}:size=8,mean=0.5,std=1/2/1"
    np.testing.assert_allclose(
        pixkin.describe(Image.new("RGB", (9, 9), "red"), name)[0], [2 / 3, -1 / 3, -2 / 3], atol=1e-3
    )
    paths = fill(tmp_path / "images", range(30))
    assert (
        "failed on"
        in cli("index", paths[0].parent, "--descriptor", tmp_path / "m.onnx", "-c", tmp_path / "no", status=1).stderr
    )
    cli("index", paths[0].parent, "--descriptor", name)
    assert pixkin.Collection().search(paths[3].read_bytes())[0].path == paths[3]


def test_a_users_own_object(samples):
    class Corners:
        name, settings, area, dtype = "corners", "1", 64, np.float32
        blocks = (Block("corners", tuple(map(str, range(12))), signed=True),)

        def describe(self, picture):
            return picture.resized(2, 2).ravel() - 128.0

    with pixkin.Collection(descriptor=Corners()) as collection:
        collection.index(samples)
        assert collection.search(samples / "galaxies" / "galaxies-01.jpg")[0].path.parent.name == "galaxies"


def test_a_network_sees_the_sides_of_a_wide_picture(weights, tiny_siglip):
    plain = picture(0).resize((300, 100))
    marked = plain.copy()
    marked.paste("red", (0, 0, 80, 100))
    for name, same in (("dinov2:size=56", False), ("dinov2:size=56,crop=0.875", True)):
        assert np.array_equal(*pixkin.describe([plain, marked], f"{name},weights={weights}")) == same
    assert not np.array_equal(*pixkin.describe([plain, marked], tiny_siglip))
    assert ",crop=0," in get_descriptor("any.onnx").name


@pytest.mark.parametrize("prefix", ["", "spectral+"])
def test_a_collection_of_middle_squares_keeps_them_until_it_is_changed(weights, tmp_path, decodes, prefix):
    network, paths = f"dinov2:size=28,weights={weights}", fill(tmp_path / "in", range(12))
    name, square = prefix + network, get_descriptor(f"{network},crop=0.875")
    with pixkin.Collection(descriptor=f"{name},crop=0.875") as made:
        made.index(paths[0].parent)
    # Name everything as pixkin 0.1.0 did.
    older = hashlib.sha256(f"1 {network} {32 * 32} {square.settings}".encode()).hexdigest()[:16]
    with closing(sqlite3.connect(made.path / "catalog.sqlite")) as catalog, catalog:
        catalog.execute(f"ALTER TABLE vectors_{fingerprint(square)} RENAME TO vectors_{older}")
        catalog.execute(
            "UPDATE descriptors SET name = ?, fingerprint = ? WHERE name = ?", (network, older, square.name)
        )
        catalog.execute("UPDATE settings SET value = ? WHERE key = 'descriptor'", (json.dumps([name, None]),))

    def assert_holds(pictures, descriptor):
        files = [item.path for item in pictures.pictures()]
        np.testing.assert_array_equal(pictures.vectors(), pixkin.describe(files, descriptor))
        assert pictures.search(paths[3].read_bytes())[0].similarity == 1 and pictures.check().ok

    def interrupt(stage, done, total):
        if stage == "Describing":
            raise KeyboardInterrupt

    decodes.clear()
    fill(tmp_path / "in", [12])
    for asked in (None, name):
        with pixkin.Collection(descriptor=asked) as pictures:
            pictures.index()
            assert_holds(pictures, f"{name},crop=0.875")
    assert len(decodes) == 1
    with pytest.raises(CollectionError, match="--change-descriptor"):
        pixkin.Collection(descriptor=f"{name},crop=0")
    with pixkin.Collection() as pictures:
        with pytest.raises(KeyboardInterrupt):
            pictures.change_descriptor(name, progress=interrupt)
        assert_holds(pictures, f"{name},crop=0.875")
        pictures.change_descriptor(name)
    with pixkin.Collection() as pictures:
        assert pictures.descriptor.name == name
        assert_holds(pictures, name)
