"""The route that says what could not be found or read."""

from dataclasses import dataclass
from itertools import groupby

from fastapi import APIRouter

from pixkin.text import printable
from pixkin.web.requests import Limit, Pictures

router = APIRouter()


@dataclass(frozen=True)
class Reason:
    """Why a folder, a file or one of its tiles is not searched."""

    path: str
    reason: str


@dataclass(frozen=True)
class Problems:
    """The first few of the `total` problems of one kind."""

    kind: str
    total: int
    problems: list[Reason]


@router.get("/problems")
def problems(pictures: Pictures, limit: Limit = 500) -> list[Problems]:
    """What the last scan could not find or read, with up to `limit` of each kind.

    The kinds are a `missing` folder, an unreadable `folder`, `file` or `tile`, and a picture that is `unfinished`.
    """
    kinds = ((kind, list(own)) for kind, own in groupby(pictures.problems(), lambda problem: problem.kind))
    return [
        Problems(kind, len(own), [Reason(printable(each.path), printable(each.reason)) for each in own[:limit]])
        for kind, own in kinds
    ]
