"""`segment` on mosaics of EuroSAT tiles that were not taught, against the same tiles as files.

python benchmarks/mosaics.py [LABELS_A_CLASS ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, table
from PIL import Image

import pixkin

SIDE, TILES, SEEDS = 64, 24, 6  # pixels of a tile, tiles along a mosaic, and mosaics of each kind
FIRST_UNTAUGHT = 100
NAMES = sorted(folder.name for folder in (DATA / "eurosat").iterdir())
FILES = np.array([sorted((DATA / "eurosat" / name).iterdir()) for name in NAMES])
UNTAUGHT = FILES[:, FIRST_UNTAUGHT:]


def areas(rng):
    """The classes of a dozen Voronoi cells."""
    seeds, places = rng.uniform(0, TILES, (12, 2)), np.indices((TILES, TILES)).transpose(1, 2, 0)
    return (rng.permutation(12) % len(NAMES))[np.square(places[:, :, None] - seeds).sum(axis=3).argmin(axis=2)]


def blocks(rng, side):
    count = TILES // side
    return np.kron(rng.permutation(count**2).reshape(count, count) % len(NAMES), np.ones((side, side), int))


def plan(kind, rng):
    """Each tile's class, which of that class's files it is, and whether it is scored."""
    picks, scored = rng.integers(UNTAUGHT.shape[1], size=(TILES, TILES)), np.ones((TILES, TILES), bool)
    if kind == "a class at random for each tile":
        return blocks(rng, 1), picks, scored
    if kind == "blocks of 4 by 4":
        return blocks(rng, 4), picks, scored
    if kind == "one tile repeated 3 by 3, turned":  # so that neighbours are wrong together
        return blocks(rng, 3), np.kron(picks[: TILES // 3, : TILES // 3], np.ones((3, 3), int)), scored
    classes = areas(rng)
    if kind != "large areas":
        side = 1 if kind.startswith("lone") else 2
        scored = np.kron(rng.random((TILES // side,) * 2) < 0.06, np.ones((side, side))) > 0
        classes = np.where(scored, (classes + rng.integers(1, len(NAMES))) % len(NAMES), classes)
    return classes, picks, scored


def mosaic(files, rng=None):
    tiles = [[np.array(Image.open(file).convert("RGB")) for file in row] for row in files]
    return np.vstack([np.hstack([np.rot90(tile, rng.integers(4) if rng else 0) for tile in row]) for row in tiles])


def columns(found, classes, scored):
    """For each scored tile: whether it is right, its confidence, and whether it is known."""
    rows = [
        (each.label == NAMES[true], each.confidence, each.known) for each, true in zip(found, classes.flat, strict=True)
    ]
    return np.array(rows)[scored.ravel()]


def row(name, as_files, alone, helped):
    as_files, alone, helped = map(np.vstack, (as_files, alone, helped))
    right, confidence, known = helped.T
    shares = as_files[:, 0], alone[:, 0], right, confidence, right[confidence >= 0.9], 1 - alone[:, 2], 1 - known
    surest_lost = confidence[alone[:, 0] > right].max(initial=0)
    return name, f"{len(right):,}", *(f"{each.mean():.1%}" for each in shares), f"{surest_lost:.2f}"


def measure(pictures, kind, shifted=False):
    found = [], [], []
    for seed in range(SEEDS):
        classes, picks, scored = plan(kind, rng := np.random.default_rng(seed))
        files = UNTAUGHT[classes, picks]
        pixels = mosaic(files, rng if "turned" in kind else None)
        if shifted:  # each tile then holds a quarter of four files
            pixels, corner = pixels[SIDE // 2 : -SIDE // 2, SIDE // 2 : -SIDE // 2], classes[1:, 1:]
            scored = (corner == classes[:-1, :-1]) & (corner == classes[1:, :-1]) & (corner == classes[:-1, 1:])
            classes, files = corner, files[1:, 1:]
        results = (
            pictures.classify(list(files.flat)),
            pictures.segment(pixels, neighbours=False),
            pictures.segment(pixels),
        )
        for kept, result in zip(found, results, strict=True):
            kept.append(columns(result, classes, scored))
    return row(kind + ", grid half a tile off" * shifted, *found)


def main(labels):
    with tempfile.TemporaryDirectory() as scratch, pixkin.Collection(Path(scratch, "c")) as pictures:
        for file in FILES[:, :labels].flat:
            (link := Path(scratch, "taught", file.parent.name, file.name)).parent.mkdir(parents=True, exist_ok=True)
            link.write_bytes(file.read_bytes())
        pictures.index(Path(scratch, "taught"))
        pictures.label_folders(Path(scratch, "taught"))
        kinds = (
            "large areas",
            "blocks of 4 by 4",
            "a class at random for each tile",
            "one tile repeated 3 by 3, turned",
            "patches of 2 by 2 in large areas",
            "lone tiles in large areas",
        )
        rows = [measure(pictures, kind) for kind in kinds] + [measure(pictures, kind, True) for kind in kinds[:2]]
    header = "tiles", "as files", "alone", "with neighbours", "mean confidence", "right at 0.9 or more"
    table((f"mosaic, {labels} labels a class", *header, "unknown alone", "unknown", "surest lost"), rows)


if __name__ == "__main__":
    for each in sys.argv[1:] or (5, 20, 100):
        main(int(each))
