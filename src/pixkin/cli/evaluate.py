"""`pixkin evaluate`: measure accuracy and retrieval."""

import click

from pixkin.cli import options
from pixkin.cli.output import say, say_skipped, show, show_json, show_table
from pixkin.cli.progress_bar import progress_bar


@click.command()
@click.argument("folder")
@click.option(
    "--descriptor", "descriptors", multiple=True, metavar="NAME", help="Repeat to compare.  [default: spectral]"
)
@click.option(
    "--labels", callback=options.whole_numbers, metavar="N,N,...", help="Labels a class.  [default: 5,10,20,40,60]"
)
@click.option("--splits", type=click.IntRange(1), default=10, show_default=True, help="Random choices of the labels.")
@click.option("--per-class", type=click.IntRange(2), default=100, show_default=True, help="The most images of a class.")
@click.option("--factors", type=int, help="The number of learned factors.  [default: grows with the classes]")
@click.option("--baselines/--no-baselines", default=True, help="Also run the first paper's baselines.  [default: yes]")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--out", "--report", metavar="FILE.html", default="pixkin-evaluation.html", show_default=True, help="The report."
)
@options.workers
@click.option(
    "-c", "--collection", expose_value=False, metavar="PATH", help="Not used: no collection is read or changed."
)
@options.as_json
def evaluate(
    folder: str,
    descriptors: tuple[str, ...],
    labels: tuple[int, ...] | None,
    splits: int,
    per_class: int,
    factors: int | None,
    baselines: bool,
    seed: int,
    out: str,
    workers: int | None,
    as_json: bool,
) -> None:
    """Measure accuracy and retrieval on a folder of class folders."""
    from pixkin.evaluation import experiment
    from pixkin.evaluation.report import report_target
    from pixkin.evaluation.summary import tables
    from pixkin.tuning import tune_process

    tune_process()

    report_target(out)
    with progress_bar() as progress:
        result = experiment.evaluate(
            folder,
            descriptors or "spectral",
            labels=labels,
            splits=splits,
            per_class=per_class,
            factors=factors,
            baselines=baselines,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    say_skipped(result.failed, "the report lists them")
    if as_json:
        show_json(result)
    else:
        for title, headings, rows in tables(result):
            show(title)
            show_table(headings, rows)
            show()
    say(f"Wrote {result.write_report(out)}")
