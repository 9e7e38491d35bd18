"""What the benchmarks share: data, timing and tables."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

import pixkin
from pixkin.descriptors import get_descriptor
from pixkin.descriptors.protocol import as_floats
from pixkin.evaluation.dataset import read_dataset
from pixkin.evaluation.methods import Pixkin
from pixkin.factors.algebra import chunks
from pixkin.factors.hyperparameters import Settings
from pixkin.factors.search_space import SAMPLE, fit_look
from pixkin.images.picture import Picture
from pixkin.parallel import ordered_map
from pixkin.progress import silent

DATA = Path(os.environ.get("PIXKIN_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
SCRATCH = Path(os.environ.get("PIXKIN_SCRATCH", Path(tempfile.gettempdir()) / "pixkin-benchmarks"))
LABELLED = ("corel1000", "eurosat", "ucmerced", "neu")
PIXKIN = [sys.executable, "-m", "pixkin"]

compileall.compile_dir(Path(pixkin.__file__).parent, quiet=1)  # as pip does when it installs


def files_of(name):
    return sorted(path for path in (DATA / name).rglob("*") if path.is_file())


def described(name, descriptor="spectral", per_class=100):
    """A labelled set as `evaluate` reads it, and pixkin's method on it."""
    chosen = get_descriptor(descriptor)
    data = read_dataset(os.fsencode(DATA / name), [chosen], per_class, 0, None, silent)
    return data, Pixkin(chosen, data.values[chosen.name], Settings())


def crops(count):
    """A folder of distinct Corel-sized JPEGs: random crops of the Corel photos, enlarged to the full size."""
    folder = SCRATCH / f"crops-{count}"
    if not (folder / "done").exists():
        photos = [Image.open(path).convert("RGB") for path in files_of("corel1000")]

        def make(number):
            rng = np.random.default_rng(number)
            photo = photos[number % len(photos)]
            share = rng.uniform(0.5, 0.95)
            left, top = rng.uniform(0, 1 - share, 2) * photo.size
            box = (left, top, left + share * photo.width, top + share * photo.height)
            path = folder / f"{number // 1000:03}" / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            photo.resize(photo.size, Image.Resampling.BICUBIC, box).save(path, quality=87)

        with ThreadPoolExecutor() as pool:
            list(pool.map(make, range(count)))
        (folder / "done").touch()
    return folder


def crop_vectors(count=1_000_000, queries=1000):
    """Search-space vectors of random crops of the labelled sets. The queries are crops of other images."""
    path = SCRATCH / f"vectors-{count}.npz"
    if not path.exists():
        files = [file for name in LABELLED for file in files_of(name)]
        sources = [Image.open(files[i]).convert("RGB") for i in np.random.default_rng(0).permutation(len(files))]
        spectral = get_descriptor("spectral")

        def describe_crop(number):
            rng = np.random.default_rng(number)
            photo = sources[rng.integers(500, len(sources)) if number < count else rng.integers(500)]
            share = rng.uniform(0.3, 1)
            left, top = rng.uniform(0, 1 - share, 2) * photo.size
            box = (left, top, left + share * photo.width, top + share * photo.height)
            crop = photo.resize((192, 128), Image.Resampling.BILINEAR, box)
            return spectral.describe(Picture(np.array(crop), *crop.size))

        values = np.array(list(ordered_map(describe_crop, range(count + queries), None)))
        look = fit_look(as_floats(values[:SAMPLE]), spectral.blocks)
        vectors = np.concatenate([look(as_floats(values[part])) for part in chunks(len(values))])
        SCRATCH.mkdir(exist_ok=True)
        np.savez(path, base=vectors[:count], queries=vectors[count:], values=values)
    with np.load(path) as saved:
        return saved["base"], saved["queries"]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(rounds=5, **contestants):
    """The median time of each contestant, run in turn after one warm-up each."""
    times = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, work in contestants.items():
            times[name].append(seconds(work))
    return {name: float(np.median(found[1:])) for name, found in times.items()}


def run(*command):
    subprocess.run([str(part) for part in command], check=True, capture_output=True)


def peak_megabytes(*command):
    """Run a command and return its peak resident memory. A small process starts it, or ours would be counted."""
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    found = subprocess.run([sys.executable, "-c", probe, *map(str, command)], check=True, capture_output=True)
    return int(found.stdout) / 1024


@contextmanager
def served(collection, *folders):
    """A server in a process of its own: its URL, and a client that has its token."""
    command = [*PIXKIN, "serve", *folders, "-c", collection, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            base, token = (url := server.stdout.readline().strip()).split("/?token=")
            with httpx.Client(
                base_url=base, headers={"authorization": f"Bearer {token}"}, timeout=300, trust_env=False
            ) as api:
                yield url, api
        finally:
            server.kill()


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
