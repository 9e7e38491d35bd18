"""A code that lets the user's browser in once, in place of the token. It is for Linux.

It goes on the browser's command line, where other users can read it and might be quicker than the browser. So it
counts only on a connection from this machine that no other user has made.
"""

import ipaddress
import os
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request

_SECONDS_VALID = 120  # a browser that starts cold from a slow disk must still be in time
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


class Invitation:
    """Admits nobody until a code is issued."""

    def __init__(self) -> None:
        self._code, self._expiry = b"", 0.0

    def issue(self) -> str:
        """A new code, to stand in the link where the token would."""
        code = secrets.token_urlsafe(24)
        self._code, self._expiry = code.encode(), time.monotonic() + _SECONDS_VALID
        return code

    def admits(self, request: Request) -> bool:
        """Whether this request opens the page with the code, which is then spent."""
        if time.monotonic() >= self._expiry or (request.method, request.scope["path"]) != ("GET", "/"):
            return False
        given = request.query_params.get("token", "").encode(errors="replace")
        if not (secrets.compare_digest(given, self._code) and _is_from_this_user(request)):
            return False
        self._expiry = 0.0
        return True


def _is_from_this_user(request: Request) -> bool:
    """Under WSL, Windows' connections are passed on by root, or have no socket on this side."""
    (client, client_port), (server, port) = request.scope["client"], request.scope["server"]
    if sys.platform == "win32" or not (client == server or ipaddress.ip_address(client).is_loopback):
        return False
    owners = _owners(client_port, port)
    return owners <= {os.geteuid(), 0} if owners else "microsoft" in os.uname().release.lower()


def _owners(from_port: int, to_port: int) -> set[int]:
    """The users who have a connection between these ports."""
    found = set()
    for table in _SOCKET_TABLES:
        with suppress(FileNotFoundError):
            for row in map(str.split, table.read_text().splitlines()[1:]):
                if row[1].endswith(f":{from_port:04X}") and row[2].endswith(f":{to_port:04X}"):
                    found.add(int(row[7]))
    return found
