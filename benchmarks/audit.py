"""The audit, against cleanlab for wrong labels and CleanVision for spoilt pictures.

    python benchmarks/audit.py [labels] [quality] [speed] [scale]

The rivals run in the Python that PIXKIN_RIVALS names, by default this one.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import DATA, LABELLED, PIXKIN, run, table
from PIL import Image, ImageFilter
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve
from sklearn.model_selection import cross_val_predict

import pixkin
from pixkin.audit import label_noise, outliers
from pixkin.descriptors import get_descriptor
from pixkin.factors.search_space import fit_basis

RIVALS = os.environ.get("PIXKIN_RIVALS", sys.executable)
CLEANLAB = """
import json, sys
import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
runs = [(np.array(labels), np.array(probabilities)) for labels, probabilities in json.load(sys.stdin)]
json.dump([[(-get_label_quality_scores(*run)).tolist(), find_label_issues(*run, n_jobs=1).tolist()] for run in runs],
          sys.stdout)
"""
CLEANVISION = """
import os, sys
from cleanvision import Imagelab
lab = Imagelab(sys.argv[1], verbose=False)
lab.find_issues(n_jobs=len(os.sched_getaffinity(0)), verbose=False)
lab.issues.to_json(sys.argv[2])
"""
THEIR_NAMES = {"blurred": "blurry", "dark": "dark", "bright": "light", "blank": "low_information"}
PLANTED = 20  # pictures of each fault in each set


def drawn(name, per_class=100):
    """At most so many files of each class, at random."""
    rng = np.random.default_rng(0)
    folders = sorted(path for path in (DATA / name).iterdir() if path.is_dir())
    return [path for folder in folders for path in rng.permutation(sorted(folder.iterdir()))[:per_class]]


def copied(files, folder):
    targets = [folder / path.parent.name / path.name for path in files]
    for path, target in zip(files, targets, strict=True):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    return targets


def rates(flagged, true):
    """Precision and recall."""
    flagged = np.array(flagged, bool)
    return (flagged & true).sum() / max(flagged.sum(), 1), (flagged & true).sum() / true.sum()


def f1(precision, recall):
    return 2 * precision * recall / np.maximum(precision + recall, 1e-9)


def labels(scratch):
    """5% of the labels go to another class at random. The mean of 3 seeds, and then the labels as published."""
    rows = []
    for name in LABELLED:
        files = copied(drawn(name), scratch / name)
        names, classes = np.unique([path.parent.name for path in files], return_inverse=True)
        ours, theirs, truths = [], [], []
        with pixkin.Collection(scratch / f"{name}.pixkin") as pictures:
            pictures.index(scratch / name)
            values = pictures.vectors(files)
            factors = fit_basis(values, pictures.descriptor.blocks).factors.linear(values)[:, :200]
            for seed in range(3):
                rng, given = np.random.default_rng(seed), classes.copy()
                wrong = rng.permutation(len(files))[: len(files) // 20]
                given[wrong] = (given[wrong] + rng.integers(1, len(names), len(wrong))) % len(names)
                truths.append(true := given != classes)
                pictures.label(dict(zip(files, names[given].tolist(), strict=True)), learn=False)
                found = {each.path: each for each in pictures.audit(kinds="mislabelled", min_score=0)}
                scores = np.array([found[path].score if path in found else 0 for path in files])
                hits = [found[files[row]].suggested == names[classes[row]] for row in wrong if scores[row] >= 0.5]
                ours.append((average_precision_score(true, scores), *rates(scores >= 0.5, true), np.mean(hits)))
                for penalty in (1, 10, 100):
                    model = LogisticRegression(C=penalty, max_iter=500)
                    chances = cross_val_predict(model, factors, given, cv=5, method="predict_proba")
                    theirs.append((given.tolist(), chances.tolist()))
            pictures.label(dict(zip(files, names[classes].tolist(), strict=True)), learn=False)
            clean = len(pictures.audit(kinds="mislabelled"))
        reply = subprocess.run([RIVALS, "-c", CLEANLAB], input=json.dumps(theirs), capture_output=True, text=True)
        figures = [
            (average_precision_score(true, scores), *rates(flagged, true))
            for (scores, flagged), true in zip(json.loads(reply.stdout), np.repeat(truths, 3, axis=0), strict=True)
        ]
        best = max(np.reshape(figures, (3, 3, 3)).mean(axis=0).tolist())  # the penalty with the best ranking
        mean = np.mean(ours, axis=0)
        pairs = (f"{mean[at]:.{digits}f} / {best[at]:.{digits}f}" for at, digits in enumerate((4, 2, 2)))
        rows.append((name, *pairs, f"{mean[3]:.2f}", f"{clean} of {len(files):,}"))
    table(("pixkin / cleanlab", "average precision", "precision", "recall", "suggestion right", "clean set"), rows)


def spoilt(image, kind, rng):
    match kind:
        case "blurred":
            return image.filter(ImageFilter.GaussianBlur(rng.uniform(1.5, 5)))
        case "dark":
            gain = rng.uniform(0.05, 0.25)
            return image.point(lambda level: level * gain)
        case "bright":
            gain = rng.uniform(0.05, 0.25)
            return image.point(lambda level: 255 - (255 - level) * gain)
    plain = np.full((image.height, image.width, 3), rng.integers(0, 256, 3), float)
    return Image.fromarray((plain + rng.normal(0, rng.choice([0, 1]), plain.shape)).clip(0, 255).astype(np.uint8))


def quality(scratch):
    """F1 for each fault. A picture that was given another fault counts neither way, for either program."""
    rows = []
    for name in LABELLED:
        files, rng = copied(drawn(name), scratch / name), np.random.default_rng(1)
        with pixkin.Collection(scratch / f"{name}.pixkin") as pictures:
            pictures.index(scratch / name)
            clean = [each.kind for each in pictures.audit()]
            planted = np.full(len(files), "", object)
            planted[rng.permutation(len(files))[: 4 * PLANTED]] = np.repeat(list(THEIR_NAMES), PLANTED)
            for path, kind in zip(files, planted, strict=True):
                if kind:
                    spoilt(Image.open(path).convert("RGB"), kind, rng).save(path, quality=90)
            pictures.index()
            found = {(each.path, each.kind) for each in pictures.audit()}
        run(RIVALS, "-c", CLEANVISION, scratch / name, scratch / "issues.json")
        issues, cells = json.loads((scratch / "issues.json").read_text()), []
        for kind, theirs in THEIR_NAMES.items():
            counted = [path for path, own in zip(files, planted, strict=True) if own in ("", kind)]
            true = planted[np.isin(planted, ["", kind])] == kind
            ours = f1(*rates([(path, kind) in found for path in counted], true))
            usual = f1(*rates([issues[f"is_{theirs}_issue"][str(path)] for path in counted], true))
            curve = precision_recall_curve(true, [-issues[f"{theirs}_score"][str(path)] for path in counted])
            cells.append(f"{ours:.2f} / {usual:.2f} / {f1(*curve[:2]).max():.2f}")
        rows.append((name, *cells, f"{len(clean) - clean.count('odd')} and {clean.count('odd')} of {len(files):,}"))
    table(("pixkin / CleanVision / at its best threshold", *THEIR_NAMES, "clean set: spoilt and odd"), rows)


def spent(*commands):
    """The CPU seconds and the elapsed seconds of some commands, with the processes that they start."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    for command in commands:
        run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.perf_counter() - start


def speed(scratch, rounds=3):
    """Whole commands on whole sets, in turn, from an empty collection. The median of the rounds."""
    rows = []
    for name in LABELLED:
        times = []
        for turn in range(rounds):
            where = ("-c", scratch / f"{name}-{turn}.pixkin")
            ours = spent((*PIXKIN, "index", DATA / name, *where), (*PIXKIN, "audit", *where))
            times.append((ours, spent((RIVALS, "-c", CLEANVISION, DATA / name, scratch / "issues.json"))))
        pairs = np.median(times, axis=0).T
        rows.append((name, *(f"{ours:.1f} / {theirs:.1f} ({theirs / ours:.1f}x)" for ours, theirs in pairs)))
    table(("index and audit / CleanVision", "CPU seconds", "elapsed seconds"), rows)


def scale(scratch, count=200_000):
    """The two steps that cost most, on made-up vectors of the real sizes."""
    rng, blocks = np.random.default_rng(0), get_descriptor("spectral").blocks
    values = pixkin.describe(drawn("corel1000"))
    start = time.process_time()
    outliers.odd_scores(np.arange(count), lambda rows: (values[rows % 1000] + values[rows // 200]) / 2, blocks)
    odd = time.process_time() - start
    classes = np.arange(count) * 100 // count
    features = rng.standard_normal((count, 448), np.float32)
    features += rng.standard_normal((100, 448), np.float32)[classes] / 2
    features = (features / np.linalg.norm(features, axis=1, keepdims=True)).astype(np.float16)
    classes[::20] = rng.integers(0, 100, count // 20)
    start = time.process_time()
    label_noise.doubts(features, classes)
    table(
        (f"{count:,} pictures", "CPU seconds"),
        [("odd", f"{odd:.0f}"), ("labels", f"{time.process_time() - start:.0f}")],
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("labels", "quality", "speed", "scale"):
        with tempfile.TemporaryDirectory() as folder:
            {"labels": labels, "quality": quality, "speed": speed, "scale": scale}[part](Path(folder).resolve())
