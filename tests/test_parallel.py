import itertools
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import threadpoolctl

from pixkin import PixkinError
from pixkin.parallel import one_blas_thread, ordered_map, worker_count


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_results_keep_their_order(workers):
    assert list(ordered_map(lambda n: time.sleep(n % 3 / 5000) or n, range(300), workers)) == list(range(300))


def test_look_ahead_is_bounded():
    source = itertools.count()
    results = ordered_map(abs, source, 2)
    assert list(itertools.islice(results, 5000))[-1] == 4999
    results.close()
    assert next(source) < 5000 + 1000


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda n: 1 / n, [2, 1, 0], 2))


def test_no_workers_is_refused():
    with pytest.raises(PixkinError, match="1 or more"):
        list(ordered_map(abs, [1], 0))


# A new process, since SciPy must not be loaded yet. It prints the most threads of any BLAS at each point.
_BLAS_PROBE = """
import sys
import numpy as np
import threadpoolctl
import pixkin
from PIL import Image
from pixkin.factors import correspondence

def threads():
    return [each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"]

for number, pixels in enumerate(np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)):
    Image.fromarray(pixels).save(f"{sys.argv[1]}/{number}.png")
before, during, solve = threads(), [], correspondence.rough_leading_eigen
correspondence.rough_leading_eigen = lambda *arguments: during.extend(threads()) or solve(*arguments)
with pixkin.Collection(f"{sys.argv[1]}/a.pixkin") as pictures:
    pictures.index(sys.argv[1])
    pictures.index(progress=lambda *step: during.extend(threads()))
print(max(before), max(during), min(threads()))
"""


def test_blas_has_one_thread_within_a_call_and_the_hosts_own_after_it(tmp_path):
    if worker_count(None) < 2:
        pytest.skip("BLAS has one thread on one core anyway")
    settings = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", _BLAS_PROBE, tmp_path], env=settings, capture_output=True, text=True)
    assert done.stdout.split() == ["2", "1", "2"], done.stderr


def test_any_thread_can_set_the_blas_limit_and_any_other_can_lift_it():
    def threads():
        return {
            each["num_threads"] for each in threadpoolctl.threadpool_info() if "scipy_openblas64" in each["filepath"]
        }

    if not threads():
        pytest.skip("NumPy does not use its own OpenBLAS")
    with threadpoolctl.threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        with ExitStack() as first:
            other.submit(first.enter_context, one_blas_thread()).result()
            assert threads() == {1}
        assert threads() == {2}
