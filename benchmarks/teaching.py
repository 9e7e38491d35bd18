"""Teaching part of a collection, suggestions against random labels, and fitting against scikit-learn's NCA."""

import shutil
import sys

import numpy as np
from common import LABELLED, SCRATCH, described, peak_megabytes, seconds, table
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline

import pixkin
from pixkin.evaluation.measures import QueryFigures


def partly_taught():
    data, method = described("corel1000")
    everyone = np.arange(len(data.paths))

    def precision(model):
        return QueryFigures.of(method.rankings(everyone, model, "auto"), everyone, data.classes).precision_at[20]

    before, rows = precision(None), []
    for count in (5, 20, 40):
        found = []
        for split in range(10):
            rng = np.random.default_rng(split)
            taught = np.isin(data.classes, rng.permutation(10)[:3])
            labelled = np.intersect1d(data.draw(count, rng), np.flatnonzero(taught))
            model = method.learn(labelled, data.classes[labelled])
            after, known = precision(model), model.column("known", method.space.rows(everyone))
            groups = (~taught, taught & ~np.isin(everyone, labelled))
            found.append([[each[group].mean() for each in (before, after, known)] for group in groups])
        other, own = np.mean(found, axis=0)
        rows.append((count, *(f"{g[0]:.3f} to {g[1]:.3f}" for g in (other, own)), f"{other[2]:.0%}", f"{own[2]:.0%}"))
    table(("labels in each of 3 classes", "P@20, other 7", "P@20, the 3", "`known`, other 7", "`known`, the 3"), rows)


def suggestions():
    rows = []
    for name in LABELLED:
        data, _ = described(name)
        folder = SCRATCH / "suggest"
        shutil.rmtree(folder, ignore_errors=True)
        for path in data.paths:
            (folder / "images" / path.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / "images" / path.parent.name / path.name).symlink_to(path)
        with pixkin.Collection(folder / "collection") as collection:
            collection.index(folder / "images")
            paths = np.array(sorted((folder / "images").glob("*/*")))

            def accuracy(choose, rounds=1, collection=collection):
                collection.label(dict.fromkeys(collection.labels()))
                for _ in range(rounds):
                    collection.label({path: path.parent.name for path in choose()})
                return 100 * np.mean([each.label == each.path.parent.name for each in collection.classify()])

            rng = np.random.default_rng(0)
            found = [accuracy(lambda n=n: collection.suggest(n), 50 // n) for n in (50, 10)]
            for n in (50, 100):
                found.append(np.mean([accuracy(lambda n=n, p=paths, r=rng: r.permutation(p)[:n]) for _ in range(10)]))
        rows.append((name, *(f"{each:.1f}" for each in found)))
    table(("accuracy", "50 suggested at once", "in 5 rounds", "50 at random", "100 at random"), rows)


def against_nca():
    data, _ = described("eurosat", per_class=500)
    values, classes = data.values["spectral"], data.classes
    rivals = {
        "`OptimalFactorAnalysis`": pixkin.OptimalFactorAnalysis(12),
        "scikit-learn NCA": make_pipeline(NeighborhoodComponentsAnalysis(12, random_state=0), KNeighborsClassifier(1)),
    }
    rows = []
    for name, model in rivals.items():
        took = seconds(lambda model=model: model.fit(values[:4000], classes[:4000]))
        rows.append((name, f"{took:.1f} s", f"{100 * model.score(values[4000:], classes[4000:]):.1f}"))
    table(("4,000 eurosat descriptors, 12 factors", "fit", "accuracy on the other 1,000"), rows)
    np.savez(SCRATCH / "eurosat.npz", values=values, classes=classes)
    fit = (
        "import sys, numpy as np, pixkin; d = np.load(sys.argv[1]); X = np.tile(d['values'], (10, 1));"
        "X += np.random.default_rng(0).random(X.shape, np.float32) / 100;"
        "pixkin.OptimalFactorAnalysis().fit(X, np.tile(d['classes'], 10))"
    )
    peak = peak_megabytes(sys.executable, "-c", fit, SCRATCH / "eurosat.npz")
    table(("fit on 50,000 descriptors", ""), [("peak memory, the data included", f"{peak:.0f} MB")])


if __name__ == "__main__":
    partly_taught()
    suggestions()
    against_nca()
