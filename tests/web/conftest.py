"""Servers on loopback, and a browser to visit them with. See also tests/browsing.py."""

import os
import shutil
import threading
from urllib.parse import urlsplit

import httpx
import pytest
from helpers import require, require_module

from pixkin.web.server import Server

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


class Servers:
    """Call it to serve a collection on a free loopback port. That returns the server and a client with its token."""

    def __init__(self):
        self.running = {}

    def __call__(self, collection, port=0):
        server = Server(collection, port=port)
        thread = threading.Thread(target=server.run)
        thread.start()
        headers = {"authorization": f"Bearer {server.token}"}
        client = httpx.Client(base_url=f"http://127.0.0.1:{server.port}", headers=headers, timeout=120, trust_env=False)
        self.running[server] = thread, client
        return server, client

    def stop(self, server):
        thread, client = self.running.pop(server)
        server.stop()
        thread.join()
        client.close()


@pytest.fixture
def start():
    yield (servers := Servers())
    for server in list(servers.running):
        servers.stop(server)


@pytest.fixture
def api(start, indexed):
    return start(indexed)[1]


@pytest.fixture(scope="module")
def playwright():
    library = require_module("playwright.sync_api")
    library.expect.set_options(timeout=30_000)
    with library.sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def browser(playwright):
    """Chromium, or with PIXKIN_TEST_BROWSER=firefox-esr, Debian's Firefox. .ci/run says what that needs."""
    name = os.environ.get("PIXKIN_TEST_BROWSER", "chromium")
    require(path := shutil.which(name), f"{name} is not on PATH")
    if "firefox" in name:
        launched = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
    else:
        launched = playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
    yield launched
    launched.close()


class Visitor:
    """`visit(collection, path)` opens a tab, and serves the collection unless it is being served.

    `server` and `api` are those of the last visit. A script's error, a console error, or a request to another host
    fails the test. So does a request that fails or is refused, unless the test sets `refusals`.
    """

    def __init__(self, context, start):
        self.context, self.start, self.faults, self.refusals = context, start, [], False
        self.collection = self.server = self.api = None

    def __call__(self, collection, path="/"):
        if collection is not self.collection:
            self.collection, (self.server, self.api) = collection, self.start(collection)
        page = self.context.new_page()
        page.on("console", self._logged)
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("request", self._requested)
        page.goto(self.server.url.replace("/?", f"{path}{'&' if '?' in path else '?'}"))
        return page

    def restart(self, meanwhile=lambda: None):
        """Stop the server, start another on its port, and open the new link in a new tab, which is returned."""
        self.refusals = True
        self.start.stop(self.server)
        meanwhile()
        self.server, self.api = self.start(self.collection, self.server.port)
        return self(self.collection)

    def _logged(self, message):
        if message.type == "error" and not (self.refusals and message.text.startswith("Failed to load resource")):
            self.faults.append(message.text)

    def _requested(self, request):
        if urlsplit(request.url.removeprefix("blob:")).hostname != "127.0.0.1":
            self.faults.append(request.url)


@pytest.fixture
def visit(browser, start):
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    yield (visitor := Visitor(context, start))
    context.close()
    assert not visitor.faults
