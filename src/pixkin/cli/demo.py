"""`demo`."""

import sys
from pathlib import Path

import click

from pixkin.cli import options
from pixkin.cli.output import say, show, show_json
from pixkin.cli.progress import progress_bar
from pixkin.cli.searching import show_matches


@click.command()
@click.option("--folder", metavar="PATH", help="Where to put the pictures and results.  [default: your cache folder]")
@click.option("--no-browser", is_flag=True, help="Do not open the result.")
@click.option("-c", "--collection", "path", metavar="PATH", help="The demo's collection.  [default: in --folder]")
@options.as_json
def demo(folder: str | None, no_browser: bool, path: str | None, as_json: bool) -> None:
    """Try pixkin on sample pictures. Needs no download, and leaves your own collection alone."""
    import platformdirs

    from pixkin.drawing.saving import save_png
    from pixkin.drawing.sheets import search_sheet
    from pixkin.images.samples import write_samples

    home = (Path(folder).expanduser() if folder else platformdirs.user_cache_path("pixkin", False) / "demo").resolve()
    pictures = home / "demo-pictures"
    collection = options.opened(path or str(home / "demo.pixkin"))
    if len(collection) and collection.info().folders != [pictures]:
        raise click.ClickException(f"{collection.path} holds other pictures. Give the demo a collection of its own.")
    say(f"Cutting sample photographs into tiles in {pictures}")
    write_samples(pictures)
    with progress_bar() as progress:
        collection.index(pictures, progress=progress)
    query = pictures / "coffee" / "coffee-01.jpg"
    matches = collection.search(query, k=12)
    sheet = save_png(search_sheet([query], matches), home / "search.png")
    if as_json:
        show_json(matches)
    else:
        show(f"Of {len(collection)} pictures, these are most like {query.name}:")
        show_matches(matches)
    say(f"See them in {sheet}")
    say("Now your own: pixkin index FOLDER, then pixkin search IMAGE")
    if sys.stdout.isatty() and not no_browser:
        click.launch(str(sheet))
