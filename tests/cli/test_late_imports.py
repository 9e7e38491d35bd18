"""Short commands load only what they need. If one of these fails, import the module where it is used."""

import subprocess
import sys

import pytest

PROGRAM = "import atexit, sys; atexit.register(lambda: print('\\n', *sys.modules)); from pixkin.cli import main; main()"
LIBRARIES = {"numba", "scipy", "sklearn", "matplotlib", "cv2", "fastapi", "jinja2", "bs4", "pyproj", "onnxruntime"}
DECODERS = {"simplejpeg", "tifffile", "imagecodecs", "pillow_heif", "pixkin.images.readers"}
OTHER_JOBS = {
    f"pixkin.{name}"
    for name in ("audit.checklist", "copies", "drawing", "export", "indexing.updating", "segmentation", "web")
}


def loaded_by(*words):
    done = subprocess.run([sys.executable, "-c", PROGRAM, *words], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize("taught", [False, True])
def test_looking_at_a_collection_loads_nothing_heavy(indexed, samples, taught):
    if taught:
        indexed.label({each: each.parent.name for each in samples.glob("*/*-0[12].jpg")})
    for words in (["search", samples / "cat" / "cat-05.jpg"], ["list"], ["info"]):
        loaded = loaded_by(*words)
        assert "pixkin.collection" in loaded
        assert not loaded & (LIBRARIES | DECODERS | OTHER_JOBS | {"pixkin.cli.export"}), words[0]


def test_a_rescan_that_finds_nothing_loads_no_kernel(indexed):
    assert not loaded_by("index") & LIBRARIES


def test_indexing_does_without_scipy(samples, tmp_path):
    index = ["index", samples, "-c"]
    loaded_by(*index, tmp_path / "first.pixkin")  # Numba's compiler needs SciPy, so the kernels must be in its cache
    loaded = loaded_by(*index, tmp_path / "second.pixkin")
    assert "numba" in loaded
    assert "scipy.linalg" not in loaded


def test_help_loads_not_even_numpy():
    assert not loaded_by("--help") & (LIBRARIES | {"numpy", "PIL", "pixkin.collection"})
