import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from pixkin import ClusterTree, PixkinError
from pixkin.tree import hierarchy

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "clustered": lambda rng, shape: (
        rng.normal(size=(9, shape[1]))[rng.integers(9, size=shape[0])] + rng.normal(size=shape) / 30
    ),
    "ties": lambda rng, shape: rng.integers(0, 3, shape).astype(float),
    "far from the origin": lambda rng, shape: 1e4 + rng.normal(size=shape),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-12,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 2,
}


def blobs(count, width=8, seed=0):
    return KINDS["clustered"](np.random.default_rng(seed), (count, width))


def assert_exact(found, queries, vectors, k, rows=None):
    rows = np.arange(len(vectors)) if rows is None else rows
    distances, indices = found
    every = cdist(queries, vectors)
    np.testing.assert_allclose(distances, np.sort(every[:, rows])[:, :k], rtol=1e-9)
    np.testing.assert_allclose(np.take_along_axis(every, indices, axis=1), distances, rtol=1e-9)
    assert np.isin(indices, rows).all() and all(len(set(each)) == len(each) for each in indices.tolist())


@pytest.mark.parametrize("count", [2, 3, 50, 5000])
def test_it_equals_scipys_ward(count):
    vectors = blobs(count)
    np.testing.assert_allclose(ClusterTree.build(vectors).linkage(), scipy_hierarchy.ward(vectors))


@settings(max_examples=120)
@given(
    st.sampled_from(list(KINDS)),
    st.sampled_from([1, 2, 70, 900, 2500]),
    st.sampled_from([1, 3, 8, 21]),
    st.sampled_from([1, 10, 300]),
    st.sampled_from([np.float32, np.float64]),
    st.integers(0, 999),
)
def test_exact_equals_brute_force_also_after_changes(kind, count, width, k, dtype, seed):
    rng = np.random.default_rng(seed)
    drawn = KINDS[kind](rng, (count + 30, width)).astype(dtype)
    vectors, queries = drawn[: count + 20], np.concatenate([drawn[-15:], drawn[:3], drawn[:2] * 50])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hierarchy, "EXACT_UP_TO", 1000)
        tree = ClusterTree.build(vectors[:count])
    assert_exact(tree.search(queries, k), queries, vectors[:count], k)
    assert tree.add(vectors[count:]).tolist() == list(range(count, count + 20))
    tree.remove(removed := np.flatnonzero(rng.random(len(vectors)) < rng.random()))
    live = np.setdiff1d(np.arange(len(vectors)), removed)
    assert len(tree) == len(live) and sorted(tree.root.members) == live.tolist()
    assert_exact(tree.search(queries, k), queries, vectors, k, live)
    allowed = rng.random(len(vectors)) < 0.6
    assert_exact(tree.search(queries, k, allowed=allowed), queries, vectors, k, live[allowed[live]])
    for search in (lambda: tree.search(queries, k, beam=1), lambda: tree.descend(queries, k)):
        rows = search()[1]
        assert rows.shape == (20, min(k, len(live))) and np.isin(rows, live).all()


def test_a_wider_beam_finds_more():
    vectors, queries = np.split(np.random.default_rng(0).normal(size=(20_100, 12)).astype(np.float32), [20_000])
    tree = ClusterTree.build(vectors)
    truth = tree.search(queries, 10)[1]
    assert_exact(tree.search(queries, 10, workers=3), queries, vectors, 10)
    recalls = [(tree.search(queries, 10, beam)[1][:, :, None] == truth[:, None]).sum() / 1000 for beam in (1, 8, 999)]
    assert recalls[0] < 0.7 < recalls[1] < recalls[2] == 1


def test_greedy_descent_is_the_papers():
    vectors, queries = blobs(300, seed=1), blobs(20, seed=2)
    root = scipy_hierarchy.to_tree(scipy_hierarchy.ward(vectors))
    for query, found in zip(queries, ClusterTree.build(vectors).descend(queries, 7)[1], strict=True):
        node = child = root
        while child.count >= 7:
            node = child
            child = min(
                node.left, node.right, key=lambda n: np.linalg.norm(vectors[n.pre_order()].mean(axis=0) - query)
            )
        members = np.array(node.pre_order())
        assert found.tolist() == members[np.argsort(cdist([query], vectors[members])[0])[:7]].tolist()


@pytest.mark.parametrize("count", [700, 9000])
def test_nodes_know_their_code_centre_variance_and_members(count):
    tree = ClusterTree.build(vectors := blobs(count))
    assert scipy_hierarchy.is_valid_linkage(tree.linkage()) and scipy_hierarchy.is_monotonic(tree.linkage())
    for nodes in (tree.cut(depth=3), tree.cut(size=40), tree.cut(clusters=30)):
        assert sorted(np.concatenate([node.members for node in nodes])) == list(range(count))
        for node in nodes[:: 1 + len(nodes) // 30]:
            assert tree.node(node.code) == node
            np.testing.assert_allclose(node.centre, vectors[node.members].mean(axis=0))
            assert node.variance == pytest.approx(vectors[node.members].var(axis=0).sum())
    assert {len(node.code) for node in tree.cut(depth=3)} == {3}
    assert all(node.size <= 40 < tree.node(node.code[:-1]).size for node in tree.cut(size=40))
    clusters = np.empty(count)
    for number, node in enumerate(tree.cut(clusters=30)):
        clusters[node.members] = number
    assert adjusted_rand_score(clusters, scipy_hierarchy.fcluster(tree.linkage(), 30, "maxclust")) == 1


def test_a_large_tree_is_nearly_as_tight_as_wards(monkeypatch):
    def inertia():
        return sum(node.variance * node.size for node in ClusterTree.build(blobs(4000)).cut(clusters=40))

    exact = inertia()
    monkeypatch.setattr(hierarchy, "EXACT_UP_TO", 100)
    assert inertia() < 1.03 * exact


def test_isolated_vectors_stay_alone():
    vectors = np.concatenate([blobs(200), blobs(200)[:2] + np.array([[0.2], [-0.4]])])
    assert min(node.size for node in ClusterTree.build(vectors).cut(clusters=6)) > 1
    tree = ClusterTree.build(vectors, threshold=0.3)
    assert tree.isolated.tolist() == [200, 201]
    assert [node.members.tolist() for node in tree.cut(clusters=6) if node.size == 1] == [[201], [200]]
    assert tree.root.variance == pytest.approx(vectors.var(axis=0).sum())
    assert len(ClusterTree.build(vectors, threshold=0).cut(clusters=202)) == 202


def test_many_identical_vectors():
    tree = ClusterTree.build(np.ones((100_000, 4), np.float32))
    distances, rows = tree.search(np.ones((1, 4)), 5)
    assert (distances.tolist(), rows.tolist()) == ([[0] * 5], [[0, 1, 2, 3, 4]])
    assert (len(tree.cut(clusters=50)), tree.root.variance, tree.descend(np.ones((1, 4)), 3)[1].size) == (50, 0, 3)


def test_a_chain_is_no_trouble():
    vectors = (np.arange(1500.0) ** 2)[:, None]
    tree = ClusterTree.build(vectors, threshold=1)
    assert max(len(node.code) for node in tree.cut(size=1)) == 1499
    assert_exact(tree.search(vectors[::50], 3), vectors[::50], vectors, 3)
    assert tree.descend(vectors[:1], 1)[1].tolist() == [[0]]


@pytest.mark.parametrize(
    "call",
    [
        lambda tree: ClusterTree.build([[np.nan]]),
        lambda tree: ClusterTree.build(np.zeros((0, 3))),
        lambda tree: tree.search([1, 2]),
        lambda tree: tree.search([[1, 2, 3]]),
        lambda tree: tree.search([[1, np.inf]]),
        lambda tree: tree.search([[1, 2]], k=0),
        lambda tree: tree.search([[1, 2]], allowed=[True]),
        lambda tree: tree.remove([5]),
        lambda tree: tree.node("0000000"),
        lambda tree: tree.node("2"),
        lambda tree: tree.cut(depth=1, size=2),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(PixkinError):
        call(ClusterTree.build(blobs(5, 2)))


@pytest.mark.parametrize("away", [1e-3, 1, 1e2, 1e5])
def test_exact_holds_for_queries_far_beyond_the_range_of_the_codes(away):
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.standard_normal((4, 20)), 500, axis=0) + 1e-4 * rng.standard_normal((2000, 20))
    queries = vectors[::100] + away * rng.standard_normal((20, 20))
    expected = np.argsort(np.square(queries[:, None] - vectors).sum(axis=2), axis=1, kind="stable")[:, :5]
    assert (ClusterTree.build(vectors).search(queries, 5)[1] == expected).all()
