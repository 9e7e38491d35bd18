"""`pixkin classify`: predict classes."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.image_arguments import is_plain_text, parse_images
from pixkin.cli.learn import say_labels_missing
from pixkin.cli.output import command_line, quoted, say, show_json, show_table
from pixkin.cli.prediction_rows import HEADER, cells_of, first_few, outcome_of, stream_json, stream_table, tally
from pixkin.cli.progress_bar import progress_bar
from pixkin.errors import ImageError, InputError
from pixkin.name_lists import entries
from pixkin.progress import silent
from pixkin.text import counted, spelled

if TYPE_CHECKING:
    from pixkin.results import Failure, Prediction
    from pixkin.selection import Filters


@click.command()
@click.argument("images", nargs=-1, metavar="[IMAGE]...")
@click.option(
    "--names",
    metavar="A,B,C",
    multiple=True,
    help="Sort by these class names, with no labels. They are remembered. Write NAME=DESCRIPTION to say more, with "
    "semicolons between the classes if a description has a comma.",
)
@click.option("--no-names", is_flag=True, help="Drop the remembered names.")
@click.option("--model", metavar="FILE", help="Use a file from `pixkin export model`, and no collection.")
@click.option("--descriptor", metavar="NAME", help="With --model: its descriptor, if that is a network of your own.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), help="With --model: for neural descriptors.")
@click.option("--workers", type=click.IntRange(1), help="With --model: threads that read images.")
@options.filters
@options.collection
@options.as_json
def classify(
    images: tuple[str, ...],
    names: tuple[str, ...],
    no_names: bool,
    model: str | None,
    descriptor: str | None,
    device: str | None,
    workers: int | None,
    filters: "Filters",
    path: str | None,
    as_json: bool,
) -> None:
    """Predict the class of these images, or of all unlabelled ones.

    An IMAGE is a file, a folder of them, an id, or - for paths on stdin.
    """
    if model is not None and (filters or path is not None or not images):
        raise click.UsageError("--model uses no collection. Give it images or folders, and no filter or --collection.")
    if names and (no_names or not all(each.strip(" ,;") for each in names)):
        raise click.UsageError("Give --names some names, such as gull,tern. Or drop the names with --no-names alone.")
    if model is not None and (names or no_names):
        raise click.UsageError("A model file has its own classes. Leave out --names and --no-names.")
    if model is None and (descriptor or device or workers):
        raise click.UsageError("--descriptor, --device and --workers go with --model.")
    if model is None:
        _refuse_names_as_images(images, names)
    (given,) = parse_images(images)
    if model is not None:
        _classify_by_file(model, descriptor, device or "cpu", workers, list(map(str, given)), as_json)
        return
    collection = options.opened(path)
    if no_names:
        collection.set_names([])
        say("Pictures are no longer sorted by class names.")
        return
    wanted = [entry for each in names for entry in entries(each)] or None
    with progress_bar() as progress:
        found = collection.classify(given if images else None, names=wanted, progress=progress, **filters)
    for failure in found.skipped:
        _say_skipped(failure)
    if as_json:
        show_json(found)
    elif found:
        show_table(HEADER, map(cells_of, found))
    if filters and not found:
        say(f"No {'given' if images else 'unlabelled'} picture of the collection passes the filters.")
    elif not images:
        say(tally(Counter(map(outcome_of, found))) or "Every image has a label already.")
    state = collection.info()
    say_labels_missing(state.labels_missing)
    if wanted:
        in_use = collection.classes().names
        if sorted(in_use.values()) != sorted(state.names.values()):
            say("The collection cannot be written, so these names held for this command only.")
        _say_outlook(found, list(in_use))


def _refuse_names_as_images(images: Sequence[str], names: Sequence[str]) -> None:
    """After a space, the shell hands on a name as an image. The names before it must not be remembered alone."""
    if words := [word for word in images if is_plain_text(word)]:
        typed = " ".join([*names, *words])
        # Without a comma or a description, each word is a name. With one, a name may have several words.
        meant = typed if set(typed) & set(",;=") else ",".join([*names, *words])
        raise InputError(
            f"There is no file {words[0]!r}. Check the path. "
            f"To sort by class names, run: {command_line(f'classify --names {quoted(meant)}')}"
        )


def _say_outlook(found: Sequence["Prediction"], names: Sequence[str]) -> None:
    sorted_ = [each for each in found if each.known]
    if len(found) > 1 and (unused := sorted(set(names) - {each.label for each in sorted_})):
        say(f"No picture for: {first_few([repr(name) for name in unused])}.")
    if sorted_:
        share = sum(each.confidence for each in sorted_) / len(sorted_)
        say(
            f"Mean confidence in the {counted(len(sorted_), 'picture')} with a class: {share:.0%}. "
            "A few labels correct it: pixkin suggest"
        )


def _say_skipped(failure: "Failure") -> None:
    say(f"Skipped {spelled(failure.path)}: {failure.reason}")


def _classify_by_file(
    file: str, descriptor: str | None, device: str, workers: int | None, paths: Sequence[str], as_json: bool
) -> None:
    """Print each answer as it comes, so that none is held."""
    from pixkin import load_model
    from pixkin.results import Failure
    from pixkin.tuning import tune_process

    tune_process()
    model, outcomes = load_model(file, descriptor, device), Counter[str | None]()

    def predictions(answers: Iterable["Prediction | Failure"]) -> Iterator["Prediction"]:
        for each in answers:
            if isinstance(each, Failure):
                _say_skipped(each)
            else:
                outcomes[outcome_of(each)] += 1
                yield each

    # On a terminal the rows themselves show the progress, and a bar would be drawn among them.
    with (
        nullcontext(silent) if sys.stdout.isatty() else progress_bar() as progress,
        closing(model.stream(paths, workers=workers, progress=progress)) as answers,
    ):
        if as_json:
            stream_json(predictions(answers))
        else:
            stream_table(predictions(answers), model.classes)
    if not outcomes:
        raise ImageError("No image could be read. Check the paths.")
    say(tally(outcomes))
