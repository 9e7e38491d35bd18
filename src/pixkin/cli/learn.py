"""`pixkin learn`: learn with chosen settings."""

from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import command_line, say, show, show_json, show_table
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted

if TYPE_CHECKING:
    from pixkin.results import LearnReport


@click.command()
@click.option("--factors", type=int, help="The number of factors.  [default: grows with the classes]")
@click.option("--metric", type=click.Choice(["correlation", "euclidean"]), help="[default: correlation]")
@click.option("--objective", type=click.Choice(["neighbours", "bounded", "printed"]), help="[default: neighbours]")
@click.option("--start", type=click.Choice(["lda", "pca"]), help="Where the search starts.  [default: lda]")
@click.option("--iterations", type=int, help="Steps of the annealed search.  [default: 10]")
@click.option("--unlabelled/--no-unlabelled", default=None, help="Let unlabelled images help.  [default: yes]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--reset", is_flag=True, help="Go back to the defaults first.")
@options.collection
@options.as_json
def learn(
    factors: int | None,
    metric: str | None,
    objective: str | None,
    start: str | None,
    iterations: int | None,
    unlabelled: bool | None,
    seed: int | None,
    reset: bool,
    path: str | None,
    as_json: bool,
) -> None:
    """Learn again with chosen settings, which are remembered."""
    with progress_bar() as progress:
        report = options.opened(path).learn(
            reset=reset,
            factors=... if factors is None else factors,
            metric=metric,
            objective=objective,
            start=start,
            iterations=iterations,
            unlabelled=unlabelled,
            seed=seed,
            progress=progress,
        )
    if as_json:
        show_json(report)
    else:
        show_table((">labels", "class"), [(f"{count:,}", name) for name, count in report.classes.items()])
        show_learned(report)


def show_learned(report: "LearnReport") -> None:
    """The numbers of classes and labels, the accuracy to expect, and any advice."""
    taught = f"Learned {counted(len(report.classes), 'class')} from {counted(sum(report.classes.values()), 'label')}"
    if report.expected is not None and report.expected_range:
        low, high = report.expected_range
        show(f"{taught}. Expect {report.expected:.0%} of the other pictures to be right ({low:.0%} to {high:.0%}).")
    else:
        show(taught + ("." if report.accuracy is None else f"; {report.accuracy:.0%} right in cross-validation."))
    if report.confused:
        show(f"Often confused: {'; '.join(' and '.join(pair) for pair in report.confused)}.")
    if report.more_labels_help is not None:
        say("More labels would help: pixkin suggest" if report.more_labels_help else "More labels would change little.")
    for line in report.advice:
        say(line)
    say_labels_missing(report.labels_missing)


def say_labels_missing(count: int) -> None:
    """Someone who deletes a wrongly labelled file may well think that its label went with it."""
    if count:
        say(f"Learned also from {counted(count, 'label')} of missing files. See: {command_line('list --missing')}")
        say(f"To drop those of deleted files, plug in every drive, rescan, and run: {command_line('forget --missing')}")
