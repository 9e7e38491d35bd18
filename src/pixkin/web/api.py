"""The routes under /api."""

import functools
import io
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.params import Depends
from fastapi.security import HTTPBearer

from pixkin.bounds import PLANE_AXES
from pixkin.errors import InputError, NotFoundError
from pixkin.results import Change, Classes, Explanation, MarkReport, UndoReport
from pixkin.text import printable
from pixkin.web import audit_routes, comparison_routes, downloads, problem_routes, segment_routes, word_routes
from pixkin.web.file_keys import key_of
from pixkin.web.jobs import Working
from pixkin.web.repeats import RepeatableRoute, Slow, Unfinished
from pixkin.web.replies import (
    BranchIds,
    Card,
    Cards,
    Copies,
    CopiesPage,
    Detail,
    FolderName,
    PlaneIds,
    Relabelled,
    Standing,
    Tiles,
)
from pixkin.web.requests import (
    Area,
    Asked,
    BranchBody,
    Code,
    DifferentBody,
    FileKey,
    Id,
    IdsBody,
    LabelBody,
    Limit,
    NamesBody,
    Offset,
    Pictures,
    Problem,
    RegionBody,
    RenameBody,
    SearchBody,
    Served,
    Sort,
    UndoBody,
    Wanted,
    rectangle,
)
from pixkin.web.service import Status
from pixkin.web.uploads import Upload


def _stamp(pictures: Pictures, response: Response) -> None:
    """Read before the answer is worked out, so that the answer is at least as new as its header says."""
    response.headers["pixkin-revision"] = str(pictures.revision)


router = APIRouter(
    prefix="/api",
    route_class=RepeatableRoute,
    # The bearer scheme is only for the description; guards.py does the checking.
    dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(_stamp)],
    responses={status: {"model": Problem} for status in (400, 401, 403, 404, 409, 413, 422)},
)
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": _BINARY}}}}
_SLOW: dict[str, Any] = {"responses": {202: {"model": Unfinished}}}
_PREVIEW_SIDE, _MOST_FOLDERS, _MOSAIC = 1600, 500, 6
Factor = Annotated[int, Query(ge=1, le=PLANE_AXES)]
Side = Annotated[int, Query(ge=1, le=_PREVIEW_SIDE)]


def _jpeg(data: bytes) -> Response:
    # The same id is another picture in another collection. The page's addresses differ by their key, and a program's
    # requests by their token, so a cache keeps them apart.
    headers = {"cache-control": "private, max-age=86400", "vary": "Authorization"}
    return Response(data, media_type="image/jpeg", headers=headers)


@router.get("/status")
def status(service: Served) -> Status:
    """The collection's size, and what is going on in the background."""
    return service.status()


@router.post("/rescan", status_code=202)
def rescan(service: Served) -> Status:
    """Start looking for new and changed files in the known folders."""
    service.index()
    return service.status()


@router.get("/folders")
def folders(pictures: Pictures) -> list[FolderName]:
    """Folders to filter by: the 500 nearest the top."""
    found = pictures.folders()
    nearest = set(sorted(found, key=lambda folder: len(folder.path.parts))[:_MOST_FOLDERS])
    return [FolderName(folder.id, printable(folder.name)) for folder in found if folder in nearest]


@router.get("/images")
def images(
    pictures: Pictures,
    wanted: Wanted,
    offset: Offset = 0,
    limit: Limit = 100,
    sort: Sort = "id",
    reverse: bool = False,
    whole: bool = False,
) -> Cards:
    """A page of the pictures, by default in the order in which they were indexed. Exact copies share an id.

    With `whole`, a tiled picture is listed once, in place of its tiles.

    Example: /api/images?sort=name&limit=5
    """
    page = pictures.pictures(
        sort=sort, reverse=reverse, offset=offset, limit=limit, distinct=True, whole=whole, **wanted
    )
    return Cards.of(page, page.total, confidences=sort == "confidence")


@router.get("/images/{id}")
def image(pictures: Pictures, id: Id, file: FileKey | None = None) -> Detail:
    """One picture's files, size, and label or prediction. With the `file` that a list gave, that path is first."""
    if not (wholes := pictures.pictures(picture=id, whole=True)):
        raise NotFoundError(f"The file of picture {id} was not there at the last scan.")
    if wholes[0].id != id:
        return Detail.of(pictures.pictures(ids=[id]), wholes[0].id, 0, file)
    parts = pictures.pictures(picture=id, sort="id", limit=1, distinct=True)
    return Detail.of(wholes, id, parts.total if parts and parts[0].region else 0, file)


@router.get("/images/{id}/tiles")
def tiles(pictures: Pictures, id: Id, wanted: Wanted) -> Tiles:
    """All the tiles of this picture that pass the filters, with their labels and predictions."""
    wanted["picture"] = id
    return Tiles.of(pictures.pictures(sort="id", distinct=True, **wanted))


@router.get("/images/{id}/thumbnail", **_JPEG)
def thumbnail(pictures: Pictures, id: Id) -> Response:
    """The picture as a JPEG of up to 320 pixels."""
    return _jpeg(pictures.thumbnail(id))


@router.get("/images/{id}/preview", **_JPEG)
def preview(pictures: Pictures, id: Id, region: Area = None, side: Side = _PREVIEW_SIDE) -> Response:
    """The picture, or a `region` of the whole picture, as a JPEG of up to `side` pixels."""
    return _jpeg(pictures.thumbnail(id, side, region=rectangle(region)))


@router.post(
    "/uploads", openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _BINARY}}}
)
async def upload(service: Served, request: Request) -> Upload:
    """Send a picture's bytes, to search with. It stays in memory for a while, and never joins the collection."""
    data = await request.body()
    return service.uploads.add(data, *await run_in_threadpool(service.collection.dimensions, data))


@router.get("/uploads/{id}")
def uploaded(service: Served, id: str) -> Upload:
    """An upload's size.

    Example: /api/uploads/$UPLOAD
    """
    return service.uploads.get(id)[1]


@router.get("/uploads/{id}/preview", **_JPEG)
def upload_preview(service: Served, id: str) -> Response:
    """An upload as a JPEG.

    Example: /api/uploads/$UPLOAD/preview
    """
    return _jpeg(service.collection.thumbnail(service.uploads.get(id)[0], _PREVIEW_SIDE))


@router.post("/search", **_SLOW)
def search(service: Served, slow: Slow, body: SearchBody) -> Cards:
    """The pictures most like the examples, the text or both, best first. Each score is a similarity.

    With `text`, it is the cosine with the text: that is small even for a right match, and is no probability.

    By `source`, they are only those that the one example was made from, each with its `region`. The first such search
    waits until the keypoints of every picture are found.

    Example: {"like": [1], "k": 5}
    """
    examples = body.examples(service.uploads)
    find = functools.partial(
        service.collection.search,
        examples,
        body.k,
        body.by,
        body.unlike,
        body.region,
        text=body.text,
        distinct=True,
        best_tile=body.best_tile,
        **body.filters(),
    )
    found = slow(lambda progress: find(progress=progress), lane="source" if body.by == "source" else "")
    if body.sort and found:
        ids = [match.id for match in found]
        listed = service.collection.pictures(ids=ids, sort=body.sort, reverse=body.reverse, distinct=True)
        places = {item.id: place for place, item in enumerate(listed)}
        found.sort(key=lambda match: places.get(match.id, len(places)))
    elif body.reverse:
        found.reverse()
    return Cards.of(found, len(found), skipped=len(found.skipped))


@router.post("/images/{id}/explain")
def explain(service: Served, id: Id, body: Asked) -> Explanation:
    """What this picture shares with the nearest example, and where they differ. With `text`: how it fits that.

    Example: {"like": [2]}
    """
    if body.text is not None:
        return service.collection.explain_text(body.text, id)
    if examples := body.examples(service.uploads):
        return service.collection.explain(examples, id, body.region)
    raise InputError("Give a picture to compare with.")


@router.post("/labels")
def label(pictures: Pictures, body: LabelBody) -> Relabelled:
    """Label pictures. The labels are on disk before the reply, and learning follows in the background."""
    return Relabelled.of(pictures.label(dict.fromkeys(body.ids, body.label), seen=body.seen_labels()))


@router.post("/labels/lookup")
def look_up(pictures: Pictures, body: IdsBody) -> Standing:
    """Which of these pictures have which label, and which have gone. It changes nothing."""
    return Standing.of(body.ids, pictures.labels_of(body.ids))


@router.post("/labels/region")
def label_region(pictures: Pictures, body: RegionBody) -> Relabelled:
    """Label the tiles of a picture whose centres are in a rectangle.

    Example: {"picture": 40, "within": [0, 0, 512, 512], "label": "cat"}
    """
    return Relabelled.of(
        pictures.label_all(body.label, seen=body.seen_labels(), picture=body.picture, within=body.within)
    )


@router.post("/labels/rename")
def rename_label(pictures: Pictures, body: RenameBody) -> Relabelled:
    """Rename a class, or merge it into another.

    Example: {"old": "cat", "new": "kitten"}
    """
    return Relabelled.of(pictures.rename_label(body.old, body.new, merge=body.merge))


@router.get("/history")
def history(pictures: Pictures, offset: Offset = 0, limit: Limit = 100) -> list[Change]:
    """The changes of labels and marks, the newest first, whichever program made them."""
    return pictures.history(offset=offset, limit=limit)


@router.post("/history/{change}/undo")
def undo(pictures: Pictures, change: Id, body: UndoBody | None = None) -> UndoReport:
    """Take a change back, except where a later change has set the same picture's label."""
    return pictures.undo(change, time=body.time if body else None)


@router.post("/undo/{change}")
def undo_count(pictures: Pictures, change: Id) -> int:
    """The same, with only the number of labels and marks that were restored as the reply."""
    return pictures.undo(change).restored


@router.get("/classes")
def classes(pictures: Pictures) -> Classes:
    """The taught classes, and the accuracy to expect on the unlabelled pictures."""
    return pictures.classes()


@router.put("/names", status_code=204)
def set_names(pictures: Pictures, body: NamesBody) -> None:
    """Sort by class names, which needs no label. The predictions follow in the background.

    Example: {"names": ["cat", "gull=a white sea bird"]}
    """
    pictures.set_names("\n".join(body.names) if body.typed else body.names, seen=body.seen)


@router.get("/predictions")
def predictions(pictures: Pictures, wanted: Wanted, offset: Offset = 0, limit: Limit = 100) -> Cards:
    """The predictions of `label`, least sure first. Each score is a confidence.

    With no label, they are those that are like no class, or with `known` or `predicted`, those that are like some.

    Example: /api/predictions?label=cat&limit=5
    """
    name = wanted.pop("label", None)
    wanted.setdefault("known", bool(name or wanted.get("predicted")))
    wanted["predicted"] = name
    page = pictures.pictures(sort="confidence", offset=offset, limit=limit, distinct=True, **wanted)
    return Cards.of(page, page.total, confidences=True)


@router.get("/suggestions", **_SLOW)
def suggestions(pictures: Pictures, slow: Slow, wanted: Wanted, limit: Limit = 24) -> Cards:
    """The pictures most worth labelling next."""
    paths = slow(lambda progress: pictures.suggest(limit, progress=progress, **wanted))
    found = [Card(path.id, key_of(path), printable(path.name), None, region=path.region) for path in paths]
    return Cards(len(found), found)


@router.get("/tree", **_SLOW)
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


@router.get("/map", **_SLOW)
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


@router.get("/duplicates", **_SLOW)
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


@router.get("/duplicates.csv", response_class=Response, responses={200: {"content": {"text/csv": _BINARY}}})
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


router.include_router(comparison_routes.router)
router.include_router(downloads.router)
router.include_router(problem_routes.router)
router.include_router(word_routes.router)
router.include_router(audit_routes.router)
router.include_router(segment_routes.router)
