import itertools
import time

import pytest

from pixkin import PixkinError
from pixkin.parallel import ordered_map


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
