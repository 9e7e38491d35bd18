"""A short run scans in NumPy, and must find just what the kernel finds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixkin import ClusterTree
from pixkin.tree import buckets, full_scan
from pixkin.tuning import short_run

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(0, 3, shape),
    "far from the origin": lambda rng, shape: 1e4 + rng.normal(size=shape),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-22,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 2,
}


@pytest.fixture
def scans(monkeypatch):
    calls = []
    monkeypatch.setattr(buckets, "scan", lambda *given: calls.append(1) or full_scan.scan(*given))
    return calls


@given(
    kind=st.sampled_from(list(KINDS)),
    count=st.sampled_from([1, 7, 1500]),
    k=st.sampled_from([1, 10, 2000]),
    added=st.sampled_from([0, 5]),
    share=st.sampled_from([None, 0, 0.1, 0.9]),
    seed=st.integers(0, 99),
)
def test_a_scan_agrees_with_the_kernel(kind, count, k, added, share, seed):
    rng = np.random.default_rng(seed)
    vectors = KINDS[kind](rng, (count + added + 3, 12)).astype(np.float32)
    tree = ClusterTree.build(vectors[:count])
    tree.add(vectors[count:-3])
    tree.remove(rng.integers(count, size=seed % 3))
    allowed = None if share is None else rng.random(count + added) < share
    expected = tree.search(vectors[-4:], k, allowed=allowed)
    with short_run():
        distances, rows = tree.search(vectors[-4:], k, allowed=allowed)
    np.testing.assert_array_equal(rows, expected[1])
    np.testing.assert_allclose(distances, expected[0], rtol=1e-12)


def test_only_a_few_exact_searches_of_a_short_run_scan(scans):
    vectors = np.random.default_rng(0).normal(size=(5000, 8)).astype(np.float32)
    index = buckets.Index({"vectors": vectors})
    index.search(vectors[:1], 3)
    with short_run():
        index.search(vectors[:1], 3, beam=1)
        assert not scans
        index.search(vectors[:1], 3)
        assert len(scans) == 1
        assert index.search(vectors, 1)[1][:, 0].tolist() == list(range(5000))
        index.search(vectors[:1], 3)
    assert len(scans) == 1
