"""Options that several commands share."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pixkin.collection import Collection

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
    help="spectral (the default), spectral-165, geometric, dinov2, or a sum: spectral+dinov2.",
)
workers = click.option("--workers", type=click.IntRange(1), help="Threads that read images.  [default: every core]")


def opened(path: str | None, descriptor: str | None = None, device: str = "cpu") -> "Collection":
    """The collection, which closes when the command ends."""
    from pixkin.collection import Collection

    return click.get_current_context().with_resource(Collection(path, descriptor, device))


def whole_numbers(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    """The callback of an option whose value is whole numbers with commas between them."""
    try:
        return None if value is None else tuple(int(part) for part in value.split(","))
    except ValueError:
        raise click.BadParameter(f"{value!r} is not whole numbers with commas between them.") from None
