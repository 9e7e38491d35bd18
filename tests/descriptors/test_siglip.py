import shutil
import string
import subprocess
import sys

import numpy as np
import pytest
import tiny_siglip as tiny
from helpers import fill, picture, require_module
from hypothesis import given
from hypothesis import strategies as st

import pixkin
from pixkin.descriptors import get_descriptor, naming, published, siglip
from pixkin.descriptors.protocol import fingerprint
from pixkin.descriptors.sums import text_part
from pixkin.errors import InputError, ModelError

PRECISIONS = pytest.mark.parametrize(("precision", "least"), [("float", 0.99999), ("int8", 0.995)])


@pytest.fixture(autouse=True)
def _forget_models():
    naming._part.cache_clear()


@PRECISIONS
def test_the_image_tower_matches_plain_numpy(tiny_siglip, precision, least):
    descriptor, oracle = get_descriptor(f"{tiny_siglip},precision={precision}"), tiny.Oracle()
    images = [picture(seed).resize(size) for seed, size in enumerate([(224, 224), (400, 150), (40, 90)])]
    cosines = pixkin.describe(images, descriptor) @ np.array(list(map(oracle.image, images))).T
    assert cosines.diagonal().min() > least - 1e-4  # the vectors have been through float16
    assert cosines[~np.eye(3, dtype=bool)].max() < least - 1e-4


@PRECISIONS
def test_the_text_tower_matches_plain_numpy(tiny_siglip, precision, least):
    texts = {
        "A  RED\tbus.": ["▁a", "▁red", "▁bus"],
        "<x/y>, the cat's": ["▁", "x", "y", "▁the", "▁cat", "s"],
        "cat é": ["▁cat", "▁", "<0xC3>", "<0xA9>"],
        "猫": ["▁", "<0xE7>", "<0x8C>", "<0xAB>"],
        "bus " * 63: ["▁bus"] * 63,
    }
    found = get_descriptor(f"{tiny_siglip},precision={precision}").describe_text(list(texts))
    cosines = found @ np.array(list(map(tiny.Oracle().text, texts.values()))).T
    assert found.dtype == np.float32 and cosines.diagonal().min() > least
    assert cosines[0, -1] < least


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["bus " * 64], "at most 64 tokens"),
        (["cat", "x" * 10**7], "at most 64 tokens"),
        ([""], "no words"),
        ([" ?! "], "no words"),
        (["🐱 🚌"], "emoji"),
        (["caf\udce9"], "not valid Unicode"),
        ("cat", "a list of texts"),
        ([3], "text"),
    ],
)
def test_text_that_cannot_be_read_whole_is_refused(tiny_siglip, texts, message):
    with pytest.raises(InputError, match=message):
        get_descriptor(tiny_siglip).describe_text(texts)


def test_any_text_gives_a_unit_vector_of_its_own_or_a_refusal(tiny_siglip):
    descriptor = get_descriptor(tiny_siglip)
    assert descriptor.describe_text([]).shape == (0, tiny.WIDTH)

    @given(st.text(max_size=30) | st.text(string.printable, max_size=80))
    def check(text):
        try:
            (alone,) = descriptor.describe_text([text])
        except InputError:
            assert len(text) > 12 or not any(map(str.isalnum, text))
            return
        assert np.linalg.norm(alone) == pytest.approx(1, 1e-5)
        np.testing.assert_array_equal(descriptor.describe_text(["cat", f" {text}!"])[1], alone)

    check()


def test_each_tower_is_loaded_alone(tiny_siglip, tmp_path):
    def built():
        return [path.name.startswith("siglip-text") for path in published.cache_folder().glob("siglip-*")]

    pixkin.Collection(descriptor=f"spectral+{tiny_siglip}").index(fill(tmp_path / "in", range(5))[0].parent)
    assert built() == [False]
    shutil.rmtree(published.cache_folder())
    naming._part.cache_clear()
    text_part(pixkin.Collection().descriptor).describe_text(["cat"])
    assert built() == [True]


def test_a_later_query_neither_hashes_nor_imports_what_builds(tiny_siglip):
    get_descriptor(tiny_siglip).describe_text(["cat"])
    program = (
        "import hashlib, sys; hashlib.file_digest = None; from pixkin.descriptors import get_descriptor;"
        "get_descriptor(sys.argv[1]).describe_text(['cat']);"
        "print(*{'onnx', 'huggingface_hub', 'httpx', 'numba'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", program, tiny_siglip]).strip()


@pytest.mark.parametrize("name", ["weights.bin", "tokens.npy", "graph.onnx"])
def test_a_cache_that_has_lost_a_file_is_built_again(tiny_siglip, name):
    before = siglip.Siglip(weights=tiny_siglip.partition("=")[2]).describe_text(["cat"])
    next(published.cache_folder().glob(f"siglip-text-*/{name}")).unlink()
    np.testing.assert_array_equal(get_descriptor(tiny_siglip).describe_text(["cat"]), before)


def test_the_makers_model_is_known_without_its_files(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub.constants", None)
    both = get_descriptor("siglip+spectral")
    assert both.name == "spectral+siglip" and text_part(get_descriptor("spectral+dinov2")) is None
    assert len(text_part(both).blocks[0].bins) == 768
    assert fingerprint(text_part(both)) == "cb0c1c5c93cea468"  # stored vectors serve only while this stays


def test_a_folder_with_other_contents_is_refused(tiny_siglip, tmp_path):
    with pytest.raises(ModelError, match="Cannot read the model"):
        pixkin.describe(picture(0), f"siglip:weights={tmp_path}")
    weights = tiny.weights()
    weights["vision_model.embeddings.position_embedding.weight"] = np.zeros((25, tiny.WIDTH), np.float32)
    require_module("safetensors.numpy").save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match="not for pictures of 224 by 224"):
        pixkin.describe(picture(0), f"siglip:weights={tmp_path}")
    with pytest.raises(ModelError, match=r"tokenizer\.json"):
        get_descriptor(f"siglip:weights={tmp_path}").describe_text(["cat"])
    assert not list(published.cache_folder().glob("siglip-*"))
