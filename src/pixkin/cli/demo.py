"""`pixkin demo`: try pixkin on sample pictures."""

import sys
from pathlib import Path

import click

from pixkin.cli import options
from pixkin.cli.output import say, show, show_json
from pixkin.cli.progress_bar import progress_bar
from pixkin.cli.search import show_matches
from pixkin.cli.serve import run_server


@click.command()
@click.option("--folder", metavar="PATH", help="Where to put the pictures and results.  [default: your cache folder]")
@click.option("--serve/--no-serve", default=None, help="End in the web page.  [default: on a terminal]")
@options.port
@options.no_browser
@click.option("-c", "--collection", "path", metavar="PATH", help="The demo's collection.  [default: in --folder]")
@options.as_json
def demo(
    folder: str | None, serve: bool | None, port: int | None, no_browser: bool, path: str | None, as_json: bool
) -> None:
    """Try pixkin on sample pictures. Needs no download, and leaves your own collection alone."""
    from concurrent.futures import ThreadPoolExecutor

    import platformdirs

    from pixkin.drawing.saving import save_png
    from pixkin.drawing.sheets import search_sheet
    from pixkin.drawing.tile_overlay import overlay
    from pixkin.samples import write_mosaic, write_samples
    from pixkin.warming import compile_for_indexing

    home = (Path(folder).expanduser() if folder else platformdirs.user_cache_path("pixkin", False) / "demo").resolve()
    pictures = home / "demo-pictures"
    collection = options.opened(path or str(home / "demo.pixkin"))
    if len(collection) and collection.info().folders != [pictures]:
        raise click.ClickException(f"{collection.path} holds other pictures. Give the demo a collection of its own.")
    say(f"Cutting sample photographs into tiles in {pictures}")
    mosaic = home / "mosaic.jpg"
    with ThreadPoolExecutor(1) as pool:
        written = [pool.submit(write_samples, pictures), pool.submit(write_mosaic, mosaic)]
        compile_for_indexing()
    for each in written:
        each.result()
    query = pictures / "coffee" / "coffee-01.jpg"
    with progress_bar() as progress:
        collection.index(pictures, progress=progress)
        matches = collection.search(query, k=12)
        if not collection.labels():
            collection.label({each: each.parent.name for each in pictures.glob("*/*-0[12].jpg")}, progress=progress)
        predictions = collection.classify()
        segments = collection.segment(mosaic, progress=progress)
    sheet = save_png(search_sheet([query], matches), home / "search.png")
    drawn = save_png(overlay(segments), home / "segments.png")
    if as_json:
        show_json(matches)
    else:
        show(f"Of {len(collection)} pictures, these are most like {query.name}; see them in {sheet}")
        show_matches(matches)
        right = sum(each.path is not None and each.label == each.path.parent.name for each in predictions)
        show(f"From {len(collection.labels())} labels, {right} of the other {len(predictions)} were sorted right.")
        show(f"The same labels sorted {mosaic.name} in {segments.description}; see {drawn}")
    if serve or (serve is None and not as_json and sys.stdout.isatty()):
        from pixkin.web.server import Server

        run_server(Server(collection, port=port), no_browser)
    else:
        say("See the web page with: pixkin demo --serve")
