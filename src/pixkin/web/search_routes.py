"""The routes that search, and explain a match."""

import functools

from fastapi import APIRouter

from pixkin.errors import InputError
from pixkin.results import Explanation
from pixkin.web.repeats import SLOW_REPLY, RepeatableRoute, Slow
from pixkin.web.replies import Cards
from pixkin.web.requests import Asked, Id, SearchBody, Served

router = APIRouter(route_class=RepeatableRoute)


@router.post("/search", responses=SLOW_REPLY)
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
