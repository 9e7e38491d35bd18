"""Descriptors that run a network on ONNX Runtime, such as a model of the user's own.

Pictures go through one at a time, each on the thread that decoded it. That overlaps decoding with inference, and
keeps a vector from depending on the other pictures of a batch, or on the number of workers.
"""

import functools
import hashlib
import importlib
import math
import mmap
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pixkin.arrays import Floats
from pixkin.checks import choice, path_of, real_number, refusal, whole_number
from pixkin.descriptors.protocol import DEVICES, Block, finite_array
from pixkin.errors import InputError, ModelError, install_hint
from pixkin.images.limits import MAX_PIXELS
from pixkin.images.picture import Picture
from pixkin.progress import Progress, silent

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_NO_GPU = "No GPU can be used. --device cuda needs an NVIDIA GPU, and onnxruntime-gpu in place of onnxruntime."
_TELEMETRY_SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")
_environment_lock = threading.RLock()


@contextmanager
def without_telemetry() -> Iterator[None]:
    """Libraries that start up in this block send no telemetry. Afterwards the environment is as it was."""
    with _environment_lock:
        before = {name: os.environ.get(name) for name in _TELEMETRY_SWITCHES}
        os.environ.update(dict.fromkeys(before, "1"))
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value


def imported(name: str) -> Any:
    """Import a module of the neural extra, with its telemetry off. Raises ModelError if it is not installed."""
    try:
        with without_telemetry():
            return importlib.import_module(name)
    except ImportError as error:
        raise ModelError(f"Neural descriptors need {install_hint('neural')}") from error


def file_hash(path: Path) -> str:
    """The SHA-256 of a model's file, in hexadecimal."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.{_hint_if_gone(path)}") from error


def _hint_if_gone(path: Path) -> str:
    return "" if os.path.exists(path) else " If it has moved, run: pixkin index --descriptor NAME, with its new path."


def _weight_files(path: Path) -> list[Path]:
    """The other files in which an ONNX model keeps weights."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data.find(b"location") < 0:  # the key that names such a file; most models need not be parsed
                return []
        model = imported("onnx").load(os.fspath(path), load_external_data=False)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"Cannot load the model {path}: {error}") from error
    return [path.parent / name for name in dict.fromkeys(_locations(model))]


def _locations(message: Any) -> Iterator[str]:
    """Tensors may lie at any depth of a model: in its graph, in attributes, in subgraphs and in functions."""
    for field, value in message.ListFields():
        if field.name == "external_data":
            yield from (entry.value for entry in value if entry.key == "location")
        elif field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(part)


def model_path(name: str, path: str | os.PathLike[str]) -> Path:
    """An absolute path that keeps any ".." in it, because it is part of the descriptor's name."""
    path_of(name, path)
    return Path(os.path.expanduser(path)).absolute()


def _per_channel(name: str, given: float | Sequence[float]) -> Floats:
    values = finite_array(given)
    if values is None or values.size not in (1, 3):
        raise refusal(name, "one finite number, or three", given)
    return values.ravel()


class OnnxModel:
    """A network that takes one RGB picture of `size` by `size`, with channels first or last.

    The whole picture is squeezed in, unless `crop` is above 0: then that share of its shorter side is cut out of the
    middle, as a square. Pixels are scaled from 0 to 1, and then normalised as (value - `mean`) / `std`. The first
    output is averaged over its tokens or spatial positions, if it has any, and brought to unit length.
    """

    dtype = np.float16
    named = True  # its name is enough to make it again
    libraries: tuple[str, ...] = ("onnxruntime",)

    def __init__(
        self,
        path: str | os.PathLike[str],
        size: int = 224,
        crop: float | None = None,
        mean: float | Sequence[float] = IMAGENET_MEAN,
        std: float | Sequence[float] = IMAGENET_DEVIATION,
        device: str = "cpu",
    ) -> None:
        self.path, self.device = model_path("path", path), choice("device", device, DEVICES)
        self.size = whole_number("size", size, 8, 2048)
        self.crop, self.default_crop = real_number("crop", 0 if crop is None else crop, 0, 1), crop is None
        self.mean, self.std = _per_channel("mean", mean), _per_channel("std", std)
        if not self.std.all():
            raise InputError("std cannot be 0, since values are divided by it.")
        if self.crop and self.size / self.crop > math.sqrt(MAX_PIXELS):
            raise InputError(f"A crop of {self.crop:g} is too small. Use a larger one, or 0 for the whole picture.")
        self._lock = threading.Lock()
        self._session: Any = None

    @property
    def name(self) -> str:
        """The path and every option, as `get_descriptor` reads them."""
        return f"{self.path}:{self._options}"

    @property
    def portable_name(self) -> str:
        """The name in the fingerprint."""
        return f"onnx:{self._options}"

    @property
    def _options(self) -> str:
        mean, std = ("/".join(f"{value:g}" for value in each) for each in (self.mean, self.std))
        return f"size={self.size},crop={self.crop:g},mean={mean},std={std}"

    @functools.cached_property
    def settings(self) -> str:
        """The hash of the model's file, and after a space that of each other file with its weights."""
        return " ".join([file_hash(self.path), *map(file_hash, _weight_files(self.path))])

    @property
    def area(self) -> int:
        """The pixels that a square picture needs for its crop to be `size` wide."""
        return round(self.size / (self.crop or 1)) ** 2

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """One block, whose length is found by running the model once."""
        return unnamed_block(self.path.stem, len(self.describe(Picture(np.zeros((1, 1, 3), np.uint8), 1, 1))))

    def bytes_to_download(self) -> int:
        """How much is still to be fetched before the model can run. This uses no network."""
        return 0

    def model_file(self, progress: Progress = silent) -> Path:
        """The ONNX file to run."""
        return self.path

    def load(self, progress: Progress = silent) -> Any:
        """The ONNX Runtime session, which is started at the first call and shared by all threads."""
        with self._lock:
            if self._session is None:
                _provider(self.device)  # before any download
                self._session = start_session(self.model_file(progress), self.device)
            return self._session

    def prepared(self, picture: Picture) -> Floats:
        """The network's input: cropped, resized and normalised, of shape (size, size, 3)."""
        rows, columns = picture.pixels.shape[:2]
        wide, tall = (self.crop * min(rows, columns),) * 2 if self.crop else (columns, rows)
        box = (columns - wide) / 2, (rows - tall) / 2, (columns + wide) / 2, (rows + tall) / 2
        square = Image.fromarray(picture.pixels).resize((self.size,) * 2, Image.Resampling.BICUBIC, box)
        return (np.asarray(square, np.float32) / 255 - self.mean) / self.std

    def run(self, prepared: Floats) -> Floats:
        """The unit vector for one prepared input."""
        session = self.load()
        source = session.get_inputs()[0]
        batch = prepared[None] if source.shape[-1] == 3 else prepared.transpose(2, 0, 1)[None]
        try:
            output = session.run(None, {source.name: np.ascontiguousarray(batch, np.float32)})[0][0]
        except Exception as error:  # ONNX Runtime's errors share no base
            raise ModelError(f"The model takes {source.shape}, and failed on {list(batch.shape)}: {error}") from error
        with np.errstate(invalid="ignore"):  # `checked_values` reports a NaN or an infinity, with the file's name
            if output.ndim == 3:
                output = output.mean(axis=(0, 1) if source.shape[-1] == 3 else (1, 2))
            return unit(np.asarray(output.mean(axis=0) if output.ndim == 2 else output, np.float32))

    def describe(self, picture: Picture) -> Floats:
        """The network's unit vector for this picture."""
        return self.run(self.prepared(picture))


def unnamed_block(name: str, size: int) -> list[Block]:
    """The single block of a network, whose values are signed and have no names to show."""
    return [Block(name, tuple(map(str, range(size))), theme=f"what {name} sees", signed=True, named=False)]


def unit(vector: Floats) -> Floats:
    """The vector at a length of 1, unless it is zero."""
    return vector / max(float(np.linalg.norm(vector)), 1e-30)


def _provider(device: str) -> str:
    provider = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}[device]
    if provider not in imported("onnxruntime").get_available_providers():
        raise ModelError(_NO_GPU)
    return provider


@without_telemetry()
def start_session(path: Path, device: str, *, quick_start: bool = False) -> Any:
    """An ONNX Runtime session that runs on its caller's thread.

    `quick_start` suits a graph that is often run only once: it is used as it is, with its weights left in their file.
    """
    runtime, provider = imported("onnxruntime"), _provider(device)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    if quick_start:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
    try:
        session = runtime.InferenceSession(path, options, [provider], enable_fallback=False)
    except Exception as error:
        raise ModelError(f"Cannot load the model {path}: {str(error).rstrip('.')}.{_hint_if_gone(path)}") from error
    if provider not in session.get_providers():  # ONNX Runtime would go on quietly on the CPU
        raise ModelError(_NO_GPU)
    return session
