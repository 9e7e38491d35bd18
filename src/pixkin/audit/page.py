"""An audit as one web page that holds its own pictures, and as a table."""

import base64
from collections.abc import Sequence
from contextlib import closing

from pixkin.audit.findings import Finding, Findings
from pixkin.errors import NotFoundError
from pixkin.explore import previews
from pixkin.export.rows import Table, with_regions
from pixkin.parallel import ordered_map
from pixkin.progress import Progress
from pixkin.store.catalog import Catalog
from pixkin.text import counted, printable, short_paths, spelled

MOST_SHOWN = 200  # findings of each kind, which keeps the file small enough to send by mail
_SIDE = 224  # pixels
_COLUMNS = ("kind", "score", "id", "path", "label", "suggested", "other", "reason")
_HEADINGS = {
    "leak": ("Leaks", "Each has a copy or a relative in an earlier part of the split, which flatters any test."),
    "conflict": ("Copies with different labels", "The first of each pair has the less likely label."),
    "mislabelled": ("Likely wrong labels", "The score is the estimated chance that the label is wrong."),
    "odd": ("Odd pictures", "These are unlike the rest of the collection."),
    "blurred": ("Blurred", "These have far less fine detail than is usual in the collection."),
    "dark": ("Dark", "These are far darker than is usual in the collection."),
    "bright": ("Bright", "These are far brighter than is usual in the collection."),
    "blank": ("Blank", "These show next to nothing."),
}


def as_table(catalog: Catalog, findings: Findings) -> Table:
    """A row for each finding."""
    rows = ((each.region, [getattr(each, name) for name in _COLUMNS]) for each in findings)
    return with_regions(catalog, _COLUMNS, rows)._replace(skipped=findings.skipped)


def _captions(finding: Finding) -> list[str]:
    return short_paths(spelled(finding.path, finding.region), *([finding.other] if finding.other else []))


def as_page(catalog: Catalog, findings: Findings, kinds: Sequence[str], progress: Progress) -> str:
    """The report on an audit for these `kinds`."""
    import jinja2

    by_kind = {kind: [each for each in findings if each.kind == kind] for kind in kinds}
    shown = [each for own in by_kind.values() for each in own[:MOST_SHOWN]]
    items = sorted({each.id for each in shown} | {each.other.id for each in shown if each.other})

    def encoded(item: int) -> str | None:
        try:
            return base64.b64encode(previews.of_item(catalog, item, _SIDE)).decode()
        except NotFoundError:
            return None

    thumbnails = {}
    with closing(ordered_map(encoded, items, None)) as results:
        for item, data in zip(items, results, strict=True):
            thumbnails[item] = data
            progress("Drawing the report", len(thumbnails), len(items))
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {"counted": counted, "printable": printable, "captions": _captions}
    return pages.get_template("audit.html").render(
        findings=findings, by_kind=by_kind, headings=_HEADINGS, thumbnails=thumbnails, most=MOST_SHOWN
    )
