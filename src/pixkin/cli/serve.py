"""`pixkin serve`: the web page and the REST API."""

from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import say, show
from pixkin.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from pixkin.web.server import Server


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@options.port
@options.no_browser
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="Another name that the server goes by.")
@click.option("--no-watch", is_flag=True, help="Do not index new and changed files until Rescan is pressed.")
@options.descriptor
@options.workers
@options.collection
def serve(
    folders: tuple[str, ...],
    port: int | None,
    no_browser: bool,
    host: str,
    names: tuple[str, ...],
    no_watch: bool,
    descriptor: str | None,
    workers: int | None,
    path: str | None,
) -> None:
    """Open the web page and the REST API. Keeps the folders indexed meanwhile."""
    from pixkin.web.server import Server

    collection = options.opened(path, descriptor)
    with progress_bar() as progress:
        collection.prepare(folders, progress=progress)
    server = Server(collection, host=host, port=port, names=names)
    if not no_watch:
        server.watch(folders, workers)
    elif folders:
        server.index(folders, workers)
    run_server(server, no_browser)


def run_server(server: "Server", no_browser: bool) -> None:
    """Print the server's address, and serve until Ctrl-C."""
    show(server.url)
    say("pixkin is at this address. Keep it to yourself: it holds the token. Press Ctrl-C to stop.")
    server.run(browser=not no_browser)
