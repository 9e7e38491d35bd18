"""`evaluate`: seeded splits of a folder of class folders, scored for each method."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixkin.checks import callback, flag, path_of, refusal, whole_number
from pixkin.descriptors import Descriptor, get_descriptor
from pixkin.descriptors.protocol import fingerprint
from pixkin.descriptors.sums import parts_of
from pixkin.errors import InputError
from pixkin.evaluation.dataset import Dataset, read_dataset
from pixkin.evaluation.measures import QueryFigures
from pixkin.evaluation.methods import Method, Nearest, Pixkin, PrintedOFA
from pixkin.evaluation.scores import Measurements, Ranking
from pixkin.evaluation.trial import Trial
from pixkin.factors.hyperparameters import Settings
from pixkin.parallel import one_blas_thread, worker_count
from pixkin.paths import as_path, resolve
from pixkin.progress import Progress, silent

_USUAL_LABELS = (5, 10, 20, 40, 60)
_PAPERS_LABELS, _PAPERS_FACTORS = 40, 12  # labels per class and factors in the paper's main experiment
_MOST_RANKS = 5_000_000  # queries times images; past it, only a sample of the images serve as queries
_MOST_FOR_BASELINES = 5000  # images; the baselines hold the distance of every pair in memory


@dataclass(frozen=True)
class Evaluation(Measurements):
    """What `evaluate` measured.

    Attributes
    ----------
    folder : Path
        The folder of class folders.
    images : int
        The number of images that took part.
    classes : dict of str to int
        Each class, and its number of images.
    splits : int
        The number of random choices of the labelled images.
    main_labels_per_class : int
        Of the numbers of labels tried, the nearest to the paper's 40. Baselines' retrieval is measured at this
        number, and mistakes are collected at it.
    rankings : list of Ranking
        Retrieval without labels, for each method that can rank without them.
    scores : list of Score
        Accuracy and retrieval for each method and number of labels. `score` picks one.
    mistakes : list of Mistake
        The first descriptor's worst mistakes, worst first.
    failed : list of Failure
        The files that were left out, each with its reason.
    """

    def write_report(self, path: str | os.PathLike[str]) -> Path:
        """Write the tables, plots and worst mistakes as one self-contained HTML page.

        Parameters
        ----------
        path : str or path-like
            The file to write. An earlier report is replaced, and no other file is.

        Returns
        -------
        Path
            The absolute path of the page.

        Raises
        ------
        InputError
            If the path cannot be written, or holds a file that is not one of pixkin's reports.
        """
        from pixkin.evaluation.report import write_report  # late, since it loads Matplotlib

        return write_report(self, path)


@one_blas_thread()
def evaluate(
    folder: str | os.PathLike[str],
    descriptors: str | Descriptor | Sequence[str | Descriptor] = "spectral",
    *,
    labels: Sequence[int] | None = None,
    splits: int = 10,
    per_class: int = 100,
    baselines: bool = True,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
    factors: int | None = Settings.factors,
    metric: str = Settings.metric,
    objective: str = Settings.objective,
    start: str = Settings.start,
    iterations: int = Settings.iterations,
    unlabelled: bool = Settings.unlabelled,
) -> Evaluation:
    """Measure how well the images in a folder of class folders are classified and retrieved.

    In each split, a few images of each class are labelled at random, pixkin learns from them, and the others are
    scored. No collection is read or changed.

    Parameters
    ----------
    folder : str or path-like
        Holds one subfolder for each class. Two or more of them need two or more images.
    descriptors : str, Descriptor or a sequence of them, default="spectral"
        The descriptors to compare, each as `describe` takes it.
    labels : sequence of int, optional
        The numbers of labels per class to try. By default, those of 5, 10, 20, 40 and 60 that are at most 60% of
        the median class's size, or 1 if none is.
    splits : int, default=10
        The number of random choices of the labelled images, for each number of labels.
    per_class : int, default=100
        The most images of a class that take part, drawn at random. The limit in all is 50,000.
    baselines : bool, default=True
        Also score the methods of Zhu, Mio and Liu's paper. They are left out past 5,000 images.
    seed : int, default=0
        Decides which images take part, and which are labelled.
    workers : int, optional
        The number of threads that describe images. By default, one for each core.
    progress : callable, optional
        Called as ``progress(stage, done, total)``. `total` is None while it is unknown.
    factors, metric, objective, start, iterations, unlabelled
        The settings of `Collection.learn`, with the same defaults.

    Returns
    -------
    Evaluation
        The figures. Files that cannot be read are left out, and listed in its `failed`.

    Raises
    ------
    InputError
        If an argument cannot be used, the folder has fewer than two classes, or a number of labels leaves no image
        to score.
    ModelError
        If a neural model cannot be downloaded, loaded or run.

    Examples
    --------
    >>> result = evaluate("~/Pictures", labels=[3], splits=2, baselines=False)
    >>> result.score().labels_per_class
    3
    >>> result.write_report("report.html").name
    'report.html'
    """
    path_of("folder", folder)
    labels, splits = _label_counts(labels), whole_number("splits", splits, 1)
    per_class, seed = whole_number("per_class", per_class, 2), whole_number("seed", seed, 0)
    baselines, workers = flag("baselines", baselines), worker_count(workers)
    callback("progress", progress)
    learning = Settings(
        factors=factors, metric=metric, objective=objective, start=start, iterations=iterations, unlabelled=unlabelled
    )
    listed = (
        list(descriptors) if isinstance(descriptors, Iterable) and not isinstance(descriptors, str) else [descriptors]
    )
    compared = _by_name([get_descriptor(each) for each in listed or ["spectral"]])
    needed = _by_name([*(_baseline_descriptors() if baselines else ()), *compared])

    data = read_dataset(resolve(folder), needed, per_class, seed, workers, progress)
    sizes = np.bincount(data.classes)
    if labels and max(labels) >= sizes.max():
        raise InputError(
            f"{max(labels)} labels per class leave nothing to score: the largest class has {sizes.max()} images."
        )
    counts = sorted(set(labels or [count for count in _USUAL_LABELS if count <= 0.6 * np.median(sizes)] or [1]))
    main = min(counts, key=lambda count: abs(count - _PAPERS_LABELS))

    progress("Preparing the methods", 0, None)
    methods: list[Method] = [Pixkin(*data.as_collected(each), learning) for each in compared]
    methods += _baselines(data) if baselines and len(data.paths) <= _MOST_FOR_BASELINES else []
    queries = np.arange(min(len(data.paths), _MOST_RANKS // len(data.paths)))
    rankings = []
    for method in methods:
        for by, ranked in method.untaught(queries).items():
            figures = QueryFigures.of(ranked, queries, data.classes)
            at = {k: float(found.mean()) for k, found in figures.precision_at.items()}
            rankings.append(Ranking(method.name, by, at, float(figures.average_precision.mean())))

    scores, mistakes, done = [], [], 0
    for method in methods:
        for count in counts:
            trial = Trial(data, queries if isinstance(method, Pixkin) or count == main else None)
            for split in range(splits):
                labelled = data.draw(count, np.random.default_rng([seed, split]))
                trial.add(labelled, method.taught(labelled, data.classes[labelled]))
                progress("Scoring", done := done + 1, len(methods) * len(counts) * splits)
            scores.append(trial.score(method.name, count))
            if method is methods[0] and count == main:
                mistakes = trial.mistakes()
    classes = dict(zip(data.names, sizes.tolist(), strict=True))
    return Evaluation(
        as_path(resolve(folder)), len(data.paths), classes, splits, main, rankings, scores, mistakes, data.failed
    )


def _label_counts(labels: Iterable[int] | None) -> list[int]:
    if labels is None:
        return []
    if not np.iterable(labels) or isinstance(labels, str | bytes):
        raise refusal("labels", "a list of whole numbers, such as [5, 20]", labels)
    return [whole_number("Each number in labels", count, 1) for count in labels]


def _by_name(descriptors: Sequence[Descriptor]) -> list[Descriptor]:
    """Each descriptor once. Values and scores go by name, so two that differ must not share one."""
    seen: dict[str, Descriptor] = {}
    for part in (part for each in descriptors for part in parts_of(each)):
        other = seen.setdefault(part.name, part)
        if other is not part and fingerprint(other) != fingerprint(part):
            raise InputError(f"Two different descriptors are named {part.name}. Give your own another name.")
    return list({each.name: each for each in descriptors}.values())


def _baseline_descriptors() -> list[Descriptor]:
    from pixkin.evaluation.earth_mover import ColourSignature

    return [get_descriptor("spectral-165"), ColourSignature()]


def _baselines(data: Dataset) -> list[Method]:
    from pixkin.evaluation.earth_mover import ColourSignature, earth_mover_distances

    shares = np.square(data.values["spectral-165"])  # the paper takes no square roots
    return [
        PrintedOFA("correlation OFA, as printed", shares, "correlation", _PAPERS_FACTORS),
        PrintedOFA("Euclidean OFA, as printed", shares, "euclidean", _PAPERS_FACTORS),
        Nearest.by_metric("raw correlation", shares, "correlation"),
        Nearest.by_metric("raw Euclidean", shares, "euclidean"),
        Nearest("colour histogram, EMD", earth_mover_distances(data.values[ColourSignature.name])),
    ]
