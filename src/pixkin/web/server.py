"""Listening on a port, and opening the browser."""

import errno
import html
import ipaddress
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import uvicorn

from pixkin.collection import Collection
from pixkin.errors import InputError
from pixkin.web.app import create_app
from pixkin.web.credentials import Credentials, identity_of
from pixkin.web.invitation import Invitation
from pixkin.web.service import Service

USUAL_PORT = 8642


class Server:
    """Serves an existing collection, and takes its port at once.

    With no `port` it takes the usual one, or any free one if that is busy. `names` are other host names
    that it goes by.
    """

    def __init__(
        self, collection: Collection, host: str = "127.0.0.1", port: int | None = None, names: Sequence[str] = ()
    ) -> None:
        self._socket = _listen(host, port)
        address, self.port = self._socket.getsockname()[:2]
        everywhere = ipaddress.ip_address(address).is_unspecified
        credentials = Credentials(identity_of(collection.path))
        self.token = credentials.token
        shown = socket.gethostname() if everywhere else host
        self.url = self._link(shown, self.token)
        self._local_host = ("::1" if ":" in address else "127.0.0.1") if everywhere else host
        self._invitation = Invitation()
        self._service = Service(collection)
        app = create_app(self._service, credentials, [shown, *names], everywhere, self._invitation)
        # Without proxy_headers=False, a client on this machine could name another address and port as its own.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)

    def index(self, folders: Sequence[str], workers: int | None = None) -> None:
        """Start indexing these folders in the background."""
        self._service.index(folders, workers)

    def watch(self, folders: Sequence[str] = (), workers: int | None = None) -> None:
        """Start indexing these folders in the background, and then follow the changes in all the known ones."""
        self._service.watch(folders, workers)

    def run(self, *, browser: bool = False) -> None:
        """Serve until `stop` is called or the process is interrupted."""
        with self._socket, closing(self._service), tempfile.TemporaryDirectory(prefix="pixkin-") as private:
            if browser:
                threading.Thread(target=webbrowser.open, args=(self._way_in(Path(private)),), daemon=True).start()
            self._server.run([self._socket])

    def _way_in(self, private: Path) -> str:
        """An address for the browser's command line. Other users can read that, so it must not hold the token."""
        if sys.platform == "linux":  # a snap, a Flatpak, or Windows' browser under WSL cannot see our files
            return self._link(self._local_host, self._invitation.issue())
        page = private / "open.html"
        page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(self.url)}">')
        return page.as_uri()

    def _link(self, host: str, secret: str) -> str:
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/?token={secret}"

    def stop(self) -> None:
        """Make `run` return. It may be called from any thread."""
        self._server.should_exit = True


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, USUAL_PORT if port is None else port), family=family, backlog=512)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and port is None:
            return _listen(host, 0)
        advice = "the port is in use. Choose another with --port" if error.errno == errno.EADDRINUSE else error.strerror
        raise InputError(f"Cannot listen on {host}, port {port or USUAL_PORT}: {advice}.") from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms behind its head
    return listening
