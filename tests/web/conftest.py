import threading
from contextlib import closing

import httpx
import pytest

from pixkin.web.server import Server


@pytest.fixture
def start():
    """Serves a collection on a free loopback port, and returns the server and a client that has its token."""
    running = []

    def start(collection):
        server = Server(collection, port=0)
        thread = threading.Thread(target=server.run)
        thread.start()
        headers = {"authorization": f"Bearer {server.token}"}
        client = httpx.Client(base_url=f"http://127.0.0.1:{server.port}", headers=headers, timeout=120, trust_env=False)
        running.append((server, thread, client))
        return server, client

    yield start
    for server, thread, client in running:
        with closing(client):
            server.stop()
            thread.join()


@pytest.fixture
def api(start, indexed):
    return start(indexed)[1]
