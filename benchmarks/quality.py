"""Retrieval and accuracy on each labelled set. Name descriptors as arguments to measure others than the default."""

import sys

from common import DATA, LABELLED, table

import pixkin


def main():
    untaught, taught = [], []
    for name in LABELLED:
        labels = (5, 20, 40, 60) if name == "corel1000" else (5, 40)
        result = pixkin.evaluate(DATA / name, sys.argv[1:] or "spectral", labels=labels, baselines=False)
        for look, auto in zip(result.rankings[::2], result.rankings[1::2], strict=True):
            untaught.append((name, look.method, *(f"{r.precision_at[20]:.3f}, {r.map:.3f}" for r in (look, auto))))
        taught += [
            (
                name,
                score.method,
                score.labels_per_class,
                f"{100 * score.accuracy.mean:.1f} ± {100 * score.accuracy.sd:.1f}",
                f"{score.retrieval.weighted_precision.mean:.3f}, {score.retrieval.average_rank.mean:.1f}",
                f"{100 * score.confident_accuracy:.1f}",
                f"{score.calibration_error:.3f}",
            )
            for score in result.scores
        ]
    table(("data", "descriptor", "`look`: P@20, mAP", "`auto`: P@20, mAP"), untaught)
    headings = ("labels a class", "accuracy", "`class`: weighted precision, average rank")
    table(("data", "descriptor", *headings), [row[:-2] for row in taught])
    headings = ("labels a class", "right at 0.9 or more", "calibration error")
    table(("data", "descriptor", *headings), [row[:3] + row[-2:] for row in taught])


if __name__ == "__main__":
    main()
