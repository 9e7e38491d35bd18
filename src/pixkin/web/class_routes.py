"""The routes of what was learned: classes, their names, predictions, and what to label next."""

from fastapi import APIRouter

from pixkin.results import Classes
from pixkin.text import printable
from pixkin.web.file_keys import key_of
from pixkin.web.repeats import SLOW_REPLY, RepeatableRoute, Slow
from pixkin.web.replies import Card, Cards
from pixkin.web.requests import Limit, NamesBody, Offset, Pictures, Wanted

router = APIRouter(route_class=RepeatableRoute)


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


@router.get("/suggestions", responses=SLOW_REPLY)
def suggestions(pictures: Pictures, slow: Slow, wanted: Wanted, limit: Limit = 24) -> Cards:
    """The pictures most worth labelling next."""
    paths = slow(lambda progress: pictures.suggest(limit, progress=progress, **wanted))
    found = [Card(path.id, key_of(path), printable(path.name), None, region=path.region) for path in paths]
    return Cards(len(found), found)
