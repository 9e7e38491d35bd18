"""Near copies of the Corel photos, against pHash and PDQ, and which copy is best.

Give the names of some parts to run only those: usual, other, best.
With --large, also time and memory on 200,000 images.
"""

import os
import shutil
import sys
from collections import Counter
from itertools import combinations

import imagehash
import numpy as np
import pdqhash
from common import PIXKIN, SCRATCH, crops, files_of, peak_megabytes, seconds, table
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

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

# Edits that the matcher of near copies does not try.
OTHER_EDITS = {
    "tilted 2 degrees": lambda image, rng: image.rotate(2, Image.Resampling.BICUBIC),
    "a quarter cropped": lambda image, rng: image.crop((0, 0, 0.75 * image.width, 0.75 * image.height)),
    "grey": lambda image, rng: image.convert("L"),
    "more contrast": lambda image, rng: ImageEnhance.Contrast(image).enhance(1.4),
    "squeezed to a square": lambda image, rng: image.resize((256, 256)),
    "framed": lambda image, rng: ImageOps.expand(image, 12, "white"),
    "captioned": lambda image, rng: captioned(image.copy()),
}


def captioned(image):
    ImageDraw.Draw(image).text((12, image.height - 36), "Summer 1998", "white", font_size=24)
    return image


def edited_corel(edits):
    """Each photo, with one edit of it. A file's stem is its photo's, and its folder names the edit."""
    folder, rng = SCRATCH / "copies", np.random.default_rng(0)
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("original", *edits):
        (folder / name).mkdir(parents=True)
    for number, path in enumerate(files_of("corel1000")):
        name = list(edits)[number % len(edits)]
        shutil.copy(path, folder / "original")
        edits[name](Image.open(path), rng).save(folder / name / path.name, quality=30 if "quality" in name else 90)
    return folder


def scored(pairs, edits):
    true = Counter(
        next(p.parent.name for p in pair if p.parent.name in edits) for pair in pairs if pair[0].stem == pair[1].stem
    )
    sizes = Counter(list(edits)[number % len(edits)] for number in range(1000))
    shares = [true.total() / 1000, true.total() / len(pairs), *(true[name] / sizes[name] for name in edits)]
    return [f"{share:.3f}" for share in shares]


def at_best_threshold(paths, distances):
    """The pairs within the number of bits that gives the highest F1, and that number."""
    first, second = np.triu_indices(len(paths), 1)
    stems, apart = np.array([path.stem for path in paths]), distances[first, second].astype(int)
    true = np.bincount(apart[stems[first] == stems[second]], minlength=257).cumsum()
    bits = int(np.argmax(true / (np.bincount(apart, minlength=257).cumsum() + true[-1])))
    return [(paths[i], paths[j]) for i, j in zip(first[apart <= bits], second[apart <= bits], strict=True)], bits


def hamming(first, second):
    first, second = np.asarray(first, np.float32), np.asarray(second, np.float32)
    return first @ (1 - second).T + (1 - first) @ second.T


def rivals(paths):
    hashes = [imagehash.phash(Image.open(path)).hash.ravel() for path in paths]
    yield "pHash", *at_best_threshold(paths, hamming(hashes, hashes))
    turns = np.array([pdqhash.compute_dihedral(np.asarray(Image.open(path).convert("RGB")))[0] for path in paths])
    distances = np.min([hamming(turns[:, 0], turns[:, turn]) for turn in range(8)], axis=0)
    yield "PDQ", *at_best_threshold(paths, np.minimum(distances, distances.T))


def scaled(image, factor, rng):
    way = rng.choice(["BILINEAR", "BICUBIC", "LANCZOS"])
    return image.resize((round(image.width * factor), round(image.height * factor)), Image.Resampling[way])


def quality(rng, least, most):
    return {"quality": int(rng.integers(least, most + 1))}


# A file's ending, and what makes its picture and the options to save that with.
VERSIONS = {
    "lower.jpg": lambda image, rng: (image, quality(rng, 30, 70)),
    "higher.jpg": lambda image, rng: (image, quality(rng, 80, 100)),
    "converted.png": lambda image, rng: (image, {"compress_level": 1}),
    "converted.webp": lambda image, rng: (image, quality(rng, 70, 95) | {"method": 0}),
    "blurred.jpg": lambda image, rng: (image.filter(ImageFilter.GaussianBlur(rng.uniform(0.6, 1.5))), {"quality": 98}),
    "enlarged.jpg": lambda image, rng: (scaled(image, rng.choice([1.25, 1.5, 2]), rng), quality(rng, 30, 95)),
    "reduced.jpg": lambda image, rng: (scaled(image, rng.choice([0.5, 0.75]), rng), quality(rng, 75, 95)),
}


def best_of_versions(originals, count=3):
    """Each original with `count` versions. Names and times of writing are random, so that they tell nothing."""
    folder, rng = SCRATCH / "best", np.random.default_rng(0)
    shutil.rmtree(folder, ignore_errors=True)
    for number, path in enumerate(originals):
        (own := folder / str(number)).mkdir(parents=True)
        shutil.copy(path, own / f"{rng.integers(100)} original.jpg")
        image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        for name in rng.choice(list(VERSIONS), count, replace=False):
            version, options = VERSIONS[name](image, rng)
            version.save(own / f"{rng.integers(100)} {name}", **options)
        for file in own.iterdir():
            os.utime(file, (time := 1.6e9 + rng.integers(10**7), time))
    with pixkin.Collection(folder / "collection") as collection:
        collection.index(folder)
        groups = collection.duplicates()
    led = [group for group in groups if "original" in group.best.name]
    print("Led by another:", [str(group.best) for group in groups if group not in led], file=sys.stderr)
    grouped = sum(len(group.paths) - 1 for group in led) / (count * len(originals))
    spare = sum(member.spare for group in led for member in group.members) / (count * len(originals))
    lost = sum(member.spare and "original" in member.path.name for group in groups for member in group.members)
    return len(originals), f"{len(led) / len(originals):.3f}", f"{grouped:.3f}", f"{spare:.3f}", lost


def against_hashes(title, edits, with_related):
    folder = edited_corel(edits)
    with pixkin.Collection(folder / "collection") as collection:
        collection.index(folder)
        found = {"`duplicates`": collection.duplicates()}
        if with_related:
            found["`--related`"] = collection.duplicates(related=True)
    pairs = {
        name: [pair for group in groups for pair in combinations(group.paths, 2)] for name, groups in found.items()
    }
    if with_related:
        pairs["either"] = list({frozenset(pair): pair for each in pairs.values() for pair in each}.values())
    pairs |= {f"{name}, {bits} bits": theirs for name, theirs, bits in rivals(sorted(folder.rglob("*.jpg")))}
    names = ["recall", "precision", *(f"recall, {name}" for name in edits)]
    table((title, *pairs), zip(names, *(scored(each, edits) for each in pairs.values()), strict=True))


def usual():
    against_hashes("1,000 photos with one copy each", EDITS, with_related=False)


def other():
    against_hashes("edits that it was not designed for", OTHER_EDITS, with_related=True)


def best():
    cameras = sorted((files_of("corel1000")[0].parents[2] / "camera").glob("*.jpg"))
    table(
        (
            "originals with three versions each",
            "sets",
            "the original is best",
            "versions in its group",
            "versions spare",
            "originals spare",
        ),
        [("corel1000", *best_of_versions(files_of("corel1000")[::3])), ("camera", *best_of_versions(cameras))],
    )


def main():
    parts = (usual, other, best)
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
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
