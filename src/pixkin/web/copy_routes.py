"""The routes that list copies, and mark pictures as different."""

import functools
import io
from dataclasses import replace

from fastapi import APIRouter, Response

from pixkin.errors import InputError
from pixkin.results import MarkReport
from pixkin.web.jobs import Working
from pixkin.web.repeats import SLOW_REPLY, RepeatableRoute, Slow
from pixkin.web.replies import BINARY, Copies, CopiesPage
from pixkin.web.requests import DifferentBody, Limit, Offset, Pictures, Wanted

router = APIRouter(route_class=RepeatableRoute)


@router.get("/duplicates", responses=SLOW_REPLY)
def duplicates(
    pictures: Pictures,
    slow: Slow,
    wanted: Wanted,
    offset: Offset = 0,
    limit: Limit = 20,
    exact: bool = False,
    keep_under: int | None = None,
    related: bool = False,
) -> CopiesPage:
    """A page of the groups of copies. Ask again while `working` is set. `keep_under` is the id of a folder.

    With `related`, the groups are of edited versions and bursts instead, and nothing in them is spare.
    """
    kept = [] if keep_under is None else [folder.path for folder in pictures.folders() if folder.id == keep_under]
    if keep_under is not None and not kept:
        raise InputError(f"There is no folder {keep_under}. GET /api/folders lists them.")
    find = functools.partial(pictures.duplicates, related=related, exact=exact, keep_under=kept, **wanted)
    lane = "related" if related else "copies"
    if slow.ticket or wanted or exact or kept:
        found = slow(lambda progress: find(progress=progress), lane)
    else:
        # A client without a ticket is told of the wait in `working`. During indexing the revision never stands still.
        ticket = f"{lane} {'indexing' if pictures.is_being_indexed else pictures.revision}"
        try:
            found = replace(slow, ticket=ticket)(lambda progress: find(progress=progress), lane)
        except Working as unfinished:
            return CopiesPage(0, [], unfinished.activity)
    groups = list(map(Copies.of, found[offset : offset + limit]))
    return CopiesPage(len(found), groups, None, found.spare_bytes, len(found.skipped))


@router.get("/duplicates.csv", response_class=Response, responses={200: {"content": {"text/csv": BINARY}}})
def duplicates_table(pictures: Pictures, wanted: Wanted, related: bool = False) -> Response:
    """All the groups, as a table. The reply waits until they are found."""
    pictures.export("duplicates", text := io.StringIO(), related=related, **wanted)
    attachment = {"content-disposition": 'attachment; filename="duplicates.csv"'}
    return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=attachment)


@router.post("/marks")
def mark_different(pictures: Pictures, body: DifferentBody) -> MarkReport:
    """Remember that a picture is no copy of these others.

    Example: {"id": 1, "others": [2]}
    """
    return pictures.mark_different(body.id, body.others)


@router.post("/different", status_code=204)
def different(pictures: Pictures, body: DifferentBody) -> None:
    """The same, with no reply.

    Example: {"id": 1, "others": [2]}
    """
    pictures.mark_different(body.id, body.others)
