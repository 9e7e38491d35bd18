"""Describing, indexing and searching, each beside its rival. Run nothing else meanwhile."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagehash
import numpy as np
from common import PIXKIN, SCRATCH, crops, files_of, race, run, table
from PIL import Image

import pixkin
from pixkin.descriptors.filter_bank import PAPER_FILTERS


def opencv_165(path):
    planes = cv2.split(cv2.imread(str(path)))
    return np.concatenate(
        [
            cv2.calcHist([cv2.filter2D(plane, cv2.CV_32F, each.kernel)], [0], None, [11], [-256, 256])
            for each in PAPER_FILTERS
            for plane in planes
        ]
    )


def pillow_decode(paths, scale=1):
    for path in paths:
        with Image.open(path) as image:
            if scale > 1:
                image.draft("RGB", (image.width // scale, image.height // scale))
            image.load()


def row(what, ours, rival, theirs, unit="ms", per=1e-3):
    return what, f"{ours / per:.2f} {unit}", rival, f"{theirs / per:.2f} {unit}", f"{theirs / ours:.2f}x"


def main():
    cv2.setNumThreads(1)
    corel, camera = files_of("corel1000"), files_of("camera")
    small = race(
        ours=lambda: pixkin.describe(corel, workers=1),
        paper=lambda: pixkin.describe(corel, "spectral-165", workers=1),
        phash=lambda: [imagehash.phash(Image.open(path)) for path in corel],
        opencv=lambda: [opencv_165(path) for path in corel],
    )
    large = race(
        ours=lambda: pixkin.describe(camera, workers=1),
        full=lambda: pillow_decode(camera),
        eighth=lambda: pillow_decode(camera, 8),
    )

    folder, collection = crops(20_000), SCRATCH / "speed.pixkin"
    paths = sorted(folder.rglob("*.jpg"))

    def first_index():
        shutil.rmtree(collection, ignore_errors=True)
        run(*PIXKIN, "index", folder, "-c", collection, "--workers", 2)

    def in_python(fresh):
        if fresh:
            shutil.rmtree(collection)
        with pixkin.Collection(collection) as opened:
            opened.index(folder, workers=2)

    with ThreadPoolExecutor(2) as pool:
        whole = race(
            3,
            first=first_index,
            again=lambda: run(*PIXKIN, "index", "-c", collection),
            python_first=lambda: in_python(True),
            python_again=lambda: in_python(False),
            decode=lambda: list(pool.map(pillow_decode, (paths[::2], paths[1::2]))),
        )
    process = race(
        9,
        search=lambda: run(*PIXKIN, "search", corel[0], "-c", collection),
        imports=lambda: run(sys.executable, "-c", "import numpy, numba, PIL.Image"),
    )
    one, each, indexing = (
        "describe a Corel file, one core",
        len(corel) * 1e-3,
        "index 20,000 files, two cores",
    )
    table(
        ("job", "pixkin", "against", "its time", "speed ratio"),
        [
            row(one, small["ours"], "ImageHash pHash", small["phash"], per=each),
            row(one, small["ours"], "165 values by OpenCV", small["opencv"], per=each),
            row(
                "the same with `spectral-165`",
                small["paper"],
                "165 values by OpenCV",
                small["opencv"],
                per=each,
            ),
            row(
                "describe a camera file, one core",
                large["ours"],
                "Pillow, full decode",
                large["full"],
                per=0.01,
            ),
            row(
                "describe a camera file, one core",
                large["ours"],
                "Pillow, 1/8 decode",
                large["eighth"],
                per=0.01,
            ),
            row(f"{indexing}, command", whole["first"], "Pillow, decode only", whole["decode"], "s", 1),
            row(f"{indexing}, Python", whole["python_first"], "Pillow, decode only", whole["decode"], "s", 1),
            row("index again, command", whole["again"], "the first time", whole["first"], "s", 1),
            row("index again, Python", whole["python_again"], "the first time", whole["python_first"], "s", 1),
            row(
                "`pixkin search`, whole process",
                process["search"],
                "importing NumPy, Numba, Pillow",
                process["imports"],
            ),
        ],
    )


if __name__ == "__main__":
    main()
