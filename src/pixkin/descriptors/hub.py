"""Fetching a model's files from the Hugging Face hub, once."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pixkin.descriptors.neural import imported, without_telemetry
from pixkin.errors import ModelError
from pixkin.progress import Progress


class HubFile(NamedTuple):
    """A file's size in bytes, and its hash."""

    size: int
    sha256: str


class Release(NamedTuple):
    """One pinned revision of a repository, so that every machine gets the same weights. `name` is the descriptor's."""

    name: str
    repository: str
    revision: str
    files: Mapping[str, HubFile]


def _at_hand(release: Release) -> dict[str, Path]:
    find = imported("huggingface_hub").try_to_load_from_cache
    found = {name: find(release.repository, name, revision=release.revision) for name in release.files}
    return {name: Path(path) for name, path in found.items() if isinstance(path, str)}


def bytes_lacking(release: Release) -> int:
    """How much `fetch` would download."""
    return sum(file.size for name, file in release.files.items() if name not in _at_hand(release))


@without_telemetry()
def fetch(release: Release, progress: Progress) -> dict[str, Path]:
    """The release's files, which are downloaded unless they are at hand."""
    if not (lacking := bytes_lacking(release)):
        return _at_hand(release)
    logging.getLogger("pixkin").info(
        "Downloading %s (%.0f MB) from huggingface.co. This happens once.", release.repository, lacking / 1e6
    )
    download = imported("huggingface_hub").hf_hub_download
    try:
        return {
            name: Path(download(release.repository, name, revision=release.revision, token=False))
            for name in release.files
        }
    except Exception as error:
        raise ModelError(
            f"Could not download {release.repository} ({type(error).__name__}). Check the connection, or put its "
            f"{' and '.join(release.files)} in a folder and use --descriptor {release.name}:weights=FOLDER"
        ) from error
