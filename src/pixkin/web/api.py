"""The routes under /api."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.params import Depends
from fastapi.security import HTTPBearer

from pixkin.gallery import pictures
from pixkin.gallery.copies import CopyPage
from pixkin.gallery.exploring import AXES, Plane, Twig
from pixkin.gallery.gallery import Folder, Status, Upload
from pixkin.gallery.pictures import Detail, Page
from pixkin.gallery.teaching import Change, Classes
from pixkin.search.explanations import Explanation
from pixkin.search.matching import Search
from pixkin.web.requests import (
    Asked,
    BranchBody,
    Code,
    DifferentBody,
    Id,
    LabelBody,
    Limit,
    Name,
    Offset,
    Problem,
    SearchBody,
    Served,
)

router = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description; guards.py does the checking
    responses={status: {"model": Problem} for status in (400, 401, 403, 404, 409, 413, 422)},
)
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": _BINARY}}}}
Axis = Annotated[int, Query(ge=1, le=AXES)]


def _jpeg(data: bytes) -> Response:
    # An id means another picture in another collection, which the browser tells by its other token.
    return Response(
        data, media_type="image/jpeg", headers={"cache-control": "private, max-age=86400", "vary": "Cookie"}
    )


@router.get("/status")
def status(gallery: Served) -> Status:
    """The collection's size, and what is going on in the background."""
    return gallery.status()


@router.post("/rescan", status_code=202)
def rescan(gallery: Served) -> Status:
    """Start looking for new and changed files in the known folders."""
    gallery.index()
    return gallery.status()


@router.get("/folders")
def folders(gallery: Served) -> list[Folder]:
    """Folders to filter by: the 500 nearest the top."""
    return gallery.folders()


@router.get("/images")
def images(
    gallery: Served, offset: Offset = 0, limit: Limit = 100, label: Name | None = None, folder: Id | None = None
) -> Page:
    """A page of the pictures, in the order in which they were indexed. Exact copies share an id."""
    return gallery.page(offset, limit, label, folder)


@router.get("/images/{id}")
def image(gallery: Served, id: Id) -> Detail:
    """One picture's files, size, and label or prediction."""
    return gallery.detail(id)


@router.get("/images/{id}/thumbnail", **_JPEG)
def thumbnail(gallery: Served, id: Id) -> Response:
    """The picture as a JPEG of up to 320 pixels."""
    return _jpeg(pictures.preview(gallery.catalog, id, pictures.SMALL))


@router.get("/images/{id}/preview", **_JPEG)
def preview(gallery: Served, id: Id) -> Response:
    """The picture as a JPEG of up to 1,600 pixels."""
    return _jpeg(pictures.preview(gallery.catalog, id, pictures.LARGE))


@router.post(
    "/uploads", openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _BINARY}}}
)
async def upload(gallery: Served, request: Request) -> Upload:
    """Send a picture's bytes, to search with. It stays in memory for a while, and never joins the collection."""
    return await run_in_threadpool(gallery.upload, await request.body())


@router.get("/uploads/{id}")
def uploaded(gallery: Served, id: str) -> Upload:
    """An upload's size."""
    return gallery.uploaded(id)[1]


@router.get("/uploads/{id}/preview", **_JPEG)
def upload_preview(gallery: Served, id: str) -> Response:
    """An upload as a JPEG."""
    return _jpeg(pictures.as_jpeg(gallery.uploaded(id)[0], pictures.LARGE))


@router.post("/search")
def search(gallery: Served, body: SearchBody) -> Page:
    """The pictures most like the examples, best first. Each score is a similarity."""
    return gallery.search(body.examples(), Search(body.k, body.by, None, body.label, body.predicted), body.folder)


@router.post("/images/{id}/explain")
def explain(gallery: Served, id: Id, body: Asked) -> Explanation:
    """What this picture shares with the first example, and where they differ."""
    return gallery.explain(body.examples(), id)


@router.post("/labels")
def label(gallery: Served, body: LabelBody) -> Change:
    """Label pictures. The labels are on disk before the reply, and learning follows in the background."""
    return gallery.teaching.label(body.ids, body.label)


@router.post("/undo/{change}")
def undo(gallery: Served, change: Id) -> int:
    """Take back one of the last 50 changes of labels. Returns how many labels were restored."""
    return gallery.teaching.undo(change)


@router.get("/classes")
def classes(gallery: Served) -> Classes:
    """The taught classes, and the cross-validated accuracy."""
    return gallery.teaching.classes()


@router.get("/predictions")
def predictions(gallery: Served, label: Name | None = None, offset: Offset = 0, limit: Limit = 100) -> Page:
    """A class's predictions, least sure first; with no label, those like no class. Each score is a confidence."""
    return gallery.teaching.predictions(label, offset, limit)


@router.get("/suggestions")
def suggestions(gallery: Served, limit: Limit = 24) -> Page:
    """The pictures most worth labelling next."""
    return gallery.suggest(limit)


@router.get("/tree")
def tree(gallery: Served, code: Code = "") -> list[Twig]:
    """A node of the cluster tree, then its main branches."""
    return gallery.exploring.tree(code)


@router.get("/tree/members")
def members(gallery: Served, code: Code = "", offset: Offset = 0, limit: Limit = 100) -> Page:
    """A page of a node's pictures."""
    return gallery.exploring.member_page(code, offset, limit)


@router.post("/tree/labels")
def label_branch(gallery: Served, body: BranchBody) -> Change:
    """Label every picture of a node that has no label yet."""
    return gallery.teaching.label(gallery.exploring.members(body.code).tolist(), body.label, overwrite=False)


@router.get("/map")
def factor_map(
    gallery: Served, x: Axis = 1, y: Axis = 2, colour: Literal["branch", "label", "predicted"] = "branch"
) -> Plane:
    """Up to 100,000 pictures on two factors."""
    return gallery.exploring.plane(x, y, colour)


@router.get("/duplicates")
def duplicates(gallery: Served, offset: Offset = 0, limit: Limit = 20) -> CopyPage:
    """A page of the groups of copies. Ask again while `working` is set."""
    return gallery.copies.page(offset, limit)


@router.get("/duplicates.csv", response_class=Response, responses={200: {"content": {"text/csv": _BINARY}}})
def duplicates_table(gallery: Served) -> Response:
    """All the groups, as a table."""
    attachment = {"content-disposition": 'attachment; filename="duplicates.csv"'}
    return Response(gallery.copies.as_csv(), media_type="text/csv", headers=attachment)


@router.post("/different", status_code=204)
def different(gallery: Served, body: DifferentBody) -> None:
    """Remember that a picture is no copy of these others."""
    gallery.copies.mark_different(body.id, body.others)
