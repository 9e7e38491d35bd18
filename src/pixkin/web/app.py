"""Putting the API, the page and the guards together."""

import mimetypes
from collections.abc import Collection
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from pixkin.errors import CollectionError, NotFoundError, NotReadyError, PixkinError
from pixkin.text import printable
from pixkin.web.api import router
from pixkin.web.credentials import STATIC, VIEWS, Credentials, page
from pixkin.web.guards import Guards
from pixkin.web.invitation import Invitation
from pixkin.web.service import Service

# FastAPI would otherwise report requests to whatever collector the environment names.
_NO_TELEMETRY: dict[str, Any] = {"telemetry": dict.fromkeys(("auto_configure", "tracing", "metrics", "logs"), False)}
_STATUSES = {NotFoundError: 404, CollectionError: 409, NotReadyError: 409, PixkinError: 400}


def create_app(
    service: Service,
    credentials: Credentials,
    hosts: Collection[str] = (),
    any_address: bool = False,
    invitation: Invitation | None = None,
) -> FastAPI:
    """The whole application. `hosts`, `any_address` and `invitation` are as for `Guards`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    # FastAPI's own documentation pages load their scripts from other hosts.
    app = FastAPI(title="pixkin", version="1", docs_url=None, redoc_url=None, redirect_slashes=False, **_NO_TELEMETRY)
    app.state.service = service
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for view in VIEWS:
        app.add_api_route(view, page, include_in_schema=False)
    app.add_middleware(Guards, credentials=credentials, hosts=hosts, any_address=any_address, invitation=invitation)

    @app.exception_handler(PixkinError)
    async def refused(request: Request, error: PixkinError) -> JSONResponse:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return JSONResponse({"detail": printable(str(error))}, status)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        faults = [f"{'.'.join(map(str, fault['loc']))[:80]}: {fault['msg']}" for fault in error.errors()[:3]]
        return JSONResponse({"detail": printable("; ".join(faults))}, 422)

    return app
