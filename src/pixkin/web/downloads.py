"""Downloads, in two steps. A link can neither carry a long list of ids nor show a refusal, so a POST comes first."""

from dataclasses import dataclass, fields
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import Field

from pixkin.collection import Collection
from pixkin.errors import StaleError
from pixkin.progress import Progress
from pixkin.results import Item, Match, Package
from pixkin.text import printable, short_path
from pixkin.web.file_keys import files_of, key_of
from pixkin.web.repeats import SLOW_REPLY, RepeatableRoute, Slow
from pixkin.web.replies import BINARY
from pixkin.web.requests import MOST_SELECTED, FileKey, Filtered, Id, Served, Sort

router = APIRouter(route_class=RepeatableRoute)
_BYTES = "application/octet-stream"


class DownloadBody(Filtered):
    """What to download, of the pictures that pass the filters."""

    what: Literal["paths", "pictures", "files", "labels", "predictions", "classes", "model"]
    ids: list[Id] | None = Field(None, max_length=MOST_SELECTED, description="Only these pictures, in this order.")
    files: dict[Id, FileKey] = Field({}, description="For some of `ids`, the `file` that a list gave. Else the first.")
    scores: dict[Id, float] = Field({}, description="For some of `ids`, the `score` that a search gave, for the table.")
    sort: Sort = Field("path", description="Without `ids`, it and the next two are as for /api/images.")
    reverse: bool = False
    whole: bool = False


def _listed(pictures: Collection, body: DownloadBody) -> list[Item]:
    """The files that the user was shown, in the same order."""
    filters = body.filters()
    if body.ids is None:
        return pictures.pictures(sort=body.sort, reverse=body.reverse, whole=body.whole, distinct=True, **filters)
    passing = {(item.id, item.path) for item in pictures.pictures(**filters)} if filters else None
    listed = []
    for id, files in files_of(pictures, body.ids).items():
        shown = [item for item in files if id not in body.files or body.files[id] == key_of(item.path)]
        if not shown:
            raise StaleError("One of these files has moved or gone since it was shown. Choose them again.")
        listed += [item for item in shown if passing is None or (id, item.path) in passing][:1]
    return [_scored(item, body.scores[item.id]) if item.id in body.scores else item for item in listed]


def _scored(item: Item, score: float) -> Match:
    return Match(**{field.name: getattr(item, field.name) for field in fields(item)}, similarity=score)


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


@router.post("/downloads", responses=SLOW_REPLY)
def prepare_download(service: Served, slow: Slow, body: DownloadBody) -> Download:
    """Get a file ready to download. It changes nothing.

    `paths` is a text, `pictures` a table and `files` a zip, each with one file of a set of exact copies. `labels` and
    `predictions` are tables, `classes` is a zip with a folder for each, and `model` is for `pixkin classify --model`.

    Example: {"what": "files", "ids": [1, 2]}
    """

    def pack(progress: Progress) -> Package:
        pictures, filters = service.collection, body.filters()
        if body.what in ("paths", "pictures", "files"):
            return pictures.pack(body.what, items=_listed(pictures, body), progress=progress)
        if body.ids is not None:
            filters["ids"] = body.ids
        return pictures.pack(body.what, progress=progress, **filters)

    package = slow(pack)
    reason = next((printable(f"{short_path(each.path)}: {each.reason}") for each in package.skipped), None)
    return Download(service.packages.add(package), package.name, package.count, len(package.skipped), reason)


@router.get(
    "/downloads/{id}",
    response_class=StreamingResponse,
    responses={200: {"content": {_BYTES: BINARY}}},
)
def download(service: Served, id: Id) -> StreamingResponse:
    """One of the latest eight files that were got ready."""
    package = service.packages.get(id)
    headers = {"content-disposition": f'attachment; filename="{package.name}"', "cache-control": "no-store"}
    return StreamingResponse(iter(package), headers=headers, media_type=_BYTES)
