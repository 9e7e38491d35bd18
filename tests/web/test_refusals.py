"""Refusals are sentences, and a person in a browser gets a page."""

import json
import re
import typing

import pytest
from pydantic_core import core_schema

from pixkin.web.refusals import sentence
from pixkin.web.service import Service

LABEL = {"ids": [1], "label": "x"}
CASES = [
    ("/api/labels", LABEL | {"label": ""}, 'The field "label" must not be empty.'),
    ("/api/labels", LABEL | {"label": 3}, 'The field "label" must be text.'),
    ("/api/labels", LABEL | {"label": "\ud800"}, 'The field "label" must be valid Unicode text.'),
    ("/api/labels", LABEL | {"ids": [1, 0]}, 'Item 2 of the field "ids" must be at least 1.'),
    ("/api/labels", LABEL | {"ids": 1}, 'The field "ids" must be a list.'),
    ("/api/labels", LABEL | {"seen": {"a": [1.5]}}, 'Item 1 of "a" in the field "seen" must be a whole number.'),
    ("/api/labels", {}, 'The field "ids" is missing. The field "label" is missing.'),
    ("/api/labels", [], "The body must be a JSON object."),
    ("/api/labels", b"", "The body is missing."),
    ("/api/labels", b'{"ids": x', "The body is not valid JSON, at character 9."),
    ("/api/labels", b'{"\xff"}', "The body cannot be read. Send JSON in UTF-8."),
    ("/api/search", {"path": "a"}, 'The field "path" is not known here. The page /docs lists the fields.'),
    ("/api/search", {"k": 2001}, 'The field "k" must be at most 2,000.'),
    ("/api/search", {"region": [1]}, 'The field "region" must have at least 4 items.'),
    ("/api/search", {"since": "1" * 33}, 'The field "since" must have at most 32 characters.'),
    ("/api/history/1/undo", {"time": "x"}, 'The field "time" must be a time such as 2024-05-31T12:00:00Z.'),
    ("/api/images?reverse=x", None, 'The parameter "reverse" must be true or false.'),
    ("/api/images?within=1", None, 'The parameter "within" must be four whole numbers, as X,Y,W,H.'),
    ("/api/tree?code=2", None, 'The parameter "code" must be made of the digits 0 and 1.'),
    ("/api/map?colour=x", None, 'The parameter "colour" must be "branch", "label" or "predicted".'),
    ("/api/images/x", None, 'The "id" in the address must be a whole number.'),
    ("/api/nothing", None, "There is nothing at /api/nothing. The page /docs lists the routes."),
    ("/api/rescan", None, "/api/rescan does not take GET. The page /docs lists the routes."),
]


def test_bad_requests_get_sentences(api):
    def said(path, body):
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        method = "GET" if body is None else "POST"
        reply = api.request(method, path, content=content, headers={"content-type": "application/json"})
        assert reply.is_client_error
        return reply.json()["detail"]

    assert [said(path, body) for path, body, _ in CASES] == [expected for _, _, expected in CASES]
    assert "Content-Type: application/json" in api.post("/api/labels", data={"ids": 1}).json()["detail"]


@pytest.mark.parametrize("kind", typing.get_args(core_schema.ErrorType))
def test_every_kind_of_error_that_pydantic_has_gives_a_sentence(kind):
    said = sentence({"type": kind, "loc": ("body", 3) if kind == "json_invalid" else ("body", "x"), "msg": "No good"})
    assert re.fullmatch(r"The (field \"x\"|body) (must|is|cannot) [^_]+[^.]\.", said)


def test_a_fault_of_pixkins_own_is_a_sentence_too(api, monkeypatch):
    monkeypatch.setattr(Service, "status", lambda self: 1 / 0)
    reply = api.get("/api/status")
    assert reply.status_code == 500 and "Its terminal has the details." in reply.json()["detail"]


def test_a_browser_gets_a_page(api):
    for path, headers, status, words in [
        ("/nothing<b>", {}, 404, "There is no such page"),
        ("/api/images/1/preview?key=old", {"authorization": ""}, 401, "Open the link that"),
        ("/?token=old", {"authorization": ""}, 401, "newest link"),
        ("/", {"host": "other.example"}, 403, "--allow-host"),
    ]:
        reply = api.get(path, headers={"accept": "text/html"} | headers)
        assert (reply.status_code, reply.headers["content-type"]) == (status, "text/html; charset=utf-8")
        assert words in reply.text and "<b>" not in reply.text
