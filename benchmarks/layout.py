"""The layout against openTSNE, on the same vectors, and how far its points move when pictures are added."""

import shutil
import time

import numpy as np
from common import DATA, LABELLED, SCRATCH, crops, files_of, seconds, table
from everything import collages
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import pixkin
from pixkin.explore.embedding import embed


def accuracy(places, classes):
    """Of the vote of each point's 10 nearest others."""
    return np.mean(KNeighborsClassifier(10).fit(places, classes).predict(None) == classes)


def kept(vectors, places):
    """The share of their 10 nearest neighbours that 1,000 of the points keep."""
    near = (NearestNeighbors().fit(each).kneighbors(each[:1000], 11, False)[:, 1:] for each in (vectors, places))
    return np.mean([len(set(first) & set(second)) for first, second in zip(*near, strict=True)]) / 10


def vectors_of(name, folders):
    """The vectors in the search space, in a random order, and the folder of each."""
    with pixkin.Collection(SCRATCH / f"layout-{name}") as collection:
        collection.index(folders)
        space = collection._open().space()
        rows = np.flatnonzero(space.live)
        return space.vectors(rows), np.array(
            [path.parent.name for path in collection.paths(space.items(rows).tolist())]
        )


def methods():
    from openTSNE import TSNE

    return {
        "pixkin": embed,
        "openTSNE, Barnes-Hut": lambda vectors: TSNE(n_jobs=-1, negative_gradient_method="bh").fit(vectors),
        "openTSNE, FFT": lambda vectors: TSNE(n_jobs=-1, negative_gradient_method="fft").fit(vectors),
    }


def contest(name, vectors, classes, contestants):
    for method, work in contestants.items():
        began, cpu = time.perf_counter(), time.process_time()
        places = np.array(work(vectors))
        took = f"{time.perf_counter() - began:.2f} s", f"{time.process_time() - cpu:.2f} s"
        right = "" if classes is None else f"{accuracy(places, classes):.3f}"
        yield f"{name}, {len(vectors):,}", method, *took, right, f"{kept(vectors, places):.2f}"


def steadiness(count, added):
    """Lay out some of eurosat, add more, and lay it out again in a new `Collection`."""
    shutil.rmtree(work := SCRATCH / "layout-growing", ignore_errors=True)
    files, layouts, spaces = np.random.default_rng(0).permutation(files_of("eurosat")), [], []
    for part in (files[:count], files[count : count + added]):
        for file in part:
            (folder := work / "images" / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
        with pixkin.Collection(work / "collection") as collection:
            collection.index(work / "images")
            took = seconds(collection.layout)
            layouts.append({point.path: (point.x, point.y) for point in collection.layout()})
            spaces.append(set(collection.path.glob("space-*")))
    before, after = layouts
    old = np.array(list(before.values()))
    moved = np.linalg.norm([after[path] for path in before] - old, axis=1) / np.ptp(old, axis=0).max()
    right = accuracy(list(after.values()), [path.parent.name for path in after])
    shares = (f"{share:.1%}" for share in np.quantile(moved, [0.5, 0.95]))
    return f"{count:,} + {added:,}", "yes" if spaces[0] != spaces[1] else "no", *shares, f"{right:.3f}", f"{took:.2f} s"


def main():
    eurosat, classes = vectors_of("eurosat", [DATA / "eurosat"])
    embed(eurosat[:100])
    rows = list(contest("eurosat", eurosat, classes, methods()))
    mixed = vectors_of("mixed", [*(DATA / name for name in LABELLED), crops(16_000)])[0]
    rows += contest("the four sets and crops", mixed[:20_000], None, methods())
    large = vectors_of("large", [*(DATA / name for name in LABELLED), *sorted(collages(200_000).glob("*/"))[:5]])[0]
    rows += contest("the four sets and collages", large[:100_000], None, {"pixkin": embed})
    table(("pictures", "method", "time", "CPU time", "10-neighbour accuracy", "neighbours kept"), rows)
    rows = [steadiness(*sizes) for sizes in ((1000, 10), (4000, 40), (4000, 400), (4000, 1000))]
    table(("eurosat", "space refitted", "median move", "95th percentile", "accuracy", "time"), rows)


if __name__ == "__main__":
    main()
