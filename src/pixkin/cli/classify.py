"""`pixkin classify`: predict classes."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.image_arguments import parse_images
from pixkin.cli.output import say, show_json, show_table
from pixkin.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from pixkin.selection import Filters

_CLASSES_TALLIED = 12


@click.command()
@click.argument("images", nargs=-1, metavar="[IMAGE]...")
@options.filters
@options.collection
@options.as_json
def classify(images: tuple[str, ...], filters: "Filters", path: str | None, as_json: bool) -> None:
    """Predict the class of these images, or of all unlabelled ones.

    An IMAGE is a file, a folder of them, an id, or - for paths on stdin.
    """
    (given,) = parse_images(images)
    with progress_bar() as progress:
        found = options.opened(path).classify(given if images else None, progress=progress, **filters)
    for failure in found.skipped:
        say(f"Skipped {failure.path}: {failure.reason}")
    if as_json:
        show_json(found)
    elif found:
        rows = [(each.label, f"{each.confidence:.2f}", "yes" if each.known else "no", each.path) for each in found]
        show_table(("label", ">confidence", "known", "path"), rows)
    if filters and not found:
        say(f"No {'given' if images else 'unlabelled'} picture of the collection passes the filters.")
    elif not images:
        tally = Counter(each.label if each.known else "like no class" for each in found).most_common(_CLASSES_TALLIED)
        say(", ".join(f"{count:,} {name}" for name, count in tally) or "Every image has a label already.")
