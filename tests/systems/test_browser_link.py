"""What `serve` hands to the browser: something that a confined browser can open, and that other users cannot use."""

import os
import queue
import sys
import threading
import webbrowser

import pytest
from helpers import require, require_module

from pixkin.web import invitation
from pixkin.web.server import Server


@pytest.fixture
def opened(indexed, monkeypatch):
    """A running server, the link that it gave the browser, and a client with no token."""
    require(sys.platform == "linux", "other systems' browsers get a private file")
    links = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", links.put)
    server = Server(indexed, port=0)
    thread = threading.Thread(target=server.run, kwargs={"browser": True})
    thread.start()
    with require_module("httpx").Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False) as client:
        yield server, links.get(timeout=60), client
    server.stop()
    thread.join()


def test_the_link_is_no_file_holds_no_token_and_works_once(opened):
    server, link, client = opened
    assert link.startswith("http://127.0.0.1:") and server.token not in link
    assert client.get("/?token=wrong").status_code == 401
    assert client.get(link.replace("/?", "/openapi.json?")).status_code == 401
    assert server.token in client.get(link).text
    assert client.get(link).status_code == client.get("/openapi.json").status_code == 401


def test_another_user_who_is_quicker_gets_nothing(opened, monkeypatch):
    _, link, client = opened
    owners, seen = invitation._owners, []
    with monkeypatch.context() as patch:
        patch.setattr(invitation, "_owners", lambda *ports: seen.append(owners(*ports)) or {os.geteuid() + 1})
        assert client.get(link).status_code == 401
    assert seen == [{os.geteuid()}]
    assert client.get(link).status_code == 200


@pytest.mark.parametrize(("release", "status"), [("5.15.167.4-microsoft-standard-WSL2", 200), ("6.8.0-generic", 401)])
def test_only_under_wsl_may_the_browser_have_no_socket_here(opened, monkeypatch, release, status):
    _, link, client = opened
    monkeypatch.setattr(invitation, "_SOCKET_TABLES", ())
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "host", release, "1", "x86_64")))
    assert client.get(link).status_code == status


def test_an_unused_link_runs_out(monkeypatch, request):
    monkeypatch.setattr(invitation, "_SECONDS_VALID", 0)
    _, link, client = request.getfixturevalue("opened")
    assert client.get(link).status_code == 401
