"""`serve` and `demo`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pixkin.cli import options
from pixkin.cli.output import say, show, show_json
from pixkin.cli.progress_bar import progress_bar
from pixkin.cli.searching import show_matches

if TYPE_CHECKING:
    from pixkin.collection import Collection

F = TypeVar("F", bound=Callable[..., Any])


def _listening(command: F) -> F:
    port = click.option(
        "--port", type=click.IntRange(0, 65535), help="0 takes any free one.  [default: 8642, or a free one]"
    )
    return port(click.option("--no-browser", is_flag=True, help="Do not open the page.")(command))


def _serve(
    collection: "Collection", folders: Sequence[str], workers: int | None, no_browser: bool, **listening: Any
) -> None:
    from pixkin.web.server import Server

    server = Server(collection, **listening)
    if folders:
        server.index(folders, workers)
    show(server.url)
    say("pixkin is at this address. Keep it to yourself: it holds the key. Press Ctrl-C to stop.")
    server.run(browser=not no_browser)


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@_listening
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="Another name that the server goes by.")
@options.descriptor
@options.workers
@options.collection
def serve(folders: tuple[str, ...], descriptor: str | None, path: str | None, **rest: Any) -> None:
    """Open the web page and the REST API. Indexes the folders meanwhile."""
    collection = options.opened(path, descriptor)
    collection.prepare(folders)
    _serve(collection, folders, **rest)


@click.command()
@click.option("--folder", metavar="PATH", help="Where to put the pictures and results.  [default: your cache folder]")
@click.option("--serve/--no-serve", default=None, help="End in the web page.  [default: on a terminal]")
@_listening
@click.option("-c", "--collection", "path", metavar="PATH", help="The demo's collection.  [default: in --folder]")
@options.as_json
def demo(folder: str | None, serve: bool | None, path: str | None, as_json: bool, **listening: Any) -> None:
    """Try pixkin on sample pictures. Needs no download, and leaves your own collection alone."""
    import platformdirs

    from pixkin.drawing.saving import save_png
    from pixkin.drawing.sheets import search_sheet
    from pixkin.samples import write_samples

    home = (Path(folder).expanduser() if folder else platformdirs.user_cache_path("pixkin", False) / "demo").resolve()
    pictures = home / "demo-pictures"
    collection = options.opened(path or str(home / "demo.pixkin"))
    if len(collection) and collection.info().folders != [pictures]:
        raise click.ClickException(f"{collection.path} holds other pictures. Give the demo a collection of its own.")
    say(f"Cutting sample photographs into tiles in {pictures}")
    write_samples(pictures)
    query = pictures / "coffee" / "coffee-01.jpg"
    with progress_bar() as progress:
        collection.index(pictures, progress=progress)
        matches = collection.search(query, k=12)
        if not collection.labels():
            collection.label({each: each.parent.name for each in pictures.glob("*/*-0[12].jpg")}, progress=progress)
        predictions = collection.classify()
    sheet = save_png(search_sheet([query], matches), home / "search.png")
    if as_json:
        show_json(matches)
    else:
        show(f"Of {len(collection)} pictures, these are most like {query.name}; see them in {sheet}")
        show_matches(matches)
        right = sum(each.path is not None and each.label == each.path.parent.name for each in predictions)
        show(f"From {len(collection.labels())} labels, {right} of the other {len(predictions)} were sorted right.")
    if serve or (serve is None and not as_json and sys.stdout.isatty()):
        _serve(collection, (), None, **listening)
    else:
        say("See the web page with: pixkin demo --serve")
