"""Every feature through Python, the command line and HTTP, with peak memory.

Give sizes as arguments, and the names of some parts to run only those: pictures, tiles, words.

The images are collages of the demo's photographs, on which nothing was tuned: 80% JPEG, 10% PNG
and 10% TIFF, of 120 to 240 pixels. One in 50 is a smaller copy of another.
"""

import math
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tifffile
from common import PIXKIN, SCRATCH, peak_megabytes, seconds, served, table
from PIL import Image

import pixkin
from pixkin.samples import PHOTOS, read_photo

TILE = 48  # pixels: small, so that 200,000 tiles are quick to make
# These need every picture's keypoints. Past so many pictures, Python does not find those a second time.
WITH_KEYPOINTS, TWICE_UP_TO = ("related, the first time", "search by source", "export a split"), 20_000


def collages(count):
    """Class folders, named for the photograph that a collage's ground is cut from."""
    folder = SCRATCH / f"collages-{count}"
    if not (folder / "done").exists():
        photos = [read_photo(name).resize((400, 400)) for name in PHOTOS]

        def make(number):
            copy = number % 50 == 49
            rng = np.random.default_rng(number - copy)

            def cut(kind, size):
                corner = rng.integers(0, 400 - size)
                return photos[kind].crop([*corner.tolist(), *(corner + size).tolist()])

            image = cut(kind := rng.integers(10), rng.integers(120, 240, 2))
            for _ in range(3):
                image.paste(cut(rng.integers(10), rng.integers(30, 70, 2)), tuple(rng.integers(0, 110, 2).tolist()))
            path = folder / PHOTOS[kind] / f"{number}.{({0: 'png', 5: 'tif'}).get(number % 10, 'jpg')}"
            path.parent.mkdir(parents=True, exist_ok=True)
            (image.reduce(2) if copy else image).save(path, compress_level=1)

        with ThreadPoolExecutor() as pool:
            list(pool.map(make, range(count)))
        (folder / "done").touch()
    return folder


def shown(took):
    return f"{1000 * took:.0f} ms" if took < 1 else f"{took:.1f} s"


def pictures(count, work):
    """Each feature as a call, as a command, and as a request with its body."""
    folder = collages(count)
    paths = sorted(folder.glob("*/*"))
    taught, (a, b) = paths[:: count // 200], paths[1:3]
    (work / "labels.csv").write_text("".join(f"{path},{path.parent.name}\n" for path in taught))
    python = pixkin.Collection(work / "python")
    evaluating = {"labels": [10], "splits": 3, "baselines": False}
    return {
        "index": (lambda: python.index(folder), ["index", folder], None),
        "rescan": (python.index, ["index"], ("rescan", {})),
        "suggest": (python.suggest, ["suggest"], ("suggestions", None)),
        "label 200, and learn": (
            lambda: python.label_csv(work / "labels.csv"),
            ["label", "--csv", work / "labels.csv"],
            None,
        ),
        "learn": (lambda: python.learn(seed=1), ["learn", "--seed", 1], ("labels", {"ids": [1], "label": "cat"})),
        **{
            f"search by {by}": (
                lambda by=by: python.search(a, by=by),
                ["search", a, "--by", by],
                ("search", {"like": [2], "by": by}),
            )
            for by in ("auto", "look", "class", "tree")
        },
        "search with feedback": (
            lambda: python.search(a, unlike=b),
            ["search", a, "--unlike", b],
            ("search", {"like": [2], "unlike": [3]}),
        ),
        "search a region": (
            lambda: python.search(a, region=(0, 0, 50, 50)),
            ["search", a, "--region", "0,0,50,50"],
            ("search", {"like": [2], "region": [0, 0, 50, 50]}),
        ),
        "search in a folder": (
            lambda: python.search(a, under=folder / "grass"),
            ["search", a, "--under", folder / "grass"],
            ("search", {"like": [2], "folder": 6}),
        ),
        "classify": (python.classify, ["classify"], ("predictions?label=cat", None)),
        "tree": (python.tree, ["tree"], ("tree", None)),
        "factors": (python.factors, ["factors", "--out", work / "f.png"], ("map", None)),
        "explain": (lambda: python.explain(a, b), ["explain", a, b], ("images/3/explain", {"like": [2]})),
        "duplicates": (python.duplicates, ["duplicates"], ("duplicates", None)),
        "evaluate": (
            lambda: pixkin.evaluate(folder, **evaluating),
            ["evaluate", folder, "--labels", 10, "--splits", 3, "--no-baselines", "--out", work / "e.html"],
            None,
        ),
        "export predictions": (
            lambda: python.export("predictions", work / "a.csv"),
            ["export", "predictions", work / "b.csv"],
            None,
        ),
        "export classes": (lambda: python.export("classes", work / "a"), ["export", "classes", work / "b"], None),
        "list a page by size": (
            lambda: python.pictures(sort="size", offset=count // 2, limit=100),
            ["list", "--sort", "size", "--offset", count // 2, "--limit", 100],
            (f"images?sort=size&offset={count // 2}", None),
        ),
        "rename a class, and learn": (
            lambda: python.rename_label("grass", "lawn"),
            ["label", "--rename", "grass", "lawn"],
            ("labels/rename", {"old": "brick", "new": "wall"}),
        ),
        "history": (python.history, ["history"], ("history", None)),
        "undo, and learn": (python.undo, ["undo"], ("undo/1", {})),
        "layout": (python.layout, ["export", "layout", work / "layout.csv"], ("map?layout=true", None)),
        "audit": (python.audit, ["audit"], ("audit", None)),
        "export the model": (
            lambda: python.export("model", work / "a.model"),
            ["export", "model", work / "b.model"],
            None,
        ),
        "a model file on 1,000 files": (
            lambda: pixkin.load_model(work / "a.model").classify(collages(1000)),
            ["classify", "--model", work / "b.model", collages(1000)],
            None,
        ),
        "related, the first time": (lambda: python.duplicates(related=True), ["duplicates", "--related"], None),
        "search by source": (
            lambda: python.search(a, by="source"),
            ["search", a, "--by", "source"],
            ("search", {"like": [2], "by": "source"}),
        ),
        "export a split": (
            lambda: python.export("split", work / "a-split.csv"),
            ["export", "split", work / "b-split.csv"],
            None,
        ),
    }


def mosaic(count):
    """A JPEG-tiled picture of about so many tiles, which are cut from the collages. Its classes lie in bands."""
    path = SCRATCH / f"mosaic-{count}" / "mosaic.tif"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        side, rng = math.isqrt(count), np.random.default_rng(0)
        kinds = [
            [np.asarray(Image.open(each)) for each in sorted(kind.iterdir())] for kind in collages(1000).glob("*/")
        ]

        def tiles():
            for row in range(side):
                for number in rng.integers(len(kind := kinds[row * len(kinds) // side]), size=side):
                    top, left = rng.integers(np.maximum(np.array(kind[number].shape[:2]) - TILE, 1))
                    yield kind[number][top : top + TILE, left : left + TILE]

        tifffile.imwrite(
            path, tiles(), shape=(side * TILE, side * TILE, 3), dtype="uint8", tile=(TILE, TILE), compression="jpeg"
        )
    return path


def tiles(count, work):
    path, python = mosaic(count), pixkin.Collection(work / "python")
    bottom = TILE * (math.isqrt(count) - 1)
    boxes = {"first": (0, 0, 10 * TILE, TILE), "last": (0, bottom, 10 * TILE, TILE)}
    features = {
        "index": (lambda: python.index(path.parent, tiles=TILE), ["index", path.parent, "--tiles", TILE], None),
        "rescan": (python.index, ["index"], ("rescan", {})),
    }
    for name, box in boxes.items():
        features[f"label the {name} ten tiles, and learn"] = (
            lambda name=name, box=box: python.label_all(name, picture=path, within=box),
            ["label", name, path, "--region", ",".join(map(str, box))],
            None,
        )
    return features | {
        "search by a tile": (lambda: python.search(2), ["search", 2], ("search", {"like": [2]})),
        "segment": (
            lambda: python.segment(path),
            ["segment", path, "--out", work / "parts"],
            ("images/1/segments", None),
        ),
        "likeness": (
            lambda: python.segment(path, like=3),
            ["segment", path, "--like", 3, "--out", work / "likeness"],
            ("images/1/likeness?like=3", None),
        ),
        "export predictions": (
            lambda: python.export("predictions", work / "a.csv"),
            ["export", "predictions", work / "b.csv"],
            None,
        ),
    }


def words(count, work):
    """With the tests' tiny SigLIP, since the real one would take hours to describe so many. words.py times that."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import tiny_siglip

    folder, name = collages(count), f"spectral+{tiny_siglip.write(SCRATCH / 'tiny-siglip')}"
    python, names = pixkin.Collection(work / "python", name), list(PHOTOS)
    return {
        "index": (lambda: python.index(folder), ["index", folder, "--descriptor", name], None),
        "words, the first time": (lambda: python.search(text="sky"), ["search", "--text", "sky"], None),
        "search by words": (
            lambda: python.search(text="a cat"),
            ["search", "--text", "a cat"],
            ("search", {"text": "a cat"}),
        ),
        "classify by names": (lambda: python.classify(names=names), ["classify", "--names", ",".join(names)], None),
        "label one, and sort again": (
            lambda: python.label({1: "cat"}),
            ["label", "cat", 1],
            ("labels", {"ids": [2], "label": "cat"}),
        ),
        "tree with names": (python.tree, ["tree"], ("tree", None)),
    }


def measure(part, count):
    work, rows = SCRATCH / "everything", {}
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    features = part(count, work)
    for name, (call, command, _) in features.items():
        peak, own = [], () if "--model" in command else ("-c", work / "command")
        took = seconds(lambda c=(*command, *own), p=peak: p.append(peak_megabytes(*PIXKIN, *c)))
        rows[name] = ["", shown(took), f"{peak[0]:.0f} MB", ""]
        if count <= TWICE_UP_TO or name not in WITH_KEYPOINTS:
            if "search" in name or name == "explain":
                call()  # a program's first call also loads the compiled code
            rows[name][0] = shown(seconds(call))
        print(name, *rows[name], sep="\t", file=sys.stderr)  # the table may be an hour away

    with served(work / "command") as (_, api):

        def settle(path="status"):
            while any(map(api.get(f"/api/{path}").json().get, ("indexing", "learning", "working"))):
                time.sleep(0.05)

        def request(path, body):
            api.request("GET" if body is None else "POST", f"/api/{path}", json=body).raise_for_status()
            if path == "duplicates":
                settle(path)
            elif body is not None and path.startswith(("rescan", "labels", "undo")):
                settle()

        settle()
        for name, (_, _, asked) in features.items():
            if asked:
                if "search" in name:
                    request(*asked)
                rows[name][3] = shown(seconds(lambda asked=asked: request(*asked)))
        for name in ("100 thumbnails", "the same, cached") if part is not words else ():
            rows[name] = [
                "",
                "",
                "",
                shown(seconds(lambda: [request(f"images/{id}/thumbnail", None) for id in range(2, 102)])),
            ]
    table(
        (
            f"{count:,} {'pictures, with words' if part is words else part.__name__}",
            "Python",
            "command",
            "its peak memory",
            "HTTP",
        ),
        [(name, *row) for name, row in rows.items()],
    )


if __name__ == "__main__":
    parts = (pictures, tiles, words)
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        for size in [int(each) for each in sys.argv[1:] if each.isdigit()] or (1000, 20_000, 200_000):
            measure(part, size)
