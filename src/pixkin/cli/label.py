"""`pixkin label`: give, clear, import and rename labels."""

import os
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.image_arguments import STDIN, parse_images
from pixkin.cli.learn import show_learned
from pixkin.cli.output import noun_for, say, say_how_to_undo, say_some, show, show_json
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted, parse_spelled, printable

if TYPE_CHECKING:
    from pixkin.results import LabelReport


@click.command()
@click.argument("words", nargs=-1, metavar="[NAME IMAGE...]")
@click.option("--folders", metavar="FOLDER", help="Label the images below FOLDER with their subfolders' names.")
@click.option("--csv", "table", metavar="FILE", help="Read paths and labels from a table.")
@click.option("--clear", is_flag=True, help="Take the labels off these images.")
@click.option(
    "--region",
    callback=options.whole_numbers,
    metavar="X,Y,W,H",
    help="Only the tiles of IMAGE whose centres are in this rectangle.",
)
@click.option("--rename", nargs=2, metavar="OLD NEW", help="Rename a class, or merge it into NEW if that exists.")
@click.option("--label-column", metavar="NAME", help="With --csv: the heading or number of the labels' column.")
@click.option("--encoding", metavar="NAME", help="With --csv: if not UTF-8, UTF-16 or Western Windows.")
@click.option("--skip-bad-rows", is_flag=True, help="With --csv: import the rest.")
@options.collection
@options.as_json
def label(
    words: tuple[str, ...],
    folders: str | None,
    table: str | None,
    clear: bool,
    region: tuple[int, ...] | None,
    rename: tuple[str, str] | None,
    label_column: str | None,
    encoding: str | None,
    skip_bad_rows: bool,
    path: str | None,
    as_json: bool,
) -> None:
    """Name the class of some images, then learn from all the labels.

    An IMAGE is a file, a folder of them, a tile as FILE#X,Y,W,H, an id, or - for paths on stdin. A tiled picture
    stands for all its tiles. `pixkin undo` takes a change back.
    """
    if sum(way is not None for way in (words or None, folders, table, rename)) != 1 or (clear and not words):
        raise click.UsageError(
            "Give one of: NAME IMAGE..., --folders FOLDER, --csv FILE, --clear IMAGE..., --rename OLD NEW"
        )
    name, images = (None, words) if clear or not words else (words[0], words[1:])
    if name is not None and _names_images(name):
        raise click.UsageError(
            f"{printable(name)} looks like a path, not a label. Give the label first: pixkin label NAME IMAGE..."
        )
    if words and not images:
        raise click.UsageError("Give the label first, then the images: pixkin label NAME IMAGE...")
    (given,) = parse_images(images)
    if region is not None and len(given) != 1:
        raise click.UsageError("--region goes with one tiled picture: pixkin label NAME IMAGE --region X,Y,W,H")
    collection = options.opened(path)
    if (
        name
        and name.isdecimal()
        and all(isinstance(each, int) for each in given)
        and name not in collection.info().labels
    ):
        raise click.UsageError(
            f"{name} looks like an id, not a label. Give the label first, or start a class of that name with a path."
        )
    merges = rename is not None and rename[1] in collection.info().labels
    with progress_bar() as progress:
        if folders is not None:
            report = collection.label_folders(folders, progress=progress)
        elif table is not None:
            report = collection.label_csv(
                table, label_column=label_column, encoding=encoding, skip_bad_rows=skip_bad_rows, progress=progress
            )
        elif rename is not None:
            report = collection.rename_label(*rename, progress=progress)
        elif region is not None:
            report = collection.label_all(name, picture=given[0], within=region, progress=progress)
        else:
            report = collection.label(dict.fromkeys(given, name), progress=progress)
    say_some([f"Skipped: {problem}" for problem in report.skipped], "add --json to list them")
    for note in report.notes:
        say(note)
    if as_json:
        show_json(report)
    elif rename is not None and report.change is not None:
        old, new = rename
        done = f"Merged {old} into {new}" if merges else f"Renamed {old} to {new}"
        show(f"{done}. Replaced {counted(report.replaced, 'label')}.")
    else:
        show(_told(report, clear, "tile" if region else noun_for(collection)))
    say_how_to_undo(report.change)
    if not as_json and report.labelled and len(collection):
        show_learned(collection.learn())


def _names_images(word: str) -> bool:
    """Whether the label seems to have been left out. A folder's bare name is a label, as in `label cat cat/`."""
    import mimetypes

    kind = mimetypes.MimeTypes().guess_type(word, strict=False)[0] or ""  # Python's own table, the same everywhere
    is_written_as_path = word in (os.curdir, os.pardir) or bool(os.path.dirname(word))
    is_folder = word.endswith(("/", os.sep)) or (is_written_as_path and os.path.isdir(word))
    is_file = os.path.isfile(word) or os.path.isfile(parse_spelled(word)[0])
    return word == STDIN or is_file or kind.startswith("image/") or is_folder


def _told(report: "LabelReport", clear: bool, noun: str) -> str:
    """What changed, apart from what was so already."""
    if clear and not report.cleared:
        return "Nothing changed: none of these pictures has a label."
    if report.change is None:
        already = f": {counted(report.unchanged, noun)} had the same label already" if report.unchanged else ""
        return f"Nothing changed{already}."
    sentences = []
    if given := report.labelled - report.unchanged:
        sentences.append(f"Labelled {counted(given, noun)}. Replaced {counted(report.replaced, 'label')}.")
    if report.cleared:
        sentences.append(f"Cleared {counted(report.cleared, 'label')}.")
    if report.unchanged:
        sentences.append(f"{report.unchanged:,} more had the same label already.")
    return " ".join(sentences)
