"""Requests that are sent more than once: a write that must count once, and a slow read that is asked after.

Both carry a key of the client's choosing. Without one, a request is simply carried out.
"""

import asyncio
import hashlib
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from pixkin.errors import InputError
from pixkin.progress import Progress, silent
from pixkin.web.jobs import Activity, SlowReads, Working
from pixkin.web.requests import Served

T = TypeVar("T")
Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_KEPT_REPLIES = 1000  # a repeat follows within seconds, and a write's reply is a few numbers


@dataclass(frozen=True)
class Unfinished:
    """The reply, with the status 202, to a slow read that is still being worked on."""

    working: Activity


SLOW_REPLY: dict[int | str, dict[str, Any]] = {202: {"model": Unfinished}}  # for the `responses` of such a route


class RepeatableRoute(APIRoute):
    """Answers a repeated `Idempotency-Key` with the first reply, and an unfinished slow read with 202."""

    def get_route_handler(self) -> Handler:
        """FastAPI's handler, wrapped."""
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                key = request.headers.get("idempotency-key")
                return await (_once(key, handle, request) if key and request.method != "GET" else handle(request))
            except ClientDisconnect:  # while its body was being read; FastAPI answers the same
                return Response(status_code=400)
            except Working as unfinished:
                return JSONResponse(jsonable_encoder(Unfinished(unfinished.activity)), 202)

        return answer


async def _once(key: str, handle: Handler, request: Request) -> Response:
    """A request that failed changed nothing, so its key may be used again."""
    replies = request.app.state.service.replies
    asked = hashlib.sha256(str(request.url).encode() + await request.body()).digest()
    if key not in replies:
        replies[key] = asked, asyncio.ensure_future(handle(request))
        if len(replies) > _KEPT_REPLIES:
            del replies[next(iter(replies))]
    first, task = replies[key]
    if first != asked:
        raise InputError("That Idempotency-Key was used for another request. Give each request a key of its own.")
    try:
        reply: Response = await asyncio.shield(task)
    except Exception:
        replies.pop(key, None)
        raise
    if not hasattr(reply, "body"):  # a download, which is sent as it is read
        replies.pop(key, None)
        return reply
    return Response(reply.body, reply.status_code, reply.headers)


@dataclass(frozen=True)
class Reader:
    """Runs a route's slow part: `slow(lambda progress: ...)`. With a ticket that is a job, and otherwise it waits."""

    reads: SlowReads
    route: str
    ticket: str | None

    def __call__(self, work: Callable[[Progress], T], lane: str = "") -> T:
        """A route runs one job at a time in each `lane`. Name one for a kind of work that must not hold up the rest."""
        if self.ticket is None:
            return work(silent)
        return self.reads.ask(f"{self.route} {lane}", (self.route, self.ticket), work)


async def _reader(
    service: Served,
    request: Request,
    pixkin_ticket: Annotated[
        str | None,
        Header(description="Any text that is new. While the status is 202, send the same request with it again."),
    ] = None,
) -> Reader:
    return Reader(service.reads, request.url.path, pixkin_ticket)


Slow = Annotated[Reader, Depends(_reader)]
