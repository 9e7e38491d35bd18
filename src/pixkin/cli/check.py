"""`pixkin check`: look for damage."""

import click

from pixkin.cli import options
from pixkin.cli.output import show, show_json
from pixkin.cli.progress_bar import progress_bar


@click.command()
@options.collection
@options.as_json
def check(path: str | None, as_json: bool) -> None:
    """Look for damage, and rebuild what can be rebuilt."""
    with progress_bar() as progress:
        report = options.opened(path).check(progress)
    if as_json:
        show_json(report)
    else:
        for line in [*report.repaired, *report.problems] or ["The collection is sound."]:
            show(line)
    if not report.ok:
        raise click.ClickException("The collection is damaged. Restore it from a backup, or index into a new one.")
