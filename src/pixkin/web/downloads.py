"""Downloads, in two steps. A link can neither carry a long list of ids nor show a refusal, so a POST comes first."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import Field

from pixkin.text import printable, short_path
from pixkin.web.repeats import RepeatableRoute, Slow, Unfinished
from pixkin.web.requests import MOST_SELECTED, Filtered, Id, Served

router = APIRouter(route_class=RepeatableRoute)
_BYTES = "application/octet-stream"


class DownloadBody(Filtered):
    """What to download, of the pictures that pass the filters."""

    what: Literal["paths", "pictures", "files", "labels", "predictions", "classes", "model"]
    ids: list[Id] | None = Field(None, max_length=MOST_SELECTED, description="Only these pictures, in this order.")


@dataclass(frozen=True)
class Download:
    """A file that is ready. `count` is of its rows, pictures or classes.

    `skipped` pictures are left out, and `reason` names the first of them and says why.
    """

    id: int
    name: str
    count: int
    skipped: int
    reason: str | None = None


@router.post("/downloads", responses={202: {"model": Unfinished}})
def prepare_download(service: Served, slow: Slow, body: DownloadBody) -> Download:
    """Get a file ready to download. It changes nothing.

    `paths` is a text, `pictures` a table and `files` a zip, each with one file of a set of exact copies. `labels` and
    `predictions` are tables, `classes` is a zip with a folder for each, and `model` is for `pixkin classify --model`.

    Example: {"what": "files", "ids": [1, 2]}
    """
    filters, distinct = body.filters(), body.what in ("paths", "pictures", "files")
    if body.ids is not None:
        filters["ids"] = body.ids
    package = slow(lambda progress: service.collection.pack(body.what, distinct=distinct, progress=progress, **filters))
    reason = next((printable(f"{short_path(each.path)}: {each.reason}") for each in package.skipped), None)
    return Download(service.packages.add(package), package.name, package.count, len(package.skipped), reason)


@router.get(
    "/downloads/{id}",
    response_class=StreamingResponse,
    responses={200: {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}},
)
def download(service: Served, id: Id) -> StreamingResponse:
    """One of the latest eight files that were got ready."""
    package = service.packages.get(id)
    headers = {"content-disposition": f'attachment; filename="{package.name}"', "cache-control": "no-store"}
    return StreamingResponse(iter(package), headers=headers, media_type=_BYTES)
