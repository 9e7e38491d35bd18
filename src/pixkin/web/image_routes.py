"""The routes that list and show pictures, and take uploads."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from pixkin.errors import NotFoundError
from pixkin.web.repeats import RepeatableRoute
from pixkin.web.replies import BINARY, Cards, Detail, Tiles
from pixkin.web.requests import Area, FileKey, Id, Limit, Offset, Pictures, Served, Sort, Wanted, rectangle
from pixkin.web.uploads import Upload

router = APIRouter(route_class=RepeatableRoute)
_JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": BINARY}}}}
_PREVIEW_SIDE = 1600
Side = Annotated[int, Query(ge=1, le=_PREVIEW_SIDE)]


def _jpeg(data: bytes) -> Response:
    # The same id is another picture in another collection. The page's addresses differ by their key, and a program's
    # requests by their token, so a cache keeps them apart.
    headers = {"cache-control": "private, max-age=86400", "vary": "Authorization"}
    return Response(data, media_type="image/jpeg", headers=headers)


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
    "/uploads", openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": BINARY}}}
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
