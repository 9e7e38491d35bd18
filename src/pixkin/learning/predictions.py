"""Using what was learned: predictions, and suggestions of what to label."""

import os
from collections.abc import Sequence

import numpy as np

from pixkin.cache import Cache
from pixkin.descriptors import describe
from pixkin.errors import InputError, NotReadyError
from pixkin.factors.algebra import chunks
from pixkin.images.decode import ImageLike
from pixkin.learning.coverage import choose
from pixkin.learning.model import Model
from pixkin.paths import absolute, as_path
from pixkin.progress import Progress
from pixkin.results import LearnReport, Prediction
from pixkin.store.files import File

MOST_SUGGESTIONS = 1000
_CANDIDATES = 4096


def required_model(cache: Cache, progress: Progress) -> Model:
    if not cache.catalog.labels.any():
        raise InputError("Nothing has been taught yet. Label a few images first: pixkin label NAME IMAGE...")
    space = cache.space(progress)
    model = None if space is None else cache.model(space, progress)
    if model is None and space:
        raise NotReadyError("pixkin is still learning from the labels. Try again in a moment.")
    if model is None:
        raise InputError("The collection has no image at present. Plug its drive in, and run: pixkin index")
    return model


def report(cache: Cache, progress: Progress) -> LearnReport:
    classes = cache.catalog.labels.counts()
    accuracy = required_model(cache, progress).accuracy
    advice = []
    if len(classes) == 1:
        advice.append("With one class, pixkin can only tell what is like it. Label a second class to sort images.")
    elif thin := [name for name, count in classes.items() if count < 3]:
        advice.append(f"Label 3 or more images of each class. These have fewer: {', '.join(thin[:10])}.")
    return LearnReport(classes, accuracy, cache.settings(), advice)


def classify_unlabelled(cache: Cache, progress: Progress) -> list[Prediction]:
    model = required_model(cache, progress)
    files = sorted((file for file in cache.catalog.files.present() if file.label is None), key=lambda file: file.path)
    return [prediction for _, prediction in predictions(model, files)]


def predictions(model: Model, files: Sequence[File]) -> list[tuple[File, Prediction]]:
    placed, rows = model.space.placed(files)
    columns = (model.column(name, rows).tolist() for name in ("classes", "confidence", "known"))
    return [
        (file, Prediction(as_path(file.path), model.names[number], round(confidence, 4), known))
        for file, number, confidence, known in zip(placed, *columns, strict=True)
    ]


def classify_images(cache: Cache, images: Sequence[ImageLike], progress: Progress) -> list[Prediction]:
    model, found = required_model(cache, progress), []
    for part in chunks(len(images), 256):
        verdicts = model.classifier.judge(describe(images[part], cache.catalog.descriptor))
        for image, _, number, confidence, known in zip(images[part], *verdicts, strict=True):
            path = absolute(image) if isinstance(image, str | os.PathLike) else None
            found.append(Prediction(path, model.names[number], round(float(confidence), 4), bool(known)))
        progress("Classifying", part.stop, len(images))
    return found


def suggest(cache: Cache, count: int, progress: Progress) -> list[File]:
    if not 1 <= count <= MOST_SUGGESTIONS:
        raise InputError(f"Ask for 1 to {MOST_SUGGESTIONS} suggestions, not {count}.")
    space = cache.space(progress)
    if not space:
        return []
    model = cache.model(space, progress)
    labelled = space.rows(cache.catalog.labels.contents_with(None))
    labelled = labelled[labelled >= 0]
    rows = np.setdiff1d(np.flatnonzero(space.live), labelled, assume_unique=True)
    # Each round of labelling draws other candidates from a large collection.
    rng = np.random.default_rng(len(labelled))
    rows, labelled = (np.sort(rng.permutation(each)[:_CANDIDATES]) for each in (rows, labelled))
    doubt = 1.1 - model.column("confidence", rows) if model else np.ones(len(rows), np.float32)
    contents = space.contents(rows[choose(space.vectors(rows), space.vectors(labelled), doubt, count)])
    return cache.catalog.files.one_each(contents)
