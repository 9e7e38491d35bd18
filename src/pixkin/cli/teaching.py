"""`label`, `learn`, `classify` and `suggest`."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from pixkin.cli import options
from pixkin.cli.output import say, say_some, show, show_json, show_paths, show_table, write_drawing
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted

if TYPE_CHECKING:
    from pixkin.results import LearnReport


@click.command()
@click.argument("words", nargs=-1, metavar="[NAME IMAGE...]")
@click.option("--folders", metavar="FOLDER", help="Label the images below FOLDER with their subfolders' names.")
@click.option("--csv", "table", metavar="FILE", help="Read paths and labels from a table.")
@click.option("--clear", is_flag=True, help="Take the labels off these images.")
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
    path: str | None,
    as_json: bool,
    **csv: Any,
) -> None:
    """Name the class of some images, then learn from all the labels."""
    if [bool(words), folders is not None, table is not None].count(True) != 1 or (clear and not words):
        raise click.UsageError("Give one of: NAME IMAGE..., --folders FOLDER, --csv FILE, --clear IMAGE...")
    if len(words) == 1 and not clear:
        raise click.UsageError("Give the label first, then the images.")
    collection = options.opened(path)
    with progress_bar() as progress:
        if folders is not None:
            report = collection.label_folders(folders, progress=progress)
        elif table is not None:
            report = collection.label_csv(table, progress=progress, **csv)
        else:
            report = collection.label(
                dict.fromkeys(words) if clear else dict.fromkeys(words[1:], words[0]), progress=progress
            )
    say_some([f"Skipped: {problem}" for problem in report.skipped], "add --json to list them")
    if as_json:
        show_json(report)
        return
    show(
        f"Cleared {counted(report.cleared, 'label')}." if clear else f"Labelled {counted(report.labelled, 'picture')}."
    )
    if report.labelled and len(collection):
        _show_learned(collection.learn())


@click.command()
@click.option("--factors", type=int, help="The number of factors.  [default: grows with the classes]")
@click.option("--metric", type=click.Choice(["correlation", "euclidean"]), help="[default: correlation]")
@click.option("--objective", type=click.Choice(["neighbours", "bounded", "printed"]), help="[default: neighbours]")
@click.option("--start", type=click.Choice(["lda", "pca"]), help="Where the search starts.  [default: lda]")
@click.option("--iterations", type=int, help="Steps of the annealed search.  [default: 10]")
@click.option("--unlabelled/--no-unlabelled", default=None, help="Let unlabelled images help.  [default: yes]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--reset", is_flag=True, help="Go back to the defaults first.")
@options.collection
@options.as_json
def learn(reset: bool, path: str | None, as_json: bool, **settings: Any) -> None:
    """Learn again with chosen settings, which are remembered."""
    chosen = {name: value for name, value in settings.items() if value is not None}
    with progress_bar() as progress:
        report = options.opened(path).learn(reset=reset, progress=progress, **chosen)
    if as_json:
        show_json(report)
    else:
        show_table((">labels", "class"), [(f"{count:,}", name) for name, count in report.classes.items()])
        _show_learned(report)


def _show_learned(report: "LearnReport") -> None:
    taught = f"Learned {counted(len(report.classes), 'class')} from {counted(sum(report.classes.values()), 'label')}"
    show(taught + ("." if report.accuracy is None else f"; {report.accuracy:.0%} right in cross-validation."))
    for line in report.advice:
        say(line)


@click.command()
@click.argument("images", nargs=-1, metavar="[IMAGE]...")
@options.collection
@options.as_json
def classify(images: tuple[str, ...], path: str | None, as_json: bool) -> None:
    """Predict the class of these images, or of all unlabelled ones."""
    with progress_bar() as progress:
        found = options.opened(path).classify(images or None, progress=progress)
    if as_json:
        show_json(found)
    elif found:
        rows = [(each.label, f"{each.confidence:.2f}", "yes" if each.known else "no", each.path) for each in found]
        show_table(("label", ">confidence", "known", "path"), rows)
    if not images:
        tally = Counter(each.label if each.known else "like no class" for each in found).most_common(12)
        say(", ".join(f"{count:,} {name}" for name, count in tally) or "Every image has a label already.")


@click.command()
@click.option("-k", "-n", "count", type=click.IntRange(1), default=10, show_default=True, help="How many.")
@click.option("--out", metavar="FILE.png", help="Also draw them as a contact sheet.")
@options.null
@options.collection
@options.as_json
def suggest(count: int, out: str | None, null: bool, path: str | None, as_json: bool) -> None:
    """List the images most worth labelling next."""
    with progress_bar() as progress:
        paths = options.opened(path).suggest(count, progress=progress)
    if out:
        from pixkin.drawing.sheets import Section, Tile, contact_sheet, short_name

        write_drawing(contact_sheet([Section("Worth labelling", [Tile(p, [short_name(p)]) for p in paths])]), out)
    show_paths(paths, null, as_json)
