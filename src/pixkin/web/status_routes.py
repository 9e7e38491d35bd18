"""The routes that say how the collection stands, and start a scan."""

from fastapi import APIRouter

from pixkin.text import printable
from pixkin.web.repeats import RepeatableRoute
from pixkin.web.replies import FolderName
from pixkin.web.requests import Pictures, Served
from pixkin.web.service import Status

router = APIRouter(route_class=RepeatableRoute)
_MOST_FOLDERS = 500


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
