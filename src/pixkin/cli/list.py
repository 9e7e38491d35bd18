"""`pixkin list`: the pictures, sorted and in pages."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import noun_for, say, show_json, show_paths, show_table
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted, spelled

if TYPE_CHECKING:
    from pixkin.collection import Collection
    from pixkin.results import Item
    from pixkin.selection import Filters

_SORTS = ("path", "name", "taken", "size", "pixels", "label", "id", "tree", "confidence")
_HEADER = (">id", "taken", ">width", ">height", ">bytes", "label", "prediction", ">confidence", "path")
_LABELS_NAMED = 20


@click.command("list")
@options.filters
@click.option("--sort", type=click.Choice(_SORTS), default="path", show_default=True, help="The order.")
@click.option("--reverse", is_flag=True, help="Turn the order round.")
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Leave out the first N.")
@click.option("--limit", type=click.IntRange(0), metavar="N", help="List at most N.  [default: all]")
@click.option("--missing", is_flag=True, help="List the files that the last scan did not find, instead.")
@click.option("--distinct", is_flag=True, help="List one file of each set of exact copies.")
@click.option("--whole", is_flag=True, help="List each tiled picture once, in place of its tiles.")
@click.option("--paths", is_flag=True, help="Print only the paths.")
@options.null
@options.collection
@options.as_json
def list_pictures(
    filters: "Filters",
    sort: str,
    reverse: bool,
    offset: int,
    limit: int | None,
    missing: bool,
    distinct: bool,
    whole: bool,
    paths: bool,
    null: bool,
    path: str | None,
    as_json: bool,
) -> None:
    """List the pictures, with their ids, times of capture, sizes, labels and predictions."""
    collection = options.opened(path)
    with progress_bar() as progress:
        page = collection.pictures(
            sort=sort,
            reverse=reverse,
            offset=offset,
            limit=limit,
            distinct=distinct,
            missing=missing,
            whole=whole,
            progress=progress,
            **filters,
        )
    if paths or null:
        show_paths([spelled(item.path, item.region) for item in page], null, as_json)
    elif as_json:
        show_json(page)
    elif page:
        show_table(_HEADER, map(_row, page))
    total = counted(page.total, "picture" if whole else noun_for(collection))
    if not page.total:
        for line in _why_empty(collection, filters, sort, missing):
            say(line)
    elif not page:
        say(f"{total} in all, and none on this page.")
    elif offset or limit is not None:
        last = offset + len(page)
        more = f" For the next, use --offset {last}." if last < page.total else ""
        say(f"{offset + 1:,} to {last:,} of {total}.{more}")


def _row(item: "Item") -> tuple[object, ...]:
    prediction = confidence = ""
    if guess := item.prediction:
        prediction, confidence = (guess.label, f"{guess.confidence:.2f}") if guess.known else ("(like no class)", "")
    taken = item.taken.isoformat(" ", "seconds") if item.taken else ""
    facts = item.id, taken, item.width, item.height, item.size
    return *facts, item.label or "", prediction, confidence, spelled(item.path, item.region)


def _why_empty(collection: "Collection", filters: "Filters", sort: str, missing: bool) -> Iterator[str]:
    """That there is nothing to list, and any cause that the user may not have thought of."""
    if filters:
        yield f"No {'missing file' if missing else 'picture'} passes the filters."
    else:
        yield "No file is missing." if missing else "There is no picture to list."
    labels, name = collection.info().labels, filters.get("label")
    if name is not None and name not in labels and not collection.pictures(label=name, limit=0).total:
        more = f", and {len(labels) - _LABELS_NAMED:,} more" if len(labels) > _LABELS_NAMED else ""
        names = ", ".join(list(labels)[:_LABELS_NAMED]) or "none yet"
        yield f"No picture has the label {name}. The labels are: {names}{more}."
    elif sort == "confidence" or (filters.get("predicted") and not labels):
        yield "Only unlabelled pictures have predictions, once you have taught some classes with pixkin label."
    if "since" in filters or "until" in filters:
        total = collection.pictures(missing=missing, limit=0).total
        if undated := total - collection.pictures(missing=missing, until="9999", limit=0).total:
            yield (
                f"--since and --until leave out the pictures that state no time of capture: {undated:,} of {total:,}."
            )
    if (pattern := filters.get("name")) and not set(pattern) & set("*?["):
        yield f"--name must fit a file's whole name. For a part of it, use --name '*{pattern}*'."
