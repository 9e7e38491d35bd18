"""Descriptors that run a network on ONNX Runtime, such as a model of the user's own.

Pictures go through one at a time, each on the thread that decoded it. That overlaps decoding with inference, and
a vector can depend on no batch and on no number of workers.
"""

import functools
import hashlib
import importlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import Block
from pixkin.errors import InputError, ModelError, check_choice, install_hint
from pixkin.images.picture import Picture

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def imported(name: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ModelError(f"Neural descriptors need {install_hint('neural')}") from error


def file_hash(path: Path) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error


class OnnxModel:
    """A network that takes one RGB picture of `size` by `size`, with channels first or last.

    The middle `crop` of the picture's shorter side is cut out as a square; a `crop` of 0 squeezes the whole
    picture in. Values from 0 to 1 lose `mean` and are divided by `std`. The first output, averaged over its tokens
    or its places if it has any, is brought to unit length.
    """

    dtype = np.float16
    named = True  # its name is enough to make it again

    def __init__(
        self,
        path: str | os.PathLike[str],
        size: int = 224,
        crop: float = 0.875,
        mean: float | Sequence[float] = IMAGENET_MEAN,
        std: float | Sequence[float] = IMAGENET_DEVIATION,
        device: str = "cpu",
    ) -> None:
        check_choice("device", device, ("cpu", "cuda"))
        self.path, self.size, self.crop, self.device = Path(path).expanduser().absolute(), int(size), crop, device
        self.mean, self.std = (np.array(each, np.float32).ravel() for each in (mean, std))
        if not (8 <= size <= 2048 and 0 <= crop <= 1 and {len(self.mean), len(self.std)} <= {1, 3} and self.std.all()):
            raise InputError(
                "A model needs a size from 8 to 2048, a crop from 0 to 1, and 1 or 3 means and deviations."
            )
        self._lock = threading.Lock()
        self._session: Any = None

    @property
    def name(self) -> str:
        mean, std = ("/".join(f"{value:g}" for value in each) for each in (self.mean, self.std))
        return f"{self.path}:size={self.size},crop={self.crop:g},mean={mean},std={std}"

    @functools.cached_property
    def settings(self) -> str:
        return file_hash(self.path)

    @property
    def area(self) -> int:
        return round(self.size / (self.crop or 1)) ** 2

    @functools.cached_property
    def blocks(self) -> list[Block]:
        return unnamed_block(self.path.stem, len(self.describe(Picture(np.zeros((1, 1, 3), np.uint8), 1, 1))))

    def model_file(self) -> Path:
        return self.path

    def load(self) -> Any:
        with self._lock:
            if self._session is None:
                self._session = _session(self, imported("onnxruntime"))
            return self._session

    def prepared(self, picture: Picture) -> Floats:
        """(size, size, 3)."""
        rows, columns = picture.pixels.shape[:2]
        wide, tall = (self.crop * min(rows, columns),) * 2 if self.crop else (columns, rows)
        box = (columns - wide) / 2, (rows - tall) / 2, (columns + wide) / 2, (rows + tall) / 2
        square = Image.fromarray(picture.pixels).resize((self.size,) * 2, Image.Resampling.BICUBIC, box)
        return (np.asarray(square, np.float32) / 255 - self.mean) / self.std

    def run(self, prepared: Floats) -> Floats:
        session = self.load()
        source = session.get_inputs()[0]
        batch = prepared[None] if source.shape[-1] == 3 else prepared.transpose(2, 0, 1)[None]
        try:
            output = session.run(None, {source.name: np.ascontiguousarray(batch, np.float32)})[0][0]
        except Exception as error:  # ONNX Runtime's errors share no base
            raise ModelError(f"The model takes {source.shape}, and failed on {list(batch.shape)}: {error}") from error
        if output.ndim == 3:
            output = output.mean(axis=(0, 1) if source.shape[-1] == 3 else (1, 2))
        vector = np.asarray(output.mean(axis=0) if output.ndim == 2 else output, np.float32)
        return vector / max(float(np.linalg.norm(vector)), 1e-30)

    def describe(self, picture: Picture) -> Floats:
        return self.run(self.prepared(picture))


def unnamed_block(name: str, size: int) -> list[Block]:
    return [Block(name, tuple(map(str, range(size))), theme=f"what {name} sees", signed=True, named=False)]


def _session(model: OnnxModel, runtime: Any) -> Any:
    provider = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}[model.device]
    no_gpu = ModelError(
        "No GPU can be used. --device cuda needs an NVIDIA GPU, and onnxruntime-gpu in place of onnxruntime."
    )
    if provider not in runtime.get_available_providers():
        raise no_gpu
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    path = model.model_file()
    try:
        session = runtime.InferenceSession(path, options, [provider], enable_fallback=False)
    except Exception as error:
        raise ModelError(f"Cannot load the model {path}: {error}") from error
    if provider not in session.get_providers():  # ONNX Runtime would go on quietly on the CPU
        raise no_gpu
    return session
