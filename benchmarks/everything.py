"""Every feature through Python, the command line and HTTP, with peak memory. Give sizes as arguments.

The images are collages of the photographs that scikit-image ships, on which nothing was tuned: 80% JPEG, 10% PNG
and 10% TIFF, of 120 to 240 pixels. One in 50 is a smaller copy of another.
"""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from common import PIXKIN, SCRATCH, peak_megabytes, seconds, served, table
from PIL import Image
from skimage import data

import pixkin
from pixkin.samples import PHOTOS


def collages(count):
    """Class folders, named for the photograph that a collage's ground is cut from."""
    folder = SCRATCH / f"collages-{count}"
    if not (folder / "done").exists():
        photos = [
            Image.fromarray(getattr(data, source)()).convert("RGB").resize((400, 400)) for source in PHOTOS.values()
        ]

        def make(number):
            copy = number % 50 == 49
            rng = np.random.default_rng(number - copy)

            def cut(kind, size):
                left, top = rng.integers(0, 400 - size)
                return photos[kind].crop((left, top, left + size[0], top + size[1]))

            image = cut(kind := rng.integers(10), rng.integers(120, 240, 2))
            for _ in range(3):
                image.paste(cut(rng.integers(10), rng.integers(30, 70, 2)), tuple(rng.integers(0, 110, 2).tolist()))
            path = folder / list(PHOTOS)[kind] / f"{number}.{({0: 'png', 5: 'tif'}).get(number % 10, 'jpg')}"
            path.parent.mkdir(parents=True, exist_ok=True)
            (image.reduce(2) if copy else image).save(path, compress_level=1)

        with ThreadPoolExecutor() as pool:
            list(pool.map(make, range(count)))
        (folder / "done").touch()
    return folder


def shown(took):
    return f"{1000 * took:.0f} ms" if took < 1 else f"{took:.1f} s"


def measure(count):
    folder, work = collages(count), SCRATCH / "everything"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    paths = sorted(folder.glob("*/*"))
    taught, (a, b) = paths[:: count // 200], paths[1:3]
    (work / "labels.csv").write_text("".join(f"{path},{path.parent.name}\n" for path in taught))
    python, rows = pixkin.Collection(work / "python"), {}
    evaluating = {"labels": [10], "splits": 3, "baselines": False}
    # Each feature as a call, as a command, and as a request with its body.
    features = {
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
    }
    for name, (call, command, _) in features.items():
        peak = []
        took = seconds(lambda c=command, p=peak: p.append(peak_megabytes(*PIXKIN, *c, "-c", work / "command")))
        if "search" in name or name == "explain":
            call()  # a program's first call also loads the compiled code
        rows[name] = [shown(seconds(call)), shown(took), f"{peak[0]:.0f} MB", ""]

    with served(work / "command") as (_, api):

        def settle(path="status"):
            while any(map(api.get(f"/api/{path}").json().get, ("indexing", "learning", "working"))):
                time.sleep(0.05)

        def request(path, body):
            api.request("GET" if body is None else "POST", f"/api/{path}", json=body).raise_for_status()
            if path in ("rescan", "labels", "duplicates"):
                settle(path if path == "duplicates" else "status")

        settle()
        for name, (_, _, asked) in features.items():
            if asked:
                if "search" in name:
                    request(*asked)
                rows[name][3] = shown(seconds(lambda asked=asked: request(*asked)))
        for name in ("100 thumbnails", "the same, cached"):
            rows[name] = [
                "",
                "",
                "",
                shown(seconds(lambda: [request(f"images/{id}/thumbnail", None) for id in range(1, 101)])),
            ]
    table(
        (f"{count:,} images", "Python", "command", "its peak memory", "HTTP"),
        [(name, *row) for name, row in rows.items()],
    )


if __name__ == "__main__":
    for size in sys.argv[1:] or (1000, 20_000, 200_000):
        measure(int(size))
