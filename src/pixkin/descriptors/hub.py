"""Fetching a model's files from the Hugging Face hub, once.

They are kept in the hub client's own cache, in its layout, so that other programs share them. The transfer is done
here, because that client starts a file again from its first byte when a program has been stopped.
"""

import logging
import os
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from pixkin.descriptors.neural import file_hash, imported
from pixkin.drafts import flush_to_disk
from pixkin.errors import ModelError, reason_for
from pixkin.progress import Progress

_MEGABYTE = 1_000_000
_PATIENCE = 60  # seconds of silence, after which the connection counts as lost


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


def _folder(release: Release) -> Path:
    cache = imported("huggingface_hub.constants").HF_HUB_CACHE
    return Path(cache, f"models--{release.repository.replace('/', '--')}")


def _final(release: Release, name: str) -> Path:
    return _folder(release) / "snapshots" / release.revision / name


def _partial(release: Release, name: str) -> Path:
    return _folder(release) / "blobs" / f"{release.files[name].sha256}.pixkin.incomplete"


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _lacking(release: Release) -> list[str]:
    return [name for name, file in release.files.items() if _size(_final(release, name)) != file.size]


def bytes_lacking(release: Release) -> int:
    """How much `fetch` would download."""
    return sum(max(release.files[name].size - _size(_partial(release, name)), 0) for name in _lacking(release))


def fetch(release: Release, progress: Progress) -> dict[str, Path]:
    """The release's files, which are downloaded unless they are at hand. `progress` counts megabytes."""
    if _lacking(release):
        from filelock import FileLock

        try:
            _refuse_if_offline(release)
            (_folder(release) / "blobs").mkdir(parents=True, exist_ok=True)
            (locks := _folder(release).parent / ".locks").mkdir(exist_ok=True)
            with FileLock(locks / f"pixkin-{release.name}.lock"):
                _download_all(release, progress)
        except OSError as error:
            raise _failure(release, reason_for(error), f"Check that {_folder(release)} can be written") from error
    return {name: _final(release, name) for name in release.files}


def _refuse_if_offline(release: Release) -> None:
    if imported("huggingface_hub.constants").HF_HUB_OFFLINE:
        raise _failure(release, "HF_HUB_OFFLINE is set", "Unset that")


def _failure(release: Release, reason: str, fix: str) -> ModelError:
    return ModelError(
        f"Could not download {release.repository} ({reason}). {fix} and try again: the download resumes. Or put its "
        f"{' and '.join(release.files)} in a folder and use --descriptor {release.name}:weights=FOLDER"
    )


def _download_all(release: Release, progress: Progress) -> None:
    httpx, hub = imported("httpx"), imported("huggingface_hub.constants").ENDPOINT
    whole, lacking = sum(file.size for file in release.files.values()), bytes_lacking(release)
    total = round(whole / _MEGABYTE)
    if lacking:
        logging.getLogger("pixkin").info(
            "Downloading %s (%s MB%s) from %s. This happens once.",
            release.repository,
            total,
            f", of which {lacking / _MEGABYTE:.0f} are left" if lacking < whole else "",
            httpx.URL(hub).host,
        )

    def report() -> None:
        progress(f"Downloading {release.name} ({total} MB)", round((whole - bytes_lacking(release)) / _MEGABYTE), total)

    for name in _lacking(release):
        partial, final, file = _partial(release, name), _final(release, name), release.files[name]
        report()
        try:
            if _size(partial) < file.size:
                _resume(f"{hub}/{release.repository}/resolve/{release.revision}/{name}", partial, file.size, report)
        except httpx.HTTPStatusError as error:
            raise _failure(release, f"the hub answered {error.response.status_code}", "Wait a while") from error
        except httpx.HTTPError as error:
            raise _failure(release, type(error).__name__, "Check the connection") from error
        if file_hash(partial) != file.sha256:
            partial.unlink()
            raise _failure(release, f"what came is not the makers' {name}", "Check the connection")
        final.parent.mkdir(parents=True, exist_ok=True)
        os.replace(partial, final)


def _resume(url: str, partial: Path, size: int, report: Callable[[], None]) -> None:
    """Add the rest of a file of this size to `partial`."""
    headers = {"Range": f"bytes={_size(partial)}-", "Accept-Encoding": "identity"}
    with imported("httpx").stream("GET", url, headers=headers, follow_redirects=True, timeout=_PATIENCE) as reply:
        reply.raise_for_status()
        # A server may ignore the range, and send the whole file.
        with open(partial, "ab" if reply.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
            for chunk in reply.iter_bytes():
                file.write(chunk)
                report()
                if file.tell() > size:
                    break
            flush_to_disk(file)
