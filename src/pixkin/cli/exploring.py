"""`tree`, `factors` and `explain`."""

from typing import Any

import click

from pixkin.cli import options
from pixkin.cli.output import say, show, show_json, show_paths, show_table, write_drawing
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted, short_path

_ROWS = 15


@click.command()
@click.argument("code", default="")
@click.option("--depth", type=click.IntRange(0), help="Cut this many steps below the node.")
@click.option("--size", type=click.IntRange(1), help="Cut into branches of at most this many pictures.")
@click.option("--clusters", type=click.IntRange(1), help="Cut into this many branches.  [default: 8]")
@click.option("--members", is_flag=True, help="List the node's files instead.")
@click.option("--out", metavar="FILE.png", help="Also draw the branches as a contact sheet.")
@options.null
@options.collection
@options.as_json
def tree(code: str, members: bool, out: str | None, null: bool, path: str | None, as_json: bool, **cut: Any) -> None:
    """Show the cluster tree. CODE names a node to start from, such as 01."""
    if list(cut.values()).count(None) < 2:
        raise click.UsageError("Give only one of --depth, --size and --clusters.")
    collection = options.opened(path)
    if members:
        show_paths(collection.members(code), null, as_json)
        return
    with progress_bar() as progress:
        branches = collection.tree(code, progress=progress, **cut)
    if out and branches:
        from pixkin.drawing.sheets import tree_sheet

        write_drawing(tree_sheet(branches[1:] or branches), out)
    if as_json:
        show_json(branches)
        return
    for number, branch in enumerate(branches):
        indent, size = "  " if number else "", counted(branch.size, "picture")
        show(f"{indent}{branch.code or 'root'}: {size}, variance {branch.variance:.2f}")
        details = {
            "labels": ", ".join(f"{name} ({count:,})" for name, count in branch.labels.items()),
            "marked by": "; ".join(branch.attributes),
            "typical": ", ".join(short_path(each) for each in branch.typical[:3]),
        }
        for name, text in details.items():
            if text:
                show(f"      {name:<10} {text}")
    if not branches:
        say("There is no image here.")


@click.command()
@click.option(
    "-n", "--factors", "count", type=float, default=4, help="A number, or a share of the inertia.  [default: 4]"
)
@click.option("--plane", callback=options.whole_numbers, default="1,2", show_default=True, help="The axes to draw.")
@click.option("--out", metavar="FILE.png", default="pixkin-factors.png", show_default=True, help="The map.")
@options.collection
@options.as_json
def factors(count: float, plane: tuple[int, ...], out: str, path: str | None, as_json: bool) -> None:
    """Draw the factor map, and print its tables."""
    from pixkin.drawing.factor_plane import factor_plane

    with progress_bar() as progress:
        found = options.opened(path).factors(count if count < 1 else max(count, *plane), progress=progress)
        progress("Drawing", 0, None)
        drawing = factor_plane(found, plane)
    write_drawing(drawing, out)
    if as_json:
        show_json(found)
        return
    running, rows = 0.0, []
    for axis in found.axes:
        running += axis.share
        ends = ("".join(end.attributes[:1]) or short_path(end.images[0]) for end in (axis.low, axis.high))
        rows.append((axis.number, f"{axis.inertia:.5f}", f"{axis.share:.1%}", f"{running:.1%}", *ends))
    show_table((">factor", ">inertia", ">share", ">in all", "low end", "high end"), rows)
    if not found.attributes:
        return
    show()
    shown = [number - 1 for number in plane]
    leading = sorted(found.attributes, key=lambda each: -sum(each.contributions[axis] for axis in shown))[:_ROWS]
    show_table(
        (
            "attribute",
            *(f">{name} {number}" for number in plane for name in ("place", "contribution")),
            ">cos²",
            "most typical",
        ),
        [
            (
                each.name,
                *(
                    text
                    for axis in shown
                    for text in (f"{each.coordinates[axis]:+.3f}", f"{each.contributions[axis]:.1%}")
                ),
                f"{sum(each.squared_cosines[axis] for axis in shown):.2f}",
                short_path(each.typical),
            )
            for each in leading
        ],
    )
    if twins := [each for each in found.attributes if each.twin]:
        show()
        show(f"On these factors {len(twins):,} of {len(found.attributes):,} attributes repeat another, such as:")
        show_table(("attribute", "repeats"), [(each.name, each.twin) for each in twins[:5]])


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.option("--out", metavar="FILE.png", help="Also draw the explanation.")
@options.collection
@options.as_json
def explain(first: str, second: str, out: str | None, path: str | None, as_json: bool) -> None:
    """Say what two images share and where they differ."""
    with progress_bar() as progress:
        found = options.opened(path).explain(first, second, progress=progress)
    if out:
        from pixkin.drawing.explanation import explanation_picture

        write_drawing(explanation_picture(first, second, found), out)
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
