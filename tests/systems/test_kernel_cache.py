"""Numba's cache on disk never runs old or damaged code. Each run is a process of its own, as after an upgrade."""

import os
import subprocess
import sys

import pytest

from pixkin.parallel import worker_count

SOURCES = {
    "__init__": "",
    "constants": "import numpy as np\nSCALE = 2\nTABLE = np.array([10, 20])\nSHIFT = 0\n",
    "inner": "from pixkin.compiled import inline\n@inline\ndef step(x):\n    return x + 1\n",
    "middle": "from pixkin.compiled import kernel\nfrom toy.inner import step\n@kernel\ndef relay(x):\n"
    "    return step(x)\n",
    "outer": "from pixkin.compiled import kernel\nfrom toy import constants\nfrom toy.constants import SCALE, TABLE\n"
    "from toy.middle import relay\n@kernel\ndef run(x):\n    return SCALE * relay(x) + TABLE[x] + constants.SHIFT\n",
}


@pytest.fixture
def run(tmp_path):
    """Calls the outer kernel, and returns its result and whether it came from the cache."""
    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)

    def call():
        program = "from toy.outer import run; print(run(1), len(run.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        printed = subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path, env=environment)
        return tuple(map(int, printed.split()))

    assert call() == (24, False)
    return call


def test_a_change_in_another_file_is_noticed(run, tmp_path):
    assert run() == (24, True)
    for name, old, new, result in [
        ("constants", "SCALE = 2", "SCALE = 3", 26),
        ("constants", "20]", "30]", 36),
        ("constants", "SHIFT = 0", "SHIFT = 100", 136),
        ("inner", "x + 1", "x + 2", 139),
    ]:
        path = tmp_path / "toy" / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))
        assert run() == (result, False)


def test_a_damaged_cache_is_compiled_again(run, tmp_path):
    def garbled(data):
        middle = len(data) // 4  # inside the machine code, so that the file still unpickles
        return data[:middle] + bytes(byte ^ 255 for byte in data[middle : middle + 8]) + data[middle + 8 :]

    for pattern, damage in [("*.nbi", lambda data: b""), ("*.nbc", lambda data: b""), ("*.nbc", garbled)]:
        for path in (tmp_path / "cache").rglob(pattern):
            path.write_bytes(damage(path.read_bytes()))
        assert run() == (24, False)
    assert run() == (24, True)


def test_a_first_index_finds_its_kernels_compiled(samples, tmp_path):
    if worker_count(None) == 1:
        pytest.skip("With one core, nothing is compiled ahead")
    program = (
        "import sys, pixkin; from pixkin import compiled, warming; warming.compile_for_indexing()\n"
        "with compiled.at_first_compile(lambda: print('compiled')):\n"
        "    print(pixkin.Collection(sys.argv[1]).index(sys.argv[2]).added)"
    )
    command = [sys.executable, "-c", program, tmp_path / "c", samples / "cat"]
    assert subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}).split() == [b"24"]


def test_cached_kernels_run_without_the_compiler_and_others_can_be_compiled_after_them(tmp_path):
    program = (
        "import sys, numpy as np; from pixkin.images.resize_kernels import resize\n"
        "print(resize(np.full((9, 9, 3), 7, np.uint8), 4, 4).sum(), 'numba.np.linalg' in sys.modules)\n"
        "import numba; print(numba.njit(lambda x: np.sort(x)[0])(np.array([3, 2])))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, "-c", program], env=environment).split() for _ in range(2)]
    assert runs == [[b"336", b"True", b"2"], [b"336", b"False", b"2"]]
