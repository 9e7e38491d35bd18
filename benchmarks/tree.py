"""The cluster tree against faiss and exact Ward, on several kinds of vectors. Both sides get two threads.

Give the names of some parts to run only those: exact, crops, ward.
"""

import sys
from functools import partial

import faiss
import fastcluster
import numpy as np
from common import LABELLED, SCRATCH, crop_vectors, files_of, peak_megabytes, race, seconds, table
from scipy.cluster.hierarchy import fcluster

from pixkin import ClusterTree, describe
from pixkin.descriptors import get_descriptor
from pixkin.factors.search_space import SAMPLE, fit_look

K = 10


def times(search, queries):
    """Microseconds a query: one at a time, and in one batch."""
    singles = [queries[i : i + 1] for i in range(len(queries))]
    found = race(3, one=lambda: [search(query) for query in singles], batch=lambda: search(queries))
    return np.array([found["one"], found["batch"]]) * 1e6 / len(queries)


def tuned(make, settings, queries, truth):
    """The times of the cheapest setting with a recall of 0.99."""
    for setting in settings:
        search = make(setting)
        recall = np.mean([len(set(a) & set(b)) for a, b in zip(search(queries)[1], truth, strict=True)]) / K
        if recall >= 0.99:
            break
    return times(search, queries), f"{setting}: {recall:.3f}"


def searches(vectors, queries):
    count, width = vectors.shape
    flat, hnsw = faiss.IndexFlatL2(width), faiss.IndexHNSWFlat(width, 16)
    flat.add(vectors)
    made = {}
    builds = seconds(lambda: made.update(tree=ClusterTree.build(vectors))), seconds(lambda: hnsw.add(vectors))
    tree, truth = made["tree"], flat.search(queries, K)[1]

    def with_faiss(index, kind, name):
        return lambda n: partial(index.search, k=K, params=kind(**{name: n}))

    ladder = sorted({round(1.15**power) for power in range(45)})
    rivals = {"HNSW16": tuned(with_faiss(hnsw, faiss.SearchParametersHNSW, "efSearch"), ladder, queries, truth)}
    for lists in (int(count**0.5) * times_root for times_root in (1, 2, 4)):
        ivf = faiss.index_factory(width, f"IVF{lists},Flat")
        ivf.cp.max_points_per_centroid, ivf.cp.min_points_per_centroid = 64, 1
        ivf.train(vectors)
        ivf.add(vectors)
        rivals[f"IVF{lists}"] = tuned(with_faiss(ivf, faiss.SearchParametersIVF, "nprobe"), ladder, queries, truth)
    beam, setting = tuned(lambda n: lambda q: tree.search(q, K, n), ladder, queries, truth)
    full, scan = times(lambda q: tree.search(q, K), queries), times(lambda q: flat.search(q, K), queries[:200])
    for mode, name in enumerate(("one query", "in a batch")):
        best = min(rivals, key=lambda rival, mode=mode: rivals[rival][0][mode])
        for job, ours, rival, theirs in (
            (f"exact, {name}", full[mode], "Flat", scan[mode]),
            (f"beam {setting}, {name}", beam[mode], f"{best}, {rivals[best][1]}", rivals[best][0][mode]),
        ):
            yield f"{count:,}", job, f"{ours:.0f} µs", rival, f"{theirs:.0f} µs", f"{theirs / ours:.1f}x"
    yield f"{count:,}", "build", f"{builds[0]:.2f} s", "HNSW16", f"{builds[1]:.2f} s", f"{builds[1] / builds[0]:.1f}x"


def exact():
    """On ordinary pictures, and on vectors with no clusters, which are the worst case."""
    rng = np.random.default_rng(0)
    values = rng.permutation(describe([file for name in LABELLED for file in files_of(name)]))
    real = fit_look(values[-SAMPLE:], get_descriptor("spectral").blocks)(values)
    rows = []
    for name, vectors in (
        ("the labelled sets' pictures", real),
        ("Gaussian", rng.standard_normal((100_200, 48), np.float32)),
    ):
        queries, vectors = vectors[:200], vectors[200:]
        tree, flat = ClusterTree.build(vectors), faiss.IndexFlatL2(vectors.shape[1])
        flat.add(vectors)
        ours, theirs = (times(partial(each.search, k=K), queries) for each in (tree, flat))
        rows.append(
            (f"{len(vectors):,}, {name}", *(f"{a:.0f} µs, {b / a:.1f}x" for a, b in zip(ours, theirs, strict=True)))
        )
    table(("exact top 10, against faiss Flat", "one query", "in a batch"), rows)


def crops():
    vectors, queries = crop_vectors()
    ClusterTree.build(vectors[:6000]).search(queries)
    rows = [row for count in (10_000, 100_000, 1_000_000) for row in searches(vectors[:count], queries)]
    table(("vectors", "job", "pixkin", "faiss", "its time", "speed ratio"), rows)


def ward():
    few = crop_vectors()[0][:20_000].astype(float)
    clusters = fcluster(fastcluster.linkage_vector(few, "ward"), 100, "maxclust")
    best = sum(few[clusters == number].var(axis=0).sum() * (clusters == number).sum() for number in range(1, 101))
    ours = sum(node.variance * node.size for node in ClusterTree.build(few).cut(clusters=100))
    build = "import sys, numpy, pixkin; pixkin.ClusterTree.build(numpy.load(sys.argv[1])['base'])"
    peak = peak_megabytes(sys.executable, "-c", build, SCRATCH / "vectors-1000000.npz")
    rows = [("variance within 100 clusters of 20,000, against exact Ward", f"{ours / best - 1:+.1%}")]
    table(("the tree", ""), [*rows, ("peak memory of building on a million", f"{peak:.0f} MB")])


if __name__ == "__main__":
    parts = (exact, crops, ward)
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
