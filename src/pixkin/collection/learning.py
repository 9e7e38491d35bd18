"""Using what was learned: predictions, and suggestions of what to label."""

import os
from collections.abc import Sequence

import numpy as np

from pixkin.collection.cache import Cache
from pixkin.collection.lessons import Lessons
from pixkin.collection.results import LearnReport, Prediction, as_path
from pixkin.descriptors import describe
from pixkin.errors import InputError, NotReadyError
from pixkin.factors.algebra import chunks
from pixkin.factors.suggesting import choose
from pixkin.images.decode import ImageLike
from pixkin.images.finder import absolute
from pixkin.progress import Progress
from pixkin.store.files import File

MOST_SUGGESTIONS = 1000
_CANDIDATES = 4096


def required_lessons(cache: Cache, progress: Progress) -> Lessons:
    if not cache.catalog.labels.any():
        raise InputError("Nothing has been taught yet. Label a few images first: pixkin label NAME IMAGE...")
    space = cache.space(progress)
    lessons = None if space is None else cache.lessons(space, progress)
    if lessons is None and space:
        raise NotReadyError("pixkin is still learning from the labels. Try again in a moment.")
    if lessons is None:
        raise InputError("The collection has no image at present. Plug its drive in, and run: pixkin index")
    return lessons


def report(cache: Cache, progress: Progress) -> LearnReport:
    classes = cache.catalog.labels.counts()
    accuracy = required_lessons(cache, progress).accuracy
    advice = []
    if len(classes) == 1:
        advice.append("With one class, pixkin can only tell what is like it. Label a second class to sort images.")
    elif thin := [name for name, count in classes.items() if count < 3]:
        advice.append(f"Label 3 or more images of each class. These have fewer: {', '.join(thin[:10])}.")
    return LearnReport(classes, accuracy, cache.settings(), advice)


def classify_unlabelled(cache: Cache, progress: Progress) -> list[Prediction]:
    lessons = required_lessons(cache, progress)
    files = sorted((file for file in cache.catalog.files.present() if file.label is None), key=lambda file: file.path)
    return [prediction for _, prediction in predictions(lessons, files)]


def predictions(lessons: Lessons, files: Sequence[File]) -> list[tuple[File, Prediction]]:
    placed, rows = lessons.space.placed(files)
    columns = (lessons.column(name, rows).tolist() for name in ("classes", "confidence", "known"))
    return [
        (file, Prediction(as_path(file.path), lessons.names[number], round(confidence, 4), known))
        for file, number, confidence, known in zip(placed, *columns, strict=True)
    ]


def classify_images(cache: Cache, images: Sequence[ImageLike], progress: Progress) -> list[Prediction]:
    lessons, found = required_lessons(cache, progress), []
    for part in chunks(len(images), 256):
        verdicts = lessons.classifier.judge(describe(images[part], cache.catalog.descriptor))
        for image, _, number, confidence, known in zip(images[part], *verdicts, strict=True):
            path = absolute(image) if isinstance(image, str | os.PathLike) else None
            found.append(Prediction(path, lessons.names[number], round(float(confidence), 4), bool(known)))
        progress("Classifying", part.stop, len(images))
    return found


def suggest(cache: Cache, count: int, progress: Progress) -> list[File]:
    if not 1 <= count <= MOST_SUGGESTIONS:
        raise InputError(f"Ask for 1 to {MOST_SUGGESTIONS} suggestions, not {count}.")
    space = cache.space(progress)
    if not space:
        return []
    lessons = cache.lessons(space, progress)
    labelled = space.rows(cache.catalog.labels.contents_with(None))
    labelled = labelled[labelled >= 0]
    rows = np.setdiff1d(np.flatnonzero(space.live), labelled, assume_unique=True)
    # Each round of labelling draws other candidates from a large collection.
    rng = np.random.default_rng(len(labelled))
    rows, labelled = (np.sort(rng.permutation(each)[:_CANDIDATES]) for each in (rows, labelled))
    doubt = 1.1 - lessons.column("confidence", rows) if lessons else np.ones(len(rows), np.float32)
    contents = space.contents(rows[choose(space.vectors(rows), space.vectors(labelled), doubt, count)])
    return cache.catalog.files.one_each(contents)
