"""The routes of the cluster tree and the map."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from pixkin.bounds import PLANE_AXES
from pixkin.web.repeats import SLOW_REPLY, RepeatableRoute, Slow
from pixkin.web.replies import BranchIds, Cards, PlaneIds, Relabelled
from pixkin.web.requests import BranchBody, Code, IdsBody, Limit, Offset, Pictures, Wanted

router = APIRouter(route_class=RepeatableRoute)
_MOSAIC = 6  # typical pictures of a branch
Factor = Annotated[int, Query(ge=1, le=PLANE_AXES)]


@router.get("/tree", responses=SLOW_REPLY)
def tree(pictures: Pictures, slow: Slow, code: Code = "") -> list[BranchIds]:
    """A node of the cluster tree, then its main branches."""
    return list(map(BranchIds.of, slow(lambda progress: pictures.tree(code, typical=_MOSAIC, progress=progress))))


@router.get("/tree/members")
def members(pictures: Pictures, wanted: Wanted, code: Code = "", offset: Offset = 0, limit: Limit = 100) -> Cards:
    """A page of a node's pictures, with similar ones together."""
    wanted.setdefault("branch", code)
    page = pictures.pictures(sort="tree", offset=offset, limit=limit, distinct=True, **wanted)
    return Cards.of(page, page.total)


@router.post("/tree/lookup")
def branch_of(pictures: Pictures, body: IdsBody) -> str | None:
    """The code of the smallest node that holds three in four of these pictures, or null. It changes nothing."""
    return pictures.branch_of(body.ids)


@router.post("/tree/labels")
def label_branch(pictures: Pictures, body: BranchBody) -> Relabelled:
    """Label every picture of a node that has no label yet.

    Example: {"code": "0", "label": "cat"}
    """
    return Relabelled.of(pictures.label_all(body.label, digest=body.digest, branch=body.code, unlabelled=True))


@router.get("/map", responses=SLOW_REPLY)
def factor_map(
    pictures: Pictures,
    slow: Slow,
    x: Factor = 1,
    y: Factor = 2,
    colour: Literal["branch", "label", "predicted"] = "branch",
    layout: bool = False,
) -> PlaneIds:
    """Up to 100,000 pictures on two factors, or with `layout` on a map that keeps neighbours together."""
    return PlaneIds.of(slow(lambda progress: pictures.plane(x, y, colour, layout=layout, progress=progress)))
