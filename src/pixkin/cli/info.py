"""`pixkin info`: what the collection holds."""

from typing import TYPE_CHECKING

import click

from pixkin.cli import options
from pixkin.cli.output import show, show_json
from pixkin.text import length, with_commas

if TYPE_CHECKING:
    from pixkin.results import Box, TiledFolder

# By the kind of a problem. The pictures of a folder that has gone are counted under "Images".
_HEADINGS = {"file": "Failed", "tile": "Failed", "folder": "Unopened", "unfinished": "Unfinished"}


def _tiling(folder: "TiledFolder") -> str:
    if not folder.side:
        return "off"
    scale = f"{length(folder.microns)} a pixel" if folder.microns else f"level {folder.level or 0}"
    return f"{folder.side} pixels, at {scale}" + ", with the blank ones" * folder.keep_blank


def _part(region: "Box | None") -> str:
    return f"the tile at {with_commas(region)} of " if region else ""


@click.command()
@options.collection
@options.as_json
def info(path: str | None, as_json: bool) -> None:
    """Show what the collection holds, and the files that failed."""
    collection = options.opened(path)
    state = collection.info()
    if as_json:
        show_json(state)
        return
    fields = {
        "Collection": [f"{state.path} ({state.bytes / 1e6:,.1f} MB, format {state.format})"],
        "Descriptor": [state.descriptor],
        "Folders": [str(folder) for folder in state.folders],
        "Images": [f"{state.images:,}" + (f", and {state.missing:,} missing" if state.missing else "")],
        "Labels": [f"{name}: {count:,}" for name, count in state.labels.items()],
        "Failed": [],
    }
    for problem in collection.problems():
        if heading := _HEADINGS.get(problem.kind):
            fields.setdefault(heading, []).append(f"{problem.path}: {problem.reason}")
    if state.labels_missing:
        fields["Labels"].append(f"({state.labels_missing:,} of these on missing files)")
    if state.names:
        fields["Names"] = [name if text == name else f"{name}: {text}" for name, text in state.names.items()]
    if state.excluded:
        fields["Excluded"] = [f"{', '.join(patterns)} in {folder}" for folder, patterns in state.excluded.items()]
    if state.tiled:
        fields["Tiled"] = [f"{each.path}: {_tiling(each)}" for each in state.tiled]
        fields["Tiles"] = [f"{state.tiles:,}, and {state.blank_tiles:,} left out as blank"]
    if state.unused_labels:
        fields["Unused"] = [f"{name}: {count:,}, from another tiling" for name, count in state.unused_labels.items()]
    if state.bands:
        fields["Bands"] = [with_commas(state.bands)]
    if state.waiting:
        fields["Waiting"] = [
            f"{each.label}, for {_part(each.region)}the picture that was {each.was or 'forgotten'}"
            for each in state.waiting
        ]
    for name, lines in fields.items():
        for number, line in enumerate(lines or ["none"]):
            show(f"{'' if number else name:<12}{line}")
