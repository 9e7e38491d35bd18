"""The audit, in pages and as a table."""

import io
from typing import Annotated

from fastapi import APIRouter, Query

from pixkin.errors import InputError
from pixkin.progress import Progress
from pixkin.results import Package
from pixkin.web.audit_replies import Audit, Kind, Run
from pixkin.web.downloads import Download
from pixkin.web.repeats import SLOW_REPLY, RepeatableRoute, Slow
from pixkin.web.requests import Limit, Offset, Served, Wanted

router = APIRouter(route_class=RepeatableRoute, responses=SLOW_REPLY)


@router.get("/audit")
def audit(
    service: Served,
    slow: Slow,
    wanted: Wanted,
    kind: Kind | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
    run: Annotated[str | None, Query(max_length=32, description="That of an earlier reply.")] = None,
) -> Audit:
    """A page of the wrong labels, odd and spoilt pictures, and leaks, kind by kind.

    Without `run`, it audits anew. With it, it reads that audit again at once, with the `state` that each finding has
    now. The latest eight are kept.
    """
    if run is None:
        made = service.audits.add(slow(lambda progress: Run(service.collection, kind, wanted, progress)))
        return made.page(kind, offset, limit)
    kept = service.audits.get(run)
    if (wanted and wanted != kept.filters) or (kind and kept.kind not in (None, kind)):
        raise InputError("That audit was made with other filters or another kind. Leave out run to make a new one.")
    return kept.page(kind, offset, limit)


@router.post("/audit/table")
def audit_table(service: Served, slow: Slow, wanted: Wanted) -> Download:
    """Audit anew, and get the findings ready as a table for `/api/downloads/{id}`. It changes nothing."""

    def table(progress: Progress) -> Package:
        written = service.collection.export("audit", text := io.StringIO(), progress=progress, **wanted)
        data = text.getvalue().encode("utf-8-sig")
        return Package("audit.csv", written.count, [], lambda: iter([data]))

    package = slow(table)
    return Download(service.packages.add(package), package.name, package.count, 0)
