"""An evaluation's tables, for the terminal and the report alike. A leading > marks a column of numbers."""

from collections.abc import Iterator

from pixkin.evaluation.measures import CUTOFFS
from pixkin.evaluation.scores import Measurements, Spread


def _shown(figure: Spread, digits: int, scale: int = 1) -> str:
    return f"{scale * figure.mean:.{digits}f} ± {scale * figure.sd:.{digits}f}"


def tables(result: Measurements) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """Each table's title, headings and rows."""
    methods = result.methods
    counts = sorted({score.labels_per_class for score in result.scores})
    yield (
        "Accuracy on unlabelled images, in per cent, by labels per class",
        ["method", *(f">{count}" for count in counts)],
        [[method, *(_shown(result.score(method, count).accuracy, 1, 100) for count in counts)] for method in methods],
    )
    yield (
        f"Retrieval with {result.main_labels_per_class} labels per class: all queries, then unlabelled ones only",
        ["method", ">weighted precision", ">average rank", ">weighted precision", ">average rank", ">P@20", ">mAP"],
        [
            [
                method,
                _shown(found.weighted_precision, 3),
                _shown(found.average_rank, 1),
                _shown(found.unlabelled_weighted_precision, 3),
                _shown(found.unlabelled_average_rank, 1),
                _shown(found.precision_at[20], 3),
                _shown(found.map, 3),
            ]
            for method in methods
            if (found := result.score(method).retrieval)
        ],
    )
    yield (
        "Retrieval without labels",
        ["method", "by", *(f">P@{k}" for k in CUTOFFS), ">mAP"],
        [
            [each.method, each.by, *(f"{x:.3f}" for x in (*each.precision_at.values(), each.map))]
            for each in result.rankings
        ],
    )
