"""Near copies of the Corel photos, against pHash. With --large, also time and memory on 200,000 images."""

import shutil
import sys
from collections import Counter
from itertools import combinations

import imagehash
import numpy as np
from common import PIXKIN, SCRATCH, crops, files_of, peak_megabytes, seconds, table
from PIL import Image, ImageEnhance, ImageOps

import pixkin


def cropped(image, rng):
    """A tenth off the width and the height, at a random place."""
    left, top = rng.uniform(0, 0.1, 2) * image.size
    return image.crop((left, top, left + 0.9 * image.width, top + 0.9 * image.height))


EDITS = {
    "half size": lambda image, rng: image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS),
    "JPEG quality 30": lambda image, rng: image,
    "20% brighter": lambda image, rng: ImageEnhance.Brightness(image).enhance(1.2),
    "mirrored": lambda image, rng: ImageOps.mirror(image),
    "turned": lambda image, rng: image.rotate(90 * rng.integers(1, 4), expand=True),
    "10% cropped": cropped,
    "10% off every side": lambda image, rng: ImageOps.crop(image, (image.width // 10, image.height // 10)),
}


def edited_corel():
    """Each photo, with one edit of it. A file's stem is its photo's, and its folder names the edit."""
    folder, rng = SCRATCH / "copies", np.random.default_rng(0)
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("original", *EDITS):
        (folder / name).mkdir(parents=True)
    for number, path in enumerate(files_of("corel1000")):
        name = list(EDITS)[number % len(EDITS)]
        shutil.copy(path, folder / "original")
        EDITS[name](Image.open(path), rng).save(folder / name / path.name, quality=30 if "quality" in name else 90)
    return folder


def scored(pairs):
    true = Counter(
        next(p.parent.name for p in pair if p.parent.name in EDITS) for pair in pairs if pair[0].stem == pair[1].stem
    )
    sizes = Counter(list(EDITS)[number % len(EDITS)] for number in range(1000))
    shares = [true.total() / 1000, true.total() / len(pairs), *(true[name] / sizes[name] for name in EDITS)]
    return [f"{share:.3f}" for share in shares]


def main():
    folder = edited_corel()
    with pixkin.Collection(folder / "collection") as collection:
        collection.index(folder)
        ours = [pair for group in collection.duplicates() for pair in combinations(group.paths, 2)]
    paths = sorted(folder.rglob("*.jpg"))
    bits = np.array([imagehash.phash(Image.open(path)).hash.ravel() for path in paths], int)
    near = np.argwhere(np.triu(bits @ (1 - bits).T + (1 - bits) @ bits.T <= 10, 1))
    theirs = [(paths[first], paths[second]) for first, second in near]
    names = ["recall", "precision", *(f"recall, {name}" for name in EDITS)]
    table(
        ("1,000 photos with one copy each", "pixkin", "pHash, 10 bits"),
        zip(names, scored(ours), scored(theirs), strict=True),
    )
    print(
        "Other pairs:",
        [(first.name, second.name) for first, second in ours if first.stem != second.stem],
        file=sys.stderr,
    )
    if "--large" in sys.argv:
        shutil.rmtree(large := SCRATCH / "large.pixkin", ignore_errors=True)
        peaks, rows = [], []
        for command in (("index", crops(200_000)), ("duplicates",)):
            took = seconds(lambda command=command: peaks.append(peak_megabytes(*PIXKIN, *command, "-c", large)))
            rows.append((f"`{command[0]}`", f"{took:.0f} s", f"{peaks[-1]:.0f} MB at its peak"))
        rows.append(("disk for each image", "", f"{pixkin.Collection(large).info().bytes / 200_000:,.0f} bytes"))
        table(("200 random crops of each of 1,000 photos", "time", "size"), rows)


if __name__ == "__main__":
    main()
