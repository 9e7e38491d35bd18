"""`pixkin duplicates`: groups of copies or of related pictures, and marking pictures as different."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.image_arguments import parse_images
from pixkin.cli.output import (
    say,
    say_how_to_undo,
    say_what_was_not_compared,
    show,
    show_json,
    show_paths,
    write_drawing,
)
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted

if TYPE_CHECKING:
    from pixkin.collection import Collection
    from pixkin.results import Group, Groups
    from pixkin.selection import Filters

_GROUPS_A_PAGE = 12


@click.command()
@click.option("--related", is_flag=True, help="Edited versions and bursts instead. None of them is spare.")
@click.option("--exact", is_flag=True, help="Only files that are the same to the byte.")
@click.option("--keep-under", metavar="FOLDER", multiple=True, help="Files there are never spare. May be repeated.")
@click.option("--spare", is_flag=True, help="Print only the paths that could be deleted, as checked just now.")
@options.null
@click.option("--different", nargs=2, metavar="A B", help="Remember that these are not copies.")
@options.filters
@click.option("--out", metavar="FILE.png", help=f"Also draw {_GROUPS_A_PAGE} groups as a contact sheet.")
@click.option("--page", type=click.IntRange(1), help="With --out: the page of groups to draw.  [default: 1]")
@options.collection
@options.as_json
def duplicates(
    related: bool,
    exact: bool,
    keep_under: tuple[str, ...],
    spare: bool,
    null: bool,
    different: tuple[str, str] | None,
    filters: "Filters",
    out: str | None,
    page: int | None,
    path: str | None,
    as_json: bool,
) -> None:
    """List groups of exact and of near copies, the best copy first. Nothing is deleted."""
    if related and (exact or keep_under or spare):
        raise click.UsageError(
            "Related pictures are not copies, and none is spare. --related takes no --exact, --keep-under or --spare."
        )
    if different and (spare or ((out or filters or related or exact or keep_under) and not as_json)):
        raise click.UsageError("--different takes no filter and no --out, --related, --exact, --keep-under or --spare.")
    if null and (as_json or not spare):
        raise click.UsageError("-0 goes with --spare, and not with --json.")
    if spare and out:
        raise click.UsageError("--spare takes no --out.")
    if page and not out:
        raise click.UsageError("--page goes with --out.")
    collection = options.opened(path)
    if different:
        _mark_different(collection, *different)
        if not as_json:
            return
    if spare:
        with progress_bar() as progress:
            paths = collection.spare(exact=exact, keep_under=keep_under, progress=progress, **filters)
        show_paths(paths, null, as_json)
        say(f"{counted(len(paths), 'file')} could go, which would win {_space(paths.spare_bytes)}.")
        say_what_was_not_compared(collection, paths.skipped, "copies")
        return
    with progress_bar() as progress:
        groups = collection.duplicates(
            related=related, exact=exact, keep_under=keep_under, progress=progress, **filters
        )
    if out and groups:
        _draw(groups, page or 1, out)
    if as_json:
        show_json(groups)
    for group in [] if as_json else groups:
        _show_group(group)
    if related:
        say(f"{counted(len(groups), 'group')} of related pictures." + " None is called spare." * bool(groups))
    else:
        _sum_up(groups, exact)
    say_what_was_not_compared(collection, groups.skipped, "related pictures" if related else "copies")


def _sum_up(groups: "Groups", exact: bool) -> None:
    same = sum(group.exact for group in groups)
    say(f"{counted(same, 'group')} of exact copies" + ("." if exact else f", and {len(groups) - same:,} of near ones."))
    if count := sum(member.spare for group in groups for member in group.members):
        say(f"Deleting {counted(count, 'spare file')} would win {_space(groups.spare_bytes)}. --spare lists them.")


def _space(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)


def _show_group(group: "Group") -> None:
    show(group.title)
    width = max(len("spare"), *map(len, group.roles))
    for member, role in zip(group.members, group.roles, strict=True):
        date = f"taken {member.taken:%Y-%m-%d %H:%M}" if member.taken else f"saved {member.modified:%Y-%m-%d}"
        facts = [f"{member.width} x {member.height}", _space(member.size), date, *member.differences]
        show(f"  {role:{width}} {member.path}")
        show(f"  {'':{width}} {', '.join(facts)}")


def _draw(groups: Sequence["Group"], page: int, out: str) -> None:
    from pixkin.drawing.sheets import duplicates_sheet

    pages = -(-len(groups) // _GROUPS_A_PAGE)
    if page > pages:
        raise click.UsageError(f"There is no page {page}: the groups fill {counted(pages, 'page')}.")
    write_drawing(duplicates_sheet(groups[(page - 1) * _GROUPS_A_PAGE : page * _GROUPS_A_PAGE]), out)
    if pages > 1:
        say(f"That is page {page} of {pages:,}. --page draws another.")


def _mark_different(collection: "Collection", first: str, second: str) -> None:
    """Either word may be -, and every picture on stdin is then marked as different from the other one."""
    (one,), others = sorted(parse_images([first], [second]), key=len)
    report = collection.mark_different(one, others)
    if report.marked:
        say(f"Marked {counted(report.marked, 'pair')} as different, which will not be grouped again.")
    else:
        say("Nothing changed: they are marked as different already.")
    say_how_to_undo(report.change)
