"""Predictions as `pixkin classify` prints them: a table, a stream of rows, and a tally."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import click

from pixkin.cli.output import show, show_json
from pixkin.text import printable, spelled

if TYPE_CHECKING:
    from pixkin.results import Prediction

HEADER = ("label", ">confidence", "known", "path")
_CLASSES_TALLIED = 12


def first_few(parts: Sequence[str]) -> str:
    """The first parts with commas between them, and how many more there are."""
    more = len(parts) - _CLASSES_TALLIED
    return ", ".join(parts[:_CLASSES_TALLIED]) + (f" and {more:,} more" if more > 0 else "")


def cells_of(each: "Prediction") -> tuple[str, ...]:
    """A row of the table under `HEADER`."""
    return each.label, f"{each.confidence:.2f}", "yes" if each.known else "no", spelled(str(each.path), each.region)


def outcome_of(prediction: "Prediction") -> str | None:
    """The class, or None for a picture that is like no class."""
    return prediction.label if prediction.known else None


def tally(outcomes: Counter[str | None]) -> str:
    """How many pictures had each outcome, the largest class first."""
    classes = first_few([f"{count:,} {name}" for name, count in outcomes.most_common() if name is not None])
    return ", ".join(filter(None, (classes, f"{outcomes[None]:,} like no class" if outcomes[None] else "")))


def stream_json(predictions: Iterable["Prediction"]) -> None:
    """A JSON list, each entry printed as it comes."""
    click.echo("[", nl=False)
    for number, each in enumerate(predictions):
        click.echo("," * bool(number), nl=False)
        show_json(each)
    click.echo("]")


def stream_table(predictions: Iterable["Prediction"], classes: Iterable[str]) -> None:
    """The table of `show_table`, whose widths are known before its rows."""
    on_terminal, label_width = sys.stdout.isatty(), max(len(printable(name)) for name in ["label", *classes])
    for row in chain([tuple(name.lstrip(">") for name in HEADER)], map(cells_of, predictions)):
        label, confidence, known, path = cells = list(map(printable, row))
        if on_terminal:
            show(f"{label:{label_width}}  {confidence:>10}  {known:5}  {path}")
        else:
            click.echo("\t".join(cells).encode())
