"""`pixkin explain`: why two images are alike or apart."""

import click

from pixkin.cli import options
from pixkin.cli.image_arguments import files_to_draw, parse_images
from pixkin.cli.output import show, show_json, show_table, write_drawing
from pixkin.cli.progress_bar import progress_bar


@click.command()
@click.argument("words", nargs=-1, metavar="A B")
@click.option("--out", metavar="FILE.png", help="Also draw the explanation.")
@options.collection
@options.as_json
def explain(words: tuple[str, ...], out: str | None, path: str | None, as_json: bool) -> None:
    """Say what two images share and where they differ."""
    (pair,) = parse_images(words)
    if len(pair) != 2:
        raise click.UsageError(f"Give two images, not {len(pair):,}.")
    first, second = pair
    collection = options.opened(path)
    with progress_bar() as progress:
        found = collection.explain(first, second, progress=progress)
    if out:
        from pixkin.drawing.explanation import explanation_picture

        left, right = files_to_draw(collection, pair)
        write_drawing(explanation_picture(left, right, found), out)
    if as_json:
        show_json(found)
        return
    show(found.summary)
    show()
    rows = [(f"{each.share:+.3f}", each.name) for each in found.themes]
    show_table((">share", "of"), [*rows, (f"{found.similarity:+.3f}", "in all")])
    for title, entries in (
        ("Both have", found.shared),
        ("Only A has", found.only_first),
        ("Only B has", found.only_second),
    ):
        if entries:
            show()
            show(f"{title} much of:")
        for each in entries:
            show(f"  {each.name}")
