"""Putting the API, the page and the guards together."""

import functools
import mimetypes
from collections.abc import Collection
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from pixkin.web.api import router
from pixkin.web.credentials import STATIC, VIEWS, Credentials, page
from pixkin.web.examples import add_examples
from pixkin.web.guards import Guards
from pixkin.web.invitation import Invitation
from pixkin.web.refusals import answer_refusals
from pixkin.web.service import Service

# FastAPI would otherwise report requests to whatever collector the environment names.
_NO_TELEMETRY: dict[str, Any] = {"telemetry": dict.fromkeys(("auto_configure", "tracing", "metrics", "logs"), False)}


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
    app.add_api_route("/favicon.ico", lambda: FileResponse(STATIC / "logo.svg"), include_in_schema=False)
    app.add_middleware(Guards, credentials=credentials, hosts=hosts, any_address=any_address, invitation=invitation)
    answer_refusals(app)
    describe = app.openapi

    @functools.cache
    def described() -> dict[str, Any]:
        add_examples(description := describe())
        return description

    app.openapi = described  # type: ignore[method-assign]
    return app
