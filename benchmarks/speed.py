"""Describing, indexing and searching, each beside its rival. Run nothing else meanwhile.

Name the parts to run, or none for all: describe, jpeg, formats, tiles, busy, again, search.
`speed.py inputs` only makes the files that they need, which takes minutes the first time.
"""

import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
import pillow_heif
from common import DATA, LABELLED, PIXKIN, SCRATCH, crops, files_of, race, run, seconds, table
from PIL import Image
from pyramids import pyramid

import pixkin
from pixkin.descriptors.filter_bank import PAPER_FILTERS

COLLECTION = SCRATCH / "speed.pixkin"
# The ending, Pillow's options, and how many files share one encoding. HEIC is too slow to write 9,900 times.
FORMATS = {
    "PNG": ("png", {}, 1),
    "LZW TIFF": ("tif", {"compression": "tiff_lzw"}, 1),
    "uncompressed TIFF": ("tif", {}, 1),
    "HEIC": ("heic", {}, 10),
}
BLAS_SETTINGS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
IN_PYTHON = "import sys, pixkin; pixkin.Collection(sys.argv[1]).index(sys.argv[2:], workers=2)"


def converted(name):
    """A folder of the labelled sets in one of the FORMATS."""
    (ending, options, repeats), folder = FORMATS[name], SCRATCH / f"labelled-{name.replace(' ', '-').lower()}"
    if not (folder / "done").exists():

        def convert(source):
            path = folder / source.relative_to(DATA).with_suffix(f".{ending}")
            path.parent.mkdir(parents=True, exist_ok=True)
            with Image.open(source) as image:
                image.save(path, **options)
            for number in range(1, repeats):  # an idle box at the end makes each another file
                idle = (12).to_bytes(4) + b"free" + number.to_bytes(4)
                path.with_stem(f"{path.stem}-{number}").write_bytes(path.read_bytes() + idle)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(convert, [path for each in LABELLED for path in files_of(each)][::repeats]))
        (folder / "done").touch()
    return folder


def mixed_sizes(count=9000):
    """A folder of small JPEGs, as a web data set has them: crops of the Corel photos, with sides of 100 to 500."""
    folder = SCRATCH / f"mixed-{count}"
    if not (folder / "done").exists():
        photos = [Image.open(path).convert("RGB") for path in files_of("corel1000")]
        for number in range(count):
            rng, photo = np.random.default_rng(number), photos[number % len(photos)]
            size = rng.integers(100, 501, 2)
            box = size * min(photo.size / size) * rng.uniform(0.7, 0.99)
            corner = rng.uniform(0, photo.size - box)
            path = folder / f"{number // 1000}" / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            photo.resize(size.tolist(), Image.Resampling.BICUBIC, (*corner, *corner + box)).save(path, quality=87)
        (folder / "done").touch()
    return folder


def opencv_165(path):
    import cv2

    cv2.setNumThreads(1)
    planes = cv2.split(cv2.imread(str(path)))
    return np.concatenate(
        [
            cv2.calcHist([cv2.filter2D(plane, cv2.CV_32F, each.kernel)], [0], None, [11], [-256, 256])
            for each in PAPER_FILTERS
            for plane in planes
        ]
    )


def phash(paths):
    """At its fastest: a JPEG is decoded in grey, at the smallest scale that leaves the 32 x 32 pixels it needs."""
    import imagehash

    for path in paths:
        with Image.open(path) as image:
            image.draft("L", (32, 32))
            imagehash.phash(image)


def pillow_decode(paths, scale=1):
    for path in paths:
        with Image.open(path) as image:
            if scale > 1:
                image.draft("RGB", (image.width // scale, image.height // scale))
            image.load()


def row(what, ours, rival, theirs, unit="s", per=1):
    return what, f"{ours / per:.2f} {unit}", rival, f"{theirs / per:.2f} {unit}", f"{theirs / ours:.2f}x"


def index_command(*folders):
    shutil.rmtree(COLLECTION, ignore_errors=True)
    run(*PIXKIN, "index", *folders, "-c", COLLECTION, "--workers", 2)


def index_here(*folders, fresh=True):
    if fresh:
        shutil.rmtree(COLLECTION, ignore_errors=True)
    with pixkin.Collection(COLLECTION) as opened:
        report = opened.index(folders, workers=2)
    assert not report.failed, report


def against_decoding(kind, folders, rounds, **ways):
    """A whole first index in each of the `ways`, against Pillow on two threads of a process that is already running."""
    paths = sorted(path for folder in folders for path in folder.rglob("*.*"))
    with ThreadPoolExecutor(2) as pool:
        times = race(
            rounds,
            decode=lambda: list(pool.map(pillow_decode, (paths[::2], paths[1::2]))),
            **{way: partial(index, *folders) for way, index in ways.items()},
        )
    for way in ways:
        yield row(f"index {len(paths):,} {kind} files, {way}", times[way], "Pillow, decode only", times["decode"])


def describe():
    """One core. pixkin enlarges a 64-pixel file before it describes it, so those are its worst case."""
    corel, tiny, camera = files_of("corel1000"), files_of("eurosat")[::5], files_of("camera")
    for kind, paths in (("Corel", corel), ("64-pixel", tiny), ("camera", camera)):
        rivals = {"ImageHash pHash, with `draft()`": partial(phash, paths)}
        ours = {"spectral": partial(pixkin.describe, paths, workers=1)}
        if paths is corel:
            rivals["165 values by OpenCV"] = lambda: [opencv_165(path) for path in corel]
            ours["spectral-165"] = partial(pixkin.describe, paths, "spectral-165", workers=1)
        if paths is camera:
            rivals["Pillow, full decode"] = partial(pillow_decode, paths)
            rivals["Pillow, 1/8 decode"] = partial(pillow_decode, paths, 8)
        times, each = race(3, **ours, **rivals), len(paths) * 1e-3
        for name in ours:
            for rival in rivals:
                yield row(f"describe a {kind} file with `{name}`", times[name], rival, times[rival], "ms", each)


def jpeg():
    yield from against_decoding("mixed JPEG", [mixed_sizes()], 3, command=index_command, Python=index_here)
    yield from against_decoding("JPEG", [DATA / each for each in LABELLED], 2, command=index_command, Python=index_here)
    yield from against_decoding("64-pixel JPEG", [DATA / "eurosat"], 1, command=index_command)


def formats():
    for name in FORMATS:
        yield from against_decoding(name, [converted(name)], 1, command=index_command)


def tiles():
    """One round of the first two rows of tiles.py, after a warm-up on the smaller pyramid."""
    from tiles import decode_only, index

    for path in pyramid(0.2), pyramid(2):
        theirs, ours = seconds(partial(decode_only, path)), seconds(partial(index, path))
    yield row("index a pyramid of 2 gigapixels by tiles, Python", ours, "tifffile, decode only", theirs)


def busy():
    """CPU time, while two other programs keep both cores busy."""

    def cpu_seconds(command, settings):
        shutil.rmtree(COLLECTION, ignore_errors=True)
        usual = {name: value for name, value in os.environ.items() if name not in BLAS_SETTINGS}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*command, COLLECTION, DATA / "ucmerced"], env=usual | settings, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    with ExitStack() as stack:
        for _ in range(2):
            spinning = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinning.kill)
        for way, command in (("command", [*PIXKIN, "index", "-c"]), ("Python", [sys.executable, "-c", IN_PYTHON])):
            ours, one = cpu_seconds(command, {}), cpu_seconds(command, dict.fromkeys(BLAS_SETTINGS, "1"))
            yield row(f"CPU time to index 2,100 files on a busy machine, {way}", ours, "with one BLAS thread", one)


def again():
    folder = crops(20_000)
    times = race(
        2,
        command=partial(index_command, folder),
        command_again=partial(run, *PIXKIN, "index", "-c", COLLECTION),
        Python=partial(index_here, folder),
        Python_again=partial(index_here, folder, fresh=False),
    )
    for way in ("command", "Python"):
        yield row(f"index 20,000 unchanged files again, {way}", times[f"{way}_again"], "the first time", times[way])


def search():
    folder = crops(20_000)
    index_command(folder)
    times = race(
        9,
        indexed=partial(run, *PIXKIN, "search", folder / "000" / "0.jpg", "-c", COLLECTION),
        new=partial(run, *PIXKIN, "search", files_of("corel1000")[0], "-c", COLLECTION),
        imports=partial(run, sys.executable, "-c", "import numpy, numba, PIL.Image"),
    )
    for kind, name in (("indexed", "an indexed file"), ("new", "a new file")):
        what = f"`pixkin search` for {name}, whole process"
        yield row(what, times[kind], "importing NumPy, Numba, Pillow", times["imports"], "ms", 1e-3)


PARTS = {part.__name__: part for part in (describe, jpeg, formats, tiles, busy, again, search)}


def main(names):
    pillow_heif.register_heif_opener()
    if names == ["inputs"]:
        print(*map(converted, FORMATS), mixed_sizes(), crops(20_000), pyramid(0.2), pyramid(2), sep="\n")
    elif set(names) <= set(PARTS):
        rows = [each for name in names or PARTS for each in PARTS[name]()]
        table(("job", "pixkin", "against", "its time", "speed ratio"), rows)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
