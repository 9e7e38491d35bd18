"""Networks that come with pixkin: their makers' files, and the graphs that are built from those and cached."""

import functools
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import platformdirs

from pixkin.checks import choice
from pixkin.descriptors import hub
from pixkin.descriptors.neural import OnnxModel, file_hash, imported, model_path, unnamed_block
from pixkin.descriptors.protocol import Block
from pixkin.drafts import clear_leftovers, draft_in, flush_to_disk, write_whole
from pixkin.errors import ModelError
from pixkin.paths import stamp_of
from pixkin.progress import Progress, silent

WEIGHTS, GRAPH, _GRAPH_DATA = "model.safetensors", "graph.onnx", "weights.bin"
_CONTENTS = "contents.json"  # the size of each other file in a folder of the cache
USUAL_SIZE = 224


def cache_folder() -> Path:
    """Where graphs are kept."""
    return platformdirs.user_cache_path("pixkin", appauthor=False) / "models"


def is_whole(folder: Path) -> bool:
    """Whether a folder of the cache has all its files. Programs that clean caches may take only some."""
    with suppress(OSError, ValueError):
        sizes = json.loads((folder / _CONTENTS).read_text())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    return False


def _remembered_hash(path: Path) -> str:
    """A file's hash, which is noted in the cache folder so that a search need not read the weights again."""
    note = cache_folder() / f"hash-{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}.json"
    state = None
    with suppress(OSError, ValueError):
        stamp = stamp_of(path.stat(), path)
        state = [stamp.size, stamp.mtime, stamp.ctime]
        noted, digest = json.loads(note.read_text())
        if noted == state:
            return str(digest)
    digest = file_hash(path)
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        write_whole(note, json.dumps([state, digest]).encode())
    return digest


class PublishedModel(OnnxModel):
    """A network whose graph is built at first use, from the hub's files or from those in the folder `weights`.

    Its fingerprint and its blocks are known without the hub, so only describing something starts a download.
    """

    libraries: tuple[str, ...] = ("onnxruntime", "onnx", "safetensors", "huggingface_hub", "httpx")
    release: ClassVar[hub.Release]
    usual_width: ClassVar[int]
    last_bias: ClassVar[str]  # a tensor that is as long as the output
    graph_version: ClassVar[int]  # part of the fingerprint: raise it when the graph's output changes

    def __init__(self, precision: str | None, weights: str | None, device: str, **preparation: Any) -> None:
        super().__init__(self.release.name, device=device, **preparation)
        precisions = ("float",) if device == "cuda" else ("int8", "float")
        self.precision = choice("precision", precisions[0] if precision is None else precision, precisions)
        self.weights = None if weights is None else model_path("weights", weights)

    @property
    def name(self) -> str:
        """The name, with the options that differ from their defaults."""
        return self._name_with(size=USUAL_SIZE, crop=0, precision="int8", weights=None)

    @property
    def portable_name(self) -> str:
        """The name in the fingerprint."""
        return self._name_with(size=USUAL_SIZE, crop=0, precision="int8")

    def _name_with(self, **usual: object) -> str:
        options = ",".join(f"{key}={getattr(self, key)}" for key, value in usual.items() if getattr(self, key) != value)
        return f"{self.release.name}:{options}".rstrip(":")

    @functools.cached_property
    def settings(self) -> str:
        """The graph's version and the hash of the weights."""
        return f"{self.graph_version}-{self.hash_of(WEIGHTS)[:24]}"

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """One block of unnamed values."""
        return unnamed_block(self.release.name, self.width)

    @functools.cached_property
    def width(self) -> int:
        """The number of values."""
        if self.weights is None:
            return self.usual_width
        self.hash_of(WEIGHTS)  # this names the fix if the file has gone
        with self._reading(self.weights / WEIGHTS) as file:
            return len(file.get_tensor(self.last_bias))

    def hash_of(self, name: str) -> str:
        """The SHA-256 of one of the makers' files."""
        return _remembered_hash(self.weights / name) if self.weights else self.release.files[name].sha256

    def file(self, name: str, progress: Progress = silent) -> Path:
        """One of the makers' files. If it is not at hand, all that are lacking are downloaded."""
        return self.weights / name if self.weights else hub.fetch(self.release, progress)[name]

    def bytes_to_download(self) -> int:
        """How much is still to be fetched before the model can run. This uses no network."""
        if self.weights or self._is_built():
            return 0
        try:
            return hub.bytes_lacking(self.release)
        except ModelError:  # without the extra, the hub's cache cannot be found
            return sum(file.size for file in self.release.files.values())

    def _is_built(self) -> bool:
        return is_whole(self._image_folder)

    @property
    def _image_folder(self) -> Path:
        return cache_folder() / f"{self.release.name}-{self.settings}-{self.size}-{self.precision}"

    def model_file(self, progress: Progress = silent) -> Path:
        """The ONNX graph for pictures."""
        return self.built(self._image_folder, (1, 3, self.size, self.size), self.image_graph, progress) / GRAPH

    def image_graph(self, graph: Any, weights: Any, folder: Path) -> Any:
        """Add the network to a `transformer.Graph`, and return its output."""
        raise NotImplementedError

    def built(
        self, folder: Path, shape: tuple[int, ...], network: Callable[[Any, Any, Path], Any], progress: Progress
    ) -> Path:
        """This folder of the cache, with the graph of `network` for inputs of this shape. It is built if need be."""
        if is_whole(folder):
            return folder
        for library in self.libraries:  # before any download
            imported(library)
        from pixkin.descriptors.transformer import Graph, Weights

        source = self.file(WEIGHTS, progress)
        progress(f"Preparing {self.release.name}", 0, None)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            clear_leftovers(folder.parent)
            with draft_in(folder.parent) as draft:
                (new := draft.new / folder.name).mkdir()
                with self._reading(source) as file, open(new / _GRAPH_DATA, "xb") as data:
                    graph = Graph(data, self.precision == "int8")
                    graph.save(new / GRAPH, shape, network(graph, Weights(file), new), self.width)
                (new / _CONTENTS).write_text(json.dumps({path.name: path.stat().st_size for path in new.iterdir()}))
                for path in new.iterdir():
                    with open(path, "ab") as written:
                        flush_to_disk(written)
                if folder.exists() and not is_whole(folder):
                    shutil.rmtree(folder)
                draft.publish([folder.name], {})
        except OSError as error:
            if not is_whole(folder):  # or else another program has built it meanwhile
                raise ModelError(f"Cannot write to the model cache {folder.parent}: {error.strerror}.") from error
        return folder

    @contextmanager
    def _reading(self, path: Path) -> Iterator[Any]:
        safetensors = imported("safetensors")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                yield file
        except (safetensors.SafetensorError, ValueError, TypeError, IndexError) as error:
            raise ModelError(f"{path} does not hold the weights of {self.release.repository} ({error}).") from error
