"""`pixkin tree`: the cluster tree."""

import click

from pixkin.cli import options
from pixkin.cli.output import noun_for, say, show, show_json, show_paths, write_drawing
from pixkin.cli.progress_bar import progress_bar
from pixkin.text import counted, short_path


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
def tree(
    code: str,
    depth: int | None,
    size: int | None,
    clusters: int | None,
    members: bool,
    out: str | None,
    null: bool,
    path: str | None,
    as_json: bool,
) -> None:
    """Show the cluster tree. CODE names a node to start from, such as 01."""
    if [depth, size, clusters].count(None) < 2:
        raise click.UsageError("Give only one of --depth, --size and --clusters.")
    collection = options.opened(path)
    if members:
        show_paths(collection.members(code), null, as_json)
        return
    with progress_bar() as progress:
        branches = collection.tree(code, depth=depth, size=size, clusters=clusters, progress=progress)
    noun = noun_for(collection)
    if out and branches:
        from pixkin.drawing.sheets import tree_sheet

        write_drawing(tree_sheet(branches[1:] or branches, noun), out)
    if as_json:
        show_json(branches)
        return
    for number, branch in enumerate(branches):
        indent, pictures = "  " if number else "", counted(branch.size, noun)
        title = ", ".join(filter(None, [branch.name, pictures]))
        show(f"{indent}{branch.code or 'root'}: {title}, variance {branch.variance:.2f}")
        details = {
            "labels": ", ".join(f"{name} ({count:,})" for name, count in branch.labels.items()),
            "against all": ", ".join(branch.attributes) or ("no clear difference" if branch.code else ""),
            "among these": ", ".join(branch.distinctions),
            "typical": ", ".join(short_path(each) for each in branch.typical[:3]),
        }
        for name, text in details.items():
            if text:
                show(f"      {name:<12} {text}")
    if not branches:
        say("There is no image here.")
