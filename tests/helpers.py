"""What many tests need. Fixtures are in conftest.py."""

import importlib.util
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageDraw

from pixkin.descriptors import Block
from pixkin.errors import InputError

ROOT = Path(__file__).resolve().parents[1]
PIXKIN = [sys.executable, "-m", "pixkin"]

not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names, links or terminals")


def require(present, reason):
    """Skip where something optional is missing, or fail if PIXKIN_REQUIRE_ALL=1 says that nothing may be."""
    if present:
        return
    if os.environ.get("PIXKIN_REQUIRE_ALL") == "1":
        pytest.fail(f"{reason}, and PIXKIN_REQUIRE_ALL=1 forbids skipping")
    pytest.skip(reason)


def require_module(name):
    """Import an optional module. One that is installed but broken is an error, not a skip."""
    package = name.partition(".")[0]  # find_spec("a.b") raises where "a" is missing
    require(importlib.util.find_spec(package), f"{package} is not installed")
    return importlib.import_module(name)


def shared(name):
    """The path of one of the benchmark data sets, which lie beside the checkout."""
    path = ROOT.parent / "shared" / "data" / name
    require(path.exists(), f"../shared/data/{name} is not there")
    return path.resolve()


def picture(seed, size=(96, 64)):
    """A smooth random colour picture, unlike that of any other seed."""
    blobs = np.random.default_rng(seed).integers(0, 256, (3 + seed % 5, 4 + seed % 7, 3), np.uint8)
    return Image.fromarray(blobs).resize(size, Image.Resampling.BICUBIC)


def scene(seed, size=(300, 200)):
    """Overlapping shapes, with detail everywhere."""
    rng, draw = np.random.default_rng(seed), ImageDraw.Draw(image := Image.new("RGB", (900, 600), "grey"))
    for radius in np.sort(8 / np.sqrt(rng.uniform(0.005, 1, 1500)))[::-1]:
        draw.regular_polygon(
            (*rng.uniform(0, image.size), radius),
            int(rng.integers(3, 7)),
            rng.uniform(0, 90),
            tuple(rng.integers(0, 256, 3).tolist()),
        )
    return image.resize(size, Image.Resampling.LANCZOS)


def versions(folder):
    """A photo, the same file again, a crop and a grey version of it, and another photo."""
    folder.mkdir()
    photo = scene(0)
    made = {"photo": photo, "photo-again": photo, "crop": photo.crop((0, 0, 150, 100)), "grey": photo.convert("L")}
    for name, image in (made | {"other": scene(1)}).items():
        image.save(folder / f"{name}.png")
    return folder


def encoded(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def fill(folder, seeds, suffix=".jpg"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed}{suffix}" for seed in seeds]
    for seed, path in zip(seeds, paths, strict=True):
        picture(seed).save(path)
    return paths


class ColourWords:
    """A descriptor that reads text. A picture is its shares of some colours, and a text the colours that it names.

    As in a real model, texts lie apart from pictures: each kind has a value that the other lacks. So a picture's
    cosine with its own colour's name is only about 0.5, and with any other text about 0.
    """

    name, settings, area, dtype = "colour-words", "1", 1024, np.float32
    colours = ("red", "green", "blue", "yellow", "cyan", "magenta", "black", "white")
    blocks = (Block("words", [*colours, "a picture", "a text"], signed=True),)
    longest = 64  # words

    def describe(self, picture):
        palette = np.array([ImageColor.getrgb(name) for name in self.colours])
        nearness = np.exp(-np.linalg.norm(picture.pixels.reshape(-1, 1, 3).astype(float) - palette, axis=2) / 40)
        return self._unit((nearness / nearness.sum(axis=1, keepdims=True)).mean(axis=0), [1, 0])

    def describe_text(self, texts):
        words = [re.findall(r"\w+", text.lower()) for text in texts]
        if any(len(each) > self.longest for each in words):
            raise InputError(f"A text may have at most {self.longest} words.")
        return np.array([self._unit([name in each for name in self.colours], [0, 1]) for each in words], np.float32)

    @staticmethod
    def _unit(colours, kind):
        values = np.append(np.divide(colours, np.linalg.norm(colours) or 1), kind)
        return values / np.linalg.norm(values)


def coloured(folder, **sizes):
    """For `ColourWords`: with red=3, three mottled red pictures, from folder/red/0.png on. Returns `folder`."""
    for name, count in sizes.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            mottle = picture(zlib.crc32(f"{name} {number}".encode()), (32, 32))
            Image.blend(Image.new("RGB", mottle.size, name), mottle, 0.3).save(folder / name / f"{number}.png")
    return folder


def counts(report):
    """The counts of an index report that are not zero."""
    found = {name: getattr(report, name) for name in ("added", "changed", "moved", "missing", "unchanged")}
    return {name: count for name, count in (found | {"failed": len(report.failed)}).items() if count}


def process(*arguments, prefix=(), **options):
    """Run pixkin as a real process."""
    return subprocess.run([*prefix, *PIXKIN, *map(os.fspath, arguments)], capture_output=True, timeout=300, **options)


def without_privileges():
    """A command prefix under which file permissions hold, even for root."""
    require(hasattr(os, "geteuid"), "needs POSIX permissions")
    if os.geteuid():
        return []
    require(shutil.which("setpriv"), "root needs setpriv to obey file permissions")
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]


def eventually(check, seconds=120):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


def heed_ctrl_c():
    """A `preexec_fn` for a child that must react to SIGINT, which a shell's background jobs ignore."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
