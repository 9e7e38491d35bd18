"""`dinov2`: the class token of Meta's DINOv2-small, from the makers' own weights."""

import functools
import json
import logging
from contextlib import suppress
from pathlib import Path

import platformdirs

from pixkin.checks import choice
from pixkin.descriptors.neural import OnnxModel, file_hash, imported, model_path, unnamed_block, without_telemetry
from pixkin.descriptors.protocol import Block
from pixkin.drafts import write_whole
from pixkin.errors import InputError, ModelError
from pixkin.paths import stamp_of

REPOSITORY, WEIGHTS = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # so that every machine gets the same weights
_GRAPH_VERSION = 1  # part of the fingerprint: raise it when the graph's output changes
_WIDTH, _USUAL_SIZE = 384, 224


def _cache_folder() -> Path:
    return platformdirs.user_cache_path("pixkin", appauthor=False) / "models"


def _write_to_cache(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data)
    except OSError as error:
        raise ModelError(f"Cannot write to the model cache {path.parent}: {error.strerror}.") from error


class Dinov2(OnnxModel):
    """DINOv2-small, with 384 values.

    `size` is the input's side, a multiple of 14. `precision` is "int8" or "float"; a GPU takes only "float".
    `weights` is a folder that holds model.safetensors. By default that file is downloaded once from the hub.
    """

    def __init__(
        self, size: int = _USUAL_SIZE, precision: str | None = None, weights: str | None = None, device: str = "cpu"
    ) -> None:
        super().__init__("dinov2", size, device=device)
        precisions = ("float",) if device == "cuda" else ("int8", "float")
        self.precision = choice("precision", precisions[0] if precision is None else precision, precisions)
        self.weights = None if weights is None else model_path("weights", weights)
        if self.size % 14 or self.size < 28:
            raise InputError(f"dinov2's size is a multiple of 14 from 28 up, such as 140 or 224, not {size}.")

    @property
    def name(self) -> str:
        """The name, with the options that differ from their defaults."""
        return self._name_with(size=_USUAL_SIZE, precision="int8", weights=None)

    @property
    def portable_name(self) -> str:
        """The name in the fingerprint."""
        return self._name_with(size=_USUAL_SIZE, precision="int8")

    def _name_with(self, **usual: object) -> str:
        options = ",".join(f"{key}={getattr(self, key)}" for key, value in usual.items() if getattr(self, key) != value)
        return f"dinov2:{options}".rstrip(":")

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """One block of unnamed values."""
        return unnamed_block("dinov2", _WIDTH)

    @functools.cached_property
    def settings(self) -> str:
        """The graph's version and the hash of the weights."""
        return f"{_GRAPH_VERSION}-{self._source[1][:24]}"

    @functools.cached_property
    def _source(self) -> tuple[Path, str]:
        """The weights' file and its hash. Both are cached on disk, so that a search need not hash 88 MB again."""
        note = _cache_folder() / "dinov2.json"
        with suppress(OSError, ValueError):
            folder, path, stamp, digest = json.loads(note.read_text())
            if folder == str(self.weights) and stamp == _stamp(Path(path)):
                return Path(path), digest
        path = self.weights / WEIGHTS if self.weights else _downloaded()
        digest = file_hash(path)
        with suppress(ModelError):
            _write_to_cache(note, json.dumps([str(self.weights), str(path), _stamp(path), digest]).encode())
        return path, digest

    def model_file(self) -> Path:
        """The ONNX graph in the cache folder, which is built from the weights at first use."""
        path = _cache_folder() / f"dinov2-{self.settings}-{self.size}-{self.precision}.onnx"
        if not path.exists():
            imported("onnx")
            from pixkin.descriptors.dinov2_graph import build

            load = imported("safetensors.numpy").load_file
            try:
                weights = load(self._source[0])
                if weights["layernorm.weight"].shape != (_WIDTH,):
                    raise ValueError("they have another width")
                graph = build(weights, self.size, self.precision == "int8")
            except Exception as error:
                raise ModelError(f"{self._source[0]} does not hold the weights of {REPOSITORY} ({error}).") from error
            _write_to_cache(path, graph)
        return path


def _stamp(path: Path) -> list[int]:
    stamp = stamp_of(path.stat(), path)
    return [stamp.size, stamp.mtime, stamp.ctime]


@without_telemetry()
def _downloaded() -> Path:
    hub = imported("huggingface_hub")
    with suppress(OSError):
        return Path(hub.hf_hub_download(REPOSITORY, WEIGHTS, revision=REVISION, local_files_only=True))
    logging.getLogger("pixkin").info("Downloading %s (88 MB) from huggingface.co. This happens once.", REPOSITORY)
    try:
        return Path(hub.hf_hub_download(REPOSITORY, WEIGHTS, revision=REVISION, token=False))
    except Exception as error:
        raise ModelError(
            f"Could not download {REPOSITORY} ({type(error).__name__}). Check the connection, or put its {WEIGHTS} "
            "in a folder and use --descriptor dinov2:weights=FOLDER"
        ) from error
