"""Table I of Zhu, Mio and Liu on Corel-1000: the method as printed, then each departure from it in turn."""

from functools import partial

import numpy as np
from common import described, table

from pixkin import OptimalFactorAnalysis
from pixkin.descriptors import get_descriptor
from pixkin.descriptors.filter_bank import PAPER_FILTERS, FilterBank
from pixkin.evaluation.methods import Pixkin
from pixkin.factors.hyperparameters import Settings


def accuracies(data, predict):
    for count in (20, 40, 60):
        scores = []
        for split in range(10):
            labelled = data.draw(count, np.random.default_rng([0, split]))
            right = predict(labelled, data.classes[labelled]) == data.classes
            scores.append(100 * np.delete(right, labelled).mean())
        yield f"{np.mean(scores):.1f}"


def main():
    equal_bins = FilterBank([each.with_equal_bins() for each in PAPER_FILTERS], "equal", roots=False)
    equal = described("corel1000", equal_bins)[0].values["equal"]
    data, default = described("corel1000")
    roots = described("corel1000", "spectral-165")[0].values["spectral-165"]
    printed = {"objective": "printed", "init": "pca", "center": False, "max_iter": 100}

    def estimator(values, options, labelled, classes):
        return OptimalFactorAnalysis(12, **options).fit(values[labelled], classes).predict(values)

    def collection(method, labelled, classes):
        return method.taught(labelled, classes).predicted

    steps = {
        "as printed: equal bins, PCA start, equation 5, Euclidean": (equal, printed | {"metric": "euclidean"}),
        "as printed, with the correlation metric": (equal, printed),
        "+ bins finer near zero": (roots**2, printed),
        "+ square roots of the shares": (roots, printed),
        "+ a free origin": (roots, printed | {"center": True}),
        "+ a bounded objective": (roots, {"objective": "bounded", "init": "pca", "max_iter": 100}),
        "+ a start from shrunk discriminant analysis": (roots, {"objective": "bounded"}),
        "+ the soft-neighbour objective: the estimator's defaults": (roots, {}),
    }
    methods = {name: partial(estimator, *step) for name, step in steps.items()}
    paper = Pixkin(get_descriptor("spectral-165"), roots, Settings(factors=12))
    methods["+ unlabelled images: a `spectral-165` collection, 12 factors"] = partial(collection, paper)
    methods["+ the `spectral` descriptor: pixkin's defaults"] = partial(collection, default)
    rows = [(name, *accuracies(data, predict)) for name, predict in methods.items()]
    table(("accuracy", "200 labels", "400", "600"), [("the paper's Table I", 71.7, 84.5, 85.5), *rows])


if __name__ == "__main__":
    main()
