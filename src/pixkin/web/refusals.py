"""Every refusal as a status and a sentence or two."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from pixkin.errors import CollectionError, NotFoundError, NotReadyError, PixkinError
from pixkin.text import counted, printable
from pixkin.web.credentials import STATIC

_STATUSES = {NotFoundError: 404, CollectionError: 409, NotReadyError: 409, PixkinError: 400}
_MOST_FAULTS, _LONGEST_NAME = 3, 80
_PLACES: dict[str | int, str] = {"body": "field", "query": "parameter", "header": "header"}
# By the start of the name that pydantic gives the kind of error.
_TYPES = {
    "int_parsing_size": "a smaller number",
    "int_": "a whole number",
    "float_": "a number",
    "finite_number": "a number",
    "bool_": "true or false",
    "string_type": "text",
    "string_unicode": "valid Unicode text",
    "list_": "a list",
    "tuple_": "a list",
    "dict_": "a JSON object",
    "model_": "a JSON object",
    "datetime_": "a time such as 2024-05-31T12:00:00Z",
    "timezone_aware": "a time with its zone, such as 2024-05-31T12:00:00Z",
}
_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most", "lt": "less than"}
_FORMS = {"^[01]*$": "made of the digits 0 and 1", r"^[0-9]{1,9}(,[0-9]{1,9}){3}$": "four whole numbers, as X,Y,W,H"}


def answer_refusals(app: FastAPI) -> None:
    """Have the application answer each kind of error in words."""

    @app.exception_handler(PixkinError)
    async def refused(request: Request, error: PixkinError) -> Response:
        return _reply(str(error), next(status for kind, status in _STATUSES.items() if isinstance(error, kind)))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):  # FastAPI leaves a body of any other type unparsed
            return _reply("Send the body as JSON, with the header Content-Type: application/json.", 422)
        sentences = list(dict.fromkeys(map(sentence, error.errors()[:100])))
        return _reply(" ".join(sentences[:_MOST_FAULTS]), 422)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        path = request.url.path[:_LONGEST_NAME]
        if error.status_code == 404 and is_navigation(request):
            return notice("There is no such page", "The address may be mistyped, or from another version.", 404)
        text = {
            400: "The body cannot be read. Send JSON in UTF-8.",
            404: f"There is nothing at {path}. The page /docs lists the routes.",
            405: f"{path} does not take {request.method}. The page /docs lists the routes.",
        }
        return _reply(text.get(error.status_code, error.detail), error.status_code, error.headers)

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> Response:
        return _reply(f"pixkin met an unexpected {type(error).__name__}. Its terminal has the details.", 500)


def is_navigation(request: Request) -> bool:
    """Whether a person has opened this address in a browser, and will read the reply."""
    return "text/html" in request.headers.get("accept", "")


def notice(title: str, text: str, status: int, headers: Mapping[str, str] | None = None) -> Response:
    """A refusal as a page. The title and the text are markup, so they must hold nothing from the request."""
    page = (STATIC / "notice.html").read_text(encoding="utf-8").format(title=title, text=text)
    return Response(page, status, headers, "text/html")


def _reply(text: str, status: int, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"detail": printable(text)}, status, headers)


def sentence(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in words."""
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON, at character {fault['loc'][-1] + 1:,}."
    subject = _subject(fault["loc"])
    return f"{subject[0].upper()}{subject[1:]} {_demand(fault['type'], fault.get('ctx', {}), fault['msg'])}."


def _subject(place: Sequence[str | int]) -> str:
    """("body", "ids", 0) is 'item 1 of the field "ids"'."""
    if len(place) == 1:
        return f"the {place[0]}"
    name = f'"{str(place[1])[:_LONGEST_NAME]}"'
    subject = f"the {_PLACES[place[0]]} {name}" if place[0] in _PLACES else f"the {name} in the address"
    for step in place[2:]:
        subject = (
            f"item {step + 1:,} of {subject}" if isinstance(step, int) else f'"{step[:_LONGEST_NAME]}" in {subject}'
        )
    return subject


def _demand(kind: str, context: Mapping[str, Any], message: str) -> str:
    unit = "character" if kind.startswith("string") else "item"
    if kind == "missing":
        return "is missing"
    if kind == "extra_forbidden":
        return "is not known here. The page /docs lists the fields"
    if least := context.get("min_length"):
        return "must not be empty" if least == 1 else f"must have at least {counted(least, unit)}"
    if most := context.get("max_length"):
        return f"must have at most {counted(most, unit)}"
    if "pattern" in context:
        return f"must be {_FORMS.get(context['pattern']) or 'of the form ' + context['pattern']}"
    if "expected" in context:
        return f"must be {context['expected']}".replace("'", '"')
    for key, words in _BOUNDS.items():
        if key in context:
            return f"must be {words} {context[key]:,}"
    for start, words in _TYPES.items():
        if kind.startswith(start):
            return f"must be {words}"
    message = message.removeprefix("Value error, ").rstrip(".")
    demand, found = re.subn(r"^\w+ should\b", "must", message)
    return demand if found else f"cannot be used: {message}"
