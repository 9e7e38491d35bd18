"""Putting the API, the page and the guards together."""

import mimetypes
from collections.abc import Collection
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from pixkin.errors import CollectionError, NotFoundError, NotReadyError, PixkinError
from pixkin.gallery.gallery import Gallery
from pixkin.text import printable
from pixkin.web.api import router
from pixkin.web.guards import Guards

_STATIC = Path(__file__).parent / "static"
# FastAPI would otherwise report requests to whatever collector the environment names.
_NO_TELEMETRY: dict[str, Any] = {"telemetry": dict.fromkeys(("auto_configure", "tracing", "metrics", "logs"), False)}
_VIEWS = ("/", "/search", "/teach", "/tree", "/map", "/duplicates", "/docs")


def create_app(gallery: Gallery, token: str, hosts: Collection[str] = (), any_address: bool = False) -> FastAPI:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    # FastAPI's own documentation pages load their scripts from other hosts.
    app = FastAPI(title="pixkin", version="1", docs_url=None, redoc_url=None, redirect_slashes=False, **_NO_TELEMETRY)
    app.state.gallery = gallery
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for view in _VIEWS:
        app.add_api_route(view, lambda: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.add_middleware(Guards, token=token, hosts=hosts, any_address=any_address)

    @app.exception_handler(PixkinError)
    async def refused(request: Request, error: PixkinError) -> JSONResponse:
        status = (
            404
            if isinstance(error, NotFoundError)
            else 409
            if isinstance(error, CollectionError | NotReadyError)
            else 400
        )
        return JSONResponse({"detail": printable(str(error))}, status)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        faults = [f"{'.'.join(map(str, fault['loc']))[:80]}: {fault['msg']}" for fault in error.errors()[:3]]
        return JSONResponse({"detail": printable("; ".join(faults))}, 422)

    return app
