"""A network is known by its weights, wherever they lie, and leaves the host program's environment alone."""

import hashlib
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from helpers import counts, fill, picture, require_module

import pixkin
from pixkin.descriptors import get_descriptor, naming, neural
from pixkin.descriptors.protocol import fingerprint
from pixkin.errors import CollectionError, ModelError


def save_model(folder, seed):
    """A 1 x 1 convolution whose weights are in a second file. Returns the descriptor's name."""
    onnx = require_module("onnx")
    require_module("onnxruntime")
    weights = onnx.numpy_helper.from_array(np.random.default_rng(seed).normal(size=(16, 3, 1, 1)).astype("f"), "w")
    ends = [
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, channels, 8, 8])]
        for name, channels in (("in", 3), ("out", 16))
    ]
    graph = onnx.helper.make_graph([onnx.helper.make_node("Conv", ["in", "w"], ["out"])], "mix", *ends, [weights])
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    folder.mkdir(exist_ok=True)
    (folder / "m.onnx.data").unlink(missing_ok=True)
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="m.onnx.data", size_threshold=0)
    naming._part.cache_clear()
    return f"{folder / 'm.onnx'}:size=8"


@pytest.fixture(params=["new", "format 1"])
def made(request, tmp_path, decodes):
    """The default collection, made with the model in `tmp_path / "model"`. Its table may have format 1's name."""
    descriptor = get_descriptor(save_model(tmp_path / "model", 0))
    with pixkin.Collection(descriptor=descriptor) as collection:
        collection.index(fill(tmp_path / "in", range(20))[0].parent)
    if request.param == "format 1":
        first_file = hashlib.sha256(descriptor.path.read_bytes()).hexdigest()
        old = hashlib.sha256(f"1 {descriptor.name} {descriptor.area} {first_file}".encode()).hexdigest()[:16]
        with closing(sqlite3.connect(collection.path / "catalog.sqlite")) as catalog, catalog:
            catalog.execute(f"ALTER TABLE vectors_{fingerprint(descriptor)} RENAME TO vectors_{old}")
            catalog.execute("UPDATE descriptors SET fingerprint = ? WHERE name = ?", (old, descriptor.name))
    decodes.clear()


def test_new_weights_in_the_second_file_describe_everything_again(made, tmp_path, decodes):
    assert counts(pixkin.Collection().index()) == {"unchanged": 20} and not decodes
    graph = (tmp_path / "model" / "m.onnx").read_bytes()
    name = save_model(tmp_path / "model", 1)
    assert (tmp_path / "model" / "m.onnx").read_bytes() == graph
    with pixkin.Collection() as collection:
        collection.index()
        files = [item.path for item in collection.pictures()]
        np.testing.assert_array_equal(collection.vectors(), pixkin.describe(files, name))


def test_a_moved_model_is_the_same_model(made, tmp_path, decodes):
    (tmp_path / "model").rename(tmp_path / "moved")
    naming._part.cache_clear()
    with pytest.raises(ModelError, match="If it has moved"):
        pixkin.Collection().search(picture(3))
    moved = f"{tmp_path / 'moved' / 'm.onnx'}:size=8"
    assert counts(pixkin.Collection(descriptor=moved).index()) == {"unchanged": 20} and not decodes
    assert pixkin.Collection().search(picture(3), k=1)[0].path.name == "3.jpg"
    for other in (save_model(tmp_path / "other", 1), f"{moved},mean=0"):
        with pytest.raises(CollectionError, match="uses the descriptor"):
            pixkin.Collection(descriptor=other).index()


def test_a_library_is_imported_with_telemetry_off(tmp_path, monkeypatch):
    (tmp_path / "a_runtime.py").write_text("import os\nSEEN = os.environ['ORT_DISABLE_TELEMETRY']")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    assert neural.imported("a_runtime").SEEN == "1"
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "0"


def test_the_hosts_environment_stays_as_it_was(tmp_path):
    program = """
import os, sys, numpy
before = dict(os.environ)
import pixkin
pixkin.describe(numpy.zeros((9, 9, 3), "uint8"), sys.argv[1])
assert os.environ.items() >= before.items() and "HF_HUB_DISABLE_TELEMETRY" not in os.environ
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "true"}
    environment.pop("HF_HUB_DISABLE_TELEMETRY", None)
    subprocess.run([sys.executable, "-c", program, save_model(tmp_path / "model", 0)], env=environment, check=True)


def test_a_name_without_a_crop_opens_a_collection_of_middle_squares(tmp_path):
    name = save_model(tmp_path / "model", 0)
    pixkin.Collection(descriptor=f"{name},crop=0.875").index(fill(tmp_path / "in", range(3))[0].parent)
    assert pixkin.Collection(descriptor=name).descriptor.crop == 0.875
    with pytest.raises(CollectionError, match="uses the descriptor"):
        pixkin.Collection(descriptor=f"{name},crop=0")
