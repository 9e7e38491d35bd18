"""The routes that add the model for words."""

from fastapi import APIRouter
from pydantic import Field

from pixkin.web.repeats import RepeatableRoute
from pixkin.web.requests import Body, Served
from pixkin.web.word_model import WordModel

router = APIRouter(route_class=RepeatableRoute)


class Consent(Body):
    """What the user saw."""

    download_bytes: int = Field(ge=0, description="As in the GET. If the download has grown since, the status is 409.")


@router.get("/words/model")
def word_model(service: Served) -> WordModel:
    """Whether texts and class names can be read, and if not, the download and the time that adding the model takes."""
    return service.words.state()


@router.post("/words/model", status_code=202)
def add_word_model(service: Served, body: Consent | None = None) -> WordModel:
    """Start adding the model in the background, or resume that. Searches go on, and labels stay.

    Example: {"download_bytes": 816000000}
    """
    service.words.start(body.download_bytes if body else None)
    return service.words.state()


@router.post("/words/model/pause", status_code=202)
def pause_word_model(service: Served) -> WordModel:
    """Stop adding the model. What has been downloaded and described is kept."""
    service.words.pause()
    return service.words.state()
