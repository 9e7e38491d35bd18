"""The plots of the first paper's figures 3 to 9, and a confusion matrix."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from pixkin.drawing.style import COLOURS, figure, rendered
from pixkin.evaluation.scores import Measurements, Retrieval, Score, Spread
from pixkin.text import printable

_MOST_NAMED_CLASSES = 60


def plots(result: Measurements) -> Iterator[tuple[str, str, Image.Image]]:
    """Each plot's title, caption and picture."""
    methods = result.methods
    colour = {method: COLOURS[index % len(COLOURS)] for index, method in enumerate(methods)}
    main = [(method, found) for method in methods if (found := result.score(method).retrieval)]
    at_main = f"{result.main_labels_per_class} labels per class"
    names = [printable(name)[:24] for name in result.classes]

    def against_labels(axes: Axes, title: str, pick: Callable[[Score], Spread | None]) -> None:
        for method in methods:
            points = [(each.labels, found) for each in result.scores if each.method == method and (found := pick(each))]
            x, y, spread = zip(*((labels, found.mean, found.sd) for labels, found in points), strict=True)
            axes.errorbar(x, y, spread, marker="o", markersize=4, capsize=2, color=colour[method], label=method)
        axes.set(title=title, xlabel="labelled images")

    def side_by_side(axes: Axes, title: str, pick: Callable[[Retrieval], Sequence[float]], first: int) -> None:
        for method, found in main:
            axes.plot(
                np.arange(len(pick(found))) + first, pick(found), "o-", ms=4, lw=0.8, color=colour[method], label=method
            )
        axes.set_title(title)

    with figure(10, 4.2) as drawn:
        against_labels(drawn.subplots(), "Share classified right", lambda score: score.accuracy)
        yield (
            "Accuracy against the number of labels",
            "Figure 3 of the paper. Bars are standard deviations.",
            _done(drawn),
        )
    with figure(10, 4.8) as drawn:
        left, right = drawn.subplots(1, 2)
        side_by_side(left, "Weighted precision", lambda found: found.class_weighted_precision, 0)
        side_by_side(right, "Average rank (lower is better)", lambda found: found.class_average_rank, 0)
        for axes in (left, right) if len(names) <= _MOST_NAMED_CLASSES else ():
            axes.set_xticks(range(len(names)), names, rotation=50, ha="right", rotation_mode="anchor", fontsize=8)
        yield "Retrieval in each class", f"Figure 4. With {at_main}.", _done(drawn)
    with figure(10, 4.2) as drawn:
        left, right = drawn.subplots(1, 2)
        side_by_side(left, "Weighted precision", lambda found: found.weighted_precision.splits, 1)
        side_by_side(right, "Average rank", lambda found: found.average_rank.splits, 1)
        for axes in (left, right):
            axes.set_xlabel("split")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        yield "Retrieval in each split", f"Figures 5 and 6. With {at_main}.", _done(drawn)
    with figure(10, 4.2) as drawn:
        left, right = drawn.subplots(1, 2)
        against_labels(left, "Weighted precision", lambda score: getattr(score.retrieval, "weighted_precision", None))
        against_labels(right, "Average rank", lambda score: getattr(score.retrieval, "average_rank", None))
        yield "Retrieval against the number of labels", "Figures 7 and 8.", _done(drawn)
    with figure(10, 4.4) as drawn:
        left, right = drawn.subplots(1, 2, sharey=True)
        for method, found in main:
            left.plot(found.curve_recall, found.curve_precision, color=colour[method], label=method)
        own = [score for score in result.scores if score.method == methods[0]]
        for step, score in enumerate(own, 1):
            assert score.retrieval
            curve = score.retrieval.curve_recall, score.retrieval.curve_precision
            right.plot(*curve, color=COLOURS[0], alpha=step / len(own), label=f"{score.labels} labels")
        left.set(title=f"Each method, {at_main}", xlabel="recall", ylabel="precision")
        right.set(title=methods[0], xlabel="recall")
        right.legend()
        yield "Precision and recall", "Figure 9.", _done(drawn)
    yield "Confusion", f"{methods[0]}, {at_main}. Per cent of each true class.", _confusion(result.score(), names)


def _done(drawn: Figure) -> Image.Image:
    for axes in drawn.axes:
        axes.grid(True)
    drawn.legend(*drawn.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return rendered(drawn)


def _confusion(score: Score, names: list[str]) -> Image.Image:
    shares = 100 * np.array(score.confusion) / np.sum(score.confusion, axis=1, keepdims=True)
    with figure(10, min(10, 3 + 0.3 * len(names))) as drawn:
        axes = drawn.subplots()
        axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=10)
        axes.set(xlabel="predicted", ylabel="true")
        if len(names) <= _MOST_NAMED_CLASSES:
            axes.set_xticks(range(len(names)), names, rotation=50, ha="right", rotation_mode="anchor")
            axes.set_yticks(range(len(names)), names)
            for row, column in np.argwhere(shares > 0.5):
                ink = "white" if shares[row, column] > 40 else "black"
                axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color=ink, fontsize=8)
        return rendered(drawn)
