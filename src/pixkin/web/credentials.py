"""The secrets of one run of the server, and how the page comes by them.

No cookie is used, because a browser sends a cookie to every port of a host. The page that a good link opens has the
secrets written into it, and static/access.js keeps them in the browser's storage, which no other port can read.
"""

import hashlib
import html
import json
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse

from pixkin.paths import IGNORE_MARK

STATIC = Path(__file__).parent / "static"
VIEWS = ("/", "/search", "/teach", "/tree", "/map", "/duplicates", "/large", "/audit", "/history", "/problems", "/docs")


def _secret() -> str:
    return secrets.token_urlsafe(24)


@dataclass(frozen=True)
class Credentials:
    """The `token` allows everything. The `key` only reads, and goes in the addresses of pictures and downloads.

    `collection` is no secret. After a restart it tells an open page whether its ids still mean the same pictures.
    """

    collection: str
    token: str = field(default_factory=_secret)
    key: str = field(default_factory=_secret)


def identity_of(collection: Path) -> str:
    """Differs also for a collection that was deleted and made again, since its mark is written only at the start."""
    mark = collection.resolve() / IGNORE_MARK
    return hashlib.sha256(ascii((str(mark), mark.exists() and mark.stat().st_mtime_ns)).encode()).hexdigest()


def page(request: Request) -> HTMLResponse:
    """The frame of every view. It holds nothing of the collection, so a reload needs no token to get it."""
    granted: Credentials | None = request.state.granted
    text = (STATIC / "index.html").read_text(encoding="utf-8")
    text = text.replace("{credentials}", html.escape(json.dumps(granted and asdict(granted))))
    if not granted and "token" in request.query_params:
        return HTMLResponse(text, 401, {"www-authenticate": "Bearer"})
    return HTMLResponse(text, headers={"cache-control": "no-store"} if granted else None)
