"""Bad arguments and faulty descriptors end in a PixkinError that says what is wrong."""

import doctest
from pathlib import Path

import numpy as np
import pytest
from helpers import fill, picture, require_module
from hypothesis import given, settings
from hypothesis import strategies as st

import pixkin
from pixkin import descriptors
from pixkin.descriptors import Block, filter_bank, protocol
from pixkin.descriptors.dinov2 import Dinov2
from pixkin.descriptors.filter_bank import GXX, Filter, FilterBank, equal_bins, gabor
from pixkin.descriptors.neural import OnnxModel
from pixkin.errors import ImageError, InputError
from pixkin.images.decode import decode_region

IMAGE = picture(1)
ODD = [
    None, True, -1, 0, 1, 3, 2.5, 12.0, 10**30, 10**400, 1e300, 1e-300, float("nan"), float("inf"), 1j, "", "x", "3",
    "a\0b", "~a\0", "\ud800", b"", b"abcd", Path("a\0b"), np.int8(3), np.float32(2), np.array(3), np.zeros(4),
    np.ones((2, 2)), np.array(["a", "b"]), np.full((2, 2), None), {}, {1, 2}, {"a": 1}, object(), int, FilterBank, len,
]  # fmt: skip
VALUES = st.recursive(st.sampled_from(ODD), lambda inner: st.lists(inner, max_size=4), max_leaves=4)


def used(descriptor):
    return pixkin.describe(IMAGE, descriptor)


CALLS = {
    "describe": (pixkin.describe, {"images": IMAGE, "descriptor": "spectral", "workers": 1, "device": "cpu"}),
    "decode_region": (lambda **given: decode_region(area=99, **given), {"image": IMAGE, "region": (1, 2, 30, 40)}),
    "Block": (Block, {"name": "b", "bins": ["x"], "weight": 1, "theme": None, "signed": False, "named": True}),
    "Filter": (lambda **given: used(FilterBank([Filter(**given)])), {"name": "f", "kernel": [[1]], "edges": [0]}),
    "with_equal_bins": (GXX.with_equal_bins, {"count": 5}),
    "FilterBank": (
        lambda **given: used(FilterBank(**given)),
        {"filters": [GXX], "name": "b", "roots": True, "area": 400, "dtype": np.float32},
    ),
    "gabor": (lambda **given: Filter("g", gabor(**given)), {"degrees": 0, "wavelength": 6, "sigma": 2, "size": 9}),
    "equal_bins": (equal_bins, {"low": 0, "high": 9, "count": 3}),
    "OnnxModel": (
        lambda **given: OnnxModel(**given).area,
        {"path": "m.onnx", "size": 8, "crop": 1, "mean": 0, "std": 1, "device": "cpu"},
    ),
    "Dinov2": (lambda **given: Dinov2(**given).name, {"size": 28, "precision": "float", "weights": None}),
}


class Mean:
    name, settings, area, dtype = "mean", "1", 64, np.float32
    blocks = (Block("mean", ("red", "green", "blue")),)

    def __init__(self, **changes):
        vars(self).update(changes)

    def describe(self, picture):
        return picture.pixels.mean(axis=(0, 1))


CALLS["own object"] = (
    lambda **given: used(Mean(**given)),
    {"name": "m", "area": 9, "dtype": "f4", "blocks": Mean.blocks},
)
CALLS["own values"] = (lambda values: used(Mean(describe=lambda _: values)), {"values": [1, 2, 3]})


def succeeds_or_explains(function, arguments):
    try:
        function(**arguments)
    except pixkin.PixkinError as error:
        assert str(error)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CALLS)
def test_one_odd_argument_raises_only_pixkins_errors(name):
    function, good = CALLS[name]
    function(**good)
    for key in good:
        for value in ODD:
            succeeds_or_explains(function, good | {key: value})


@settings(max_examples=400)
@given(st.sampled_from(list(CALLS)), st.data())
def test_any_odd_arguments_raise_only_pixkins_errors(name, data):
    function, good = CALLS[name]
    succeeds_or_explains(function, good | data.draw(st.dictionaries(st.sampled_from(list(good)), VALUES, min_size=1)))


@pytest.mark.parametrize(
    "bad", [{"workers": 0}, {"workers": 2.0}, {"workers": True}, {"progress": None}, {"images": [IMAGE, 5]}]
)
def test_describe_refuses_before_any_work(bad):
    calls = []
    with pytest.raises(InputError):
        pixkin.describe(**{"images": [IMAGE], "descriptor": Mean(describe=calls.append), "workers": 1} | bad)
    assert not calls


def test_numpy_integers_are_integers():
    plain = FilterBank([Filter("g", gabor(30, size=5), equal_bins(-9, 9, 4))], area=900)
    numpy = FilterBank(
        [Filter("g", gabor(np.int8(30), size=np.uint8(5)), equal_bins(-9, 9, np.int64(4)))], area=np.int16(900)
    )
    assert protocol.fingerprint(numpy) == protocol.fingerprint(plain)
    np.testing.assert_array_equal(pixkin.describe(IMAGE, numpy, workers=np.int64(2)), used(plain))
    large = picture(1, (300, 300))  # 200 + 100 overflows a uint8
    part = decode_region(large, 10**6, np.array([200, 200, 100, 100], np.uint8))
    np.testing.assert_array_equal(part.pixels, np.asarray(large)[200:, 200:])


@pytest.mark.parametrize(
    "region", [(0, 0, 5), (np.nan, 0, 5, 5), (0, 0, np.inf, 5), (0, 0, 5, np.nan), ("0", 0, 5, 5), "1234", b"1234", 5]
)
def test_a_bad_region_is_refused_before_the_file_is_read(region):
    with pytest.raises(InputError, match="four finite numbers"):
        decode_region("absent.jpg", 99, region)


@pytest.mark.parametrize("path", ["a\0.jpg", "~a\0", Path("a\0.jpg"), "\ud800.jpg"], ids=range(4))
def test_an_impossible_path_is_an_image_error(path):
    with pytest.raises(ImageError, match="no file can have that name"):
        pixkin.describe(path)


@pytest.mark.parametrize(
    ("dtype", "value"), [(np.float32, np.nan), (np.float32, -np.inf), (np.float16, 1e6), (np.uint8, np.nan)]
)
def test_a_value_that_is_not_finite_names_its_file(tmp_path, dtype, value):
    paths = fill(tmp_path, range(3))
    picture(1, (50, 50)).save(paths[1])
    faulty = Mean(dtype=dtype, describe=lambda picture: [1, value if picture.width == 50 else 1, 1])
    with pytest.raises(ImageError, match=r"1\.jpg: the descriptor mean gave a value that is NaN or infinite"):
        pixkin.describe(paths, faulty)
    with pytest.raises(ImageError, match="the image at index 1"):
        pixkin.describe([path.read_bytes() for path in paths], faulty)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_infinity_from_a_model_names_its_file(tmp_path):
    onnx = require_module("onnx")
    ends = [[onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 3, 8, 8])] for name in ("in", "out")]
    graph = onnx.helper.make_graph([onnx.helper.make_node("Log", ["in"], ["out"])], "log", *ends)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, tmp_path / "log.onnx")
    name = f"{tmp_path / 'log.onnx'}:size=8,mean=0,std=1"
    assert np.isfinite(pixkin.describe(np.full((9, 9), 99, np.uint8), name)).all()
    IMAGE.point(lambda _: 0).save(tmp_path / "black.png")
    with pytest.raises(ImageError, match=r"black\.png.*NaN or infinite"):
        pixkin.describe(tmp_path / "black.png", name)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
@pytest.mark.parametrize("values", [np.ones(2, np.uint8), np.ones((3, 1)), [np.nan], [1, -1, 1], None, "abc"], ids=str)
def test_a_wrong_shape_or_sign_is_the_descriptors_fault(dtype, values):
    with pytest.raises(InputError, match="The descriptor mean"):
        used(Mean(dtype=dtype, describe=lambda _: values))


@pytest.mark.parametrize("module", [descriptors, filter_bank, protocol], ids=lambda module: module.__name__)
def test_the_docstrings_examples_run(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed
