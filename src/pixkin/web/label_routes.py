"""The routes that change labels, and take a change back."""

from fastapi import APIRouter

from pixkin.results import Change, UndoReport
from pixkin.web.repeats import RepeatableRoute
from pixkin.web.replies import Relabelled, Standing
from pixkin.web.requests import Id, IdsBody, LabelBody, Limit, Offset, Pictures, RegionBody, RenameBody, UndoBody

router = APIRouter(route_class=RepeatableRoute)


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
