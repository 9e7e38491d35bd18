"""Using the model: predictions for the collection's pictures and for others, and a summary of the classes."""

import os
from collections.abc import Sequence

import numpy as np

from pixkin.arrays import Flags
from pixkin.factors.algebra import chunks
from pixkin.indexing.given_pictures import Source
from pixkin.learning.named_model import ENOUGH_LABELS, NamedModel
from pixkin.learning.predictor import Predictor
from pixkin.paths import absolute
from pixkin.progress import Progress
from pixkin.results import DIGITS, ClassCount, Classes, LearnReport, Prediction, Predictions
from pixkin.search.queries import described
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record

_FEWEST_ADVISED = 3  # labels in a class, so that cross-validation can hold one out and still have two


def report(catalog: Catalog, model: Predictor) -> LearnReport:
    """What was learned, and what would help."""
    from pixkin.learning.outlook import outlook

    classes, advice = catalog.annotations.class_sizes(), []
    if isinstance(model, NamedModel):
        classes = dict.fromkeys(model.names, 0) | classes
        advice.append(f"The class names help to sort, until each has {ENOUGH_LABELS} labels.")
    elif len(classes) == 1:
        advice.append("With one class, pixkin can only tell what is like it. Label a second class to sort images.")
    elif thin := [name for name, count in classes.items() if count < _FEWEST_ADVISED]:
        advice.append(
            f"Label {_FEWEST_ADVISED} or more images of each class. These have fewer: {', '.join(thin[:10])}."
        )
    expected = outlook(model, unlabelled_rows(catalog, model))
    missing = catalog.annotations.count_missing()
    return LearnReport(classes, model.footing.accuracy, catalog.settings.learning, advice, *expected, missing)


def unlabelled_rows(catalog: Catalog, model: Predictor) -> Flags:
    """For every row, whether it has a prediction. The model may be a moment behind the labels, so both are asked."""
    return model.predicted & ~model.space.flags(catalog.annotations.labelled())


def class_counts(catalog: Catalog, names: dict[str, str], model: Predictor | None) -> Classes:
    """Each class or name with its labels and its predictions. Without a model, none are predicted."""
    from pixkin.learning.outlook import Outlook, outlook

    predicted: dict[str, int] = {}
    unknown, expected = 0, Outlook(None, None, [], None)
    if model:
        rows = unlabelled_rows(catalog, model)
        expected = outlook(model, rows)
        counts = np.bincount(model.classes[rows & model.known], minlength=len(model.names))
        predicted = dict(zip(model.names, counts.tolist(), strict=True))
        unknown = int(np.count_nonzero(rows & ~model.known))
    sizes = dict.fromkeys(names, 0) | catalog.annotations.class_sizes()
    classes = [ClassCount(name, size, predicted.get(name, 0)) for name, size in sorted(sizes.items())]
    accuracy = model.footing.accuracy if model else None
    return Classes(classes, unknown, accuracy, *expected, names, catalog.annotations.count_missing())


def of_records(model: Predictor | None, records: Sequence[Record]) -> list[Prediction | None]:
    """Each record's prediction: None if it has a label, or if the model has nothing to say of it yet."""
    found: list[Prediction | None] = [None] * len(records)
    if model is None:
        return found
    rows = model.space.rows(np.array([record.item for record in records], np.int64))
    wanted = np.array([record.label is None for record in records], bool) & (rows >= 0) & model.predicted[rows]
    rows = rows[wanted]
    columns = model.column("classes", rows), model.column("confidence", rows), model.column("known", rows)
    for at, number, confidence, known in zip(*(each.tolist() for each in (wanted.nonzero()[0], *columns)), strict=True):
        record = records[at]
        found[at] = Prediction(
            record.result_path, model.names[number], round(confidence, DIGITS), known, record.item, record.region
        )
    return found


def of_unlabelled(catalog: Catalog, model: Predictor, wanted: Filter) -> Predictions:
    """A prediction for each unlabelled file that passes, in the order of their paths."""
    return Predictions(filter(None, of_records(model, catalog.items.records(wanted))))


def of_sources(catalog: Catalog, model: Predictor, given: Sequence[Source], progress: Progress) -> Predictions:
    """A prediction for each of these pictures, which need not be in the collection. None rests on its own label."""
    found = Predictions()
    for part in chunks(len(given), 256):
        read, values, failed = described(catalog, given[part])
        found.skipped += failed
        items = np.array([record.item if record else -1 for _, record, *_ in read], np.int64)
        verdicts = model.without_own_labels(values, items) if read else ()
        for (image, record, *_), number, _, confidence, known in zip(read, *verdicts, strict=True):
            own_path = record.result_path if record else None
            path = absolute(image) if isinstance(image, str | os.PathLike) else own_path
            place = (record.item, record.region) if record else (None, None)
            found.append(Prediction(path, model.names[number], round(float(confidence), DIGITS), bool(known), *place))
        progress("Classifying", part.stop, len(given))
    return found
