"""Options that several commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from pixkin.cli.image_arguments import path_or_id

if TYPE_CHECKING:
    from pixkin.collection import Collection

F = TypeVar("F", bound=Callable[..., None])

collection = click.option(
    "-c",
    "--collection",
    "path",
    metavar="PATH",
    help="The collection's folder.  [default: PIXKIN_COLLECTION, or one in your data folder]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
null = click.option("-0", "--null", is_flag=True, help="End each path with a null byte, for xargs -0.")
descriptor = click.option(
    "--descriptor",
    metavar="NAME",
    help="spectral (the default), spectral-165, geometric, dinov2, siglip, or a sum: spectral+siglip.",
)
workers = click.option("--workers", type=click.IntRange(1), help="Threads that read images.  [default: every core]")
port = click.option(
    "--port", type=click.IntRange(0, 65535), help="0 takes any free one.  [default: 8642, or a free one]"
)
no_browser = click.option("--no-browser", is_flag=True, help="Do not open the page.")

# The option, what it takes (nothing, for a flag), and its help. Each is named as the key of `Filters` that it sets.
_FILTERS = (
    ("--under", "FOLDER", "Only pictures below this folder."),
    ("--name", "PATTERN", "Only files whose name fits this pattern, such as 'IMG_1*'."),
    ("--picture", "IMAGE", "Only this picture, or its tiles."),
    ("--within", "X,Y,W,H", "Only tiles whose centres are in this rectangle."),
    ("--since", "DATE", "Only pictures taken in or after this year, month or day, such as 2024-05."),
    ("--until", "DATE", "Only pictures taken in or before it."),
    ("--label", "NAME", "Only pictures with this label."),
    ("--predicted", None, "With --label: predicted labels count too. Alone: only pictures with a predicted class."),
    ("--unlabelled", None, "Only pictures without a label."),
    ("--branch", "CODE", "Only pictures in this node of the cluster tree."),
)


def filters(command: F) -> F:
    """Add the filter options. The command gets one argument, `filters`, which holds those that were given."""
    for name, metavar, text in reversed(_FILTERS):
        add = click.option(
            name, is_flag=metavar is None, metavar=metavar, help=text, expose_value=False, callback=_gather
        )
        command = add(command)
    return command


def _gather(ctx: click.Context, param: click.Parameter, value: str | bool | None) -> None:
    given = ctx.params.setdefault("filters", {})
    if isinstance(value, str) and param.name in ("picture", "within"):
        given[param.name] = path_or_id(value) if param.name == "picture" else whole_numbers(ctx, param, value)
    elif value not in (None, False):
        given[param.name] = value


def opened(path: str | None, descriptor: str | None = None, device: str = "cpu") -> "Collection":
    """The collection, which closes when the command ends."""
    from pixkin.collection import Collection
    from pixkin.tuning import short_run, tune_process

    tune_process()
    context = click.get_current_context()
    context.with_resource(short_run())
    return context.with_resource(Collection(path, descriptor, device))


def whole_numbers(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    """The callback of an option whose value is whole numbers with commas between them."""
    try:
        return None if value is None else tuple(int(part) for part in value.split(","))
    except ValueError:
        raise click.BadParameter(f"{value!r} is not whole numbers with commas between them.") from None


def in_microns(microns: float | None, metres: float | None) -> float | None:
    """The one scale that --microns or --metres gave."""
    if metres is None:
        return microns
    if microns is not None:
        raise click.UsageError("Give --microns or --metres, not both.")
    if not 0 < metres <= 1e6:
        raise click.UsageError("--metres takes the size of a pixel, above 0 and up to 1,000,000.")
    return metres * 1e6
