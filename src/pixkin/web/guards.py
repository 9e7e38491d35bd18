"""What every request must pass: the Host, the token, the origin of a change, and the size of its body."""

import html
import ipaddress
import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pixkin.web.credentials import VIEWS, Credentials
from pixkin.web.invitation import Invitation
from pixkin.web.refusals import is_navigation, notice

UPLOAD_PATH, UPLOAD_BYTES, BODY_BYTES = "/api/uploads", 128_000_000, 4_000_000
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PUBLIC = ("/static/", "/favicon.ico")  # like the views' frame, these hold nothing of the user's

_HEADERS = {
    "content-security-policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guards:
    """With `any_address`, a Host that is an IP address passes too: only a name can be rebound by its owner."""

    def __init__(
        self,
        app: ASGIApp,
        credentials: Credentials,
        hosts: Collection[str],
        any_address: bool,
        invitation: Invitation | None = None,
    ) -> None:
        self._app, self._credentials, self._any_address, self._invitation = app, credentials, any_address, invitation
        self._hosts = {host.lower() for host in (*LOOPBACK, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope)
        limit, received = UPLOAD_BYTES if scope["path"] == UPLOAD_PATH else BODY_BYTES, 0
        too_large = HTTPException(413, f"The request is past the limit of {limit // 10**6} MB.")
        from_link = _same(request.query_params.get("token"), self._credentials.token) or self._is_invited(request)
        request.state.granted = self._credentials if from_link else None
        refusal = self._refusal(request, from_link)
        if not refusal and int(request.headers.get("content-length", 0)) > limit:
            refusal = too_large

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-cache")
            await send(message)

        await (_answer(request, refusal) if refusal else self._app)(scope, counted, stamped)

    def _is_invited(self, request: Request) -> bool:
        return bool(
            self._invitation and self._knows(request.headers.get("host", "")) and self._invitation.admits(request)
        )

    def _knows(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return "@" not in host and (name in self._hosts or (self._any_address and bool(ipaddress.ip_address(name))))
        except ValueError:
            return False

    def _refusal(self, request: Request, from_link: bool) -> HTTPException | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._knows(host):
            return HTTPException(403, "This server does not answer to that host name. See --allow-host.")
        path, reads = request.scope["path"], request.method in ("GET", "HEAD")
        if reads and (path in VIEWS or path.startswith(_PUBLIC)):
            return None
        if reads and _same(request.query_params.get("key"), self._credentials.key):
            return None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if not (from_link or (scheme.lower() == "bearer" and _same(bearer.strip(), self._credentials.token))):
            advice = "Open the link that `pixkin serve` printed, or send its token as a Bearer header."
            return HTTPException(401, advice, {"www-authenticate": "Bearer"})
        if not reads and origin is not None and origin.partition("://")[2].lower() != host.lower():
            return HTTPException(403, "Changes are accepted only from pixkin's own page.")
        return None


def _answer(request: Request, refusal: HTTPException) -> Response:
    if not is_navigation(request):
        return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
    if refusal.status_code == 401:
        advice = "It is mistyped, or from an earlier start. Open the link that <code>pixkin serve</code> printed."
        return notice("This address does not work", advice, 401, refusal.headers)
    return notice("pixkin cannot show this", html.escape(refusal.detail), refusal.status_code)


def _same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), secret.encode())
