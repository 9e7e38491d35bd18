"""`pixkin factors`: the factor map and its tables."""

import click

from pixkin.cli import options
from pixkin.cli.output import show, show_json, show_table, write_drawing
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import short_path

_ROWS = 15  # attributes in the table; --json has them all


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
