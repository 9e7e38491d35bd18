"""The one set of filters that every verb takes: checking them, and working out which pictures they select."""

import datetime as dt
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from pixkin import checks
from pixkin.arrays import Flags
from pixkin.cache import Cache
from pixkin.errors import InputError, NotFoundError, NotReadyError
from pixkin.images.regions import checked_region
from pixkin.indexing.locating import Named, Part, PathLike, require_ids, whole_at, with_records
from pixkin.labels.class_names import clean_label
from pixkin.learning.predictions import unlabelled_rows
from pixkin.learning.predictor import Predictor
from pixkin.paths import as_path, is_within, resolve
from pixkin.progress import Progress
from pixkin.store.catalog import Catalog
from pixkin.store.filters import EVERYTHING, Filter
from pixkin.store.items import Record

# Year first, so that no date is ambiguous. Cameras write colons between its parts.
_DATE = re.compile(r"(\d{4})(?:[-/.:](\d\d?)(?:[-/.:](\d\d?)(?:[ T]+(\d\d?)(?::(\d\d)(?::(\d\d))?)?)?)?)?")
_ISO_LENGTHS = (4, 7, 10, 13, 16, 19)  # of an ISO time up to its year, month, day, hour, minute and second
_FAR = 2**40  # pixels: beyond any picture, and far from overflowing SQLite's integers


class Filters(TypedDict, total=False):
    """Keyword arguments that limit a call to some pictures. A picture must pass all that are given.

    Attributes
    ----------
    under : path or int
        A folder, or the id of one. Only the files at or below it pass.
    name : str
        A shell pattern for the file's name, such as ``"IMG_1*.jpg"``, in any letter case.
    picture : picture
        Only this picture, or its tiles. The id of a tile stands for the picture that it is a part of.
    within : (x, y, width, height)
        Only the tiles whose centres are in this rectangle, in pixels of the upright picture at full size.
    since, until : str, date or datetime
        The first and the last time of capture, year first: ``"2024"``, ``"2024-05"``, ``"2024-05-31 18:00"``. Each
        takes in its whole period. A picture that does not state its time of capture does not pass.
    label : str
        Only pictures that were given this label.
    predicted : bool or str
        True, with `label`, also lets through the pictures that are predicted to have it. The name of a class lets
        through only those. True alone is ``known=True``.
    unlabelled : bool
        Only pictures without a label.
    known : bool
        Only unlabelled pictures that are like some taught class, or with False, like none.
    branch : str
        The code of a node of the cluster tree.
    ids : iterable of int
        Only these pictures.
    """

    under: PathLike | int | None
    name: str | None
    picture: Named | None
    within: Sequence[int] | None
    since: str | dt.date | int | None
    until: str | dt.date | int | None
    label: str | None
    predicted: bool | str | None
    unlabelled: bool
    known: bool | None
    branch: str | None
    ids: Iterable[int] | None


def selected(cache: Cache, filters: Filters, progress: Progress, *, strict: bool = True) -> Filter:
    """The catalog's filter for these. What only the model or the tree knows becomes a list of ids in it.

    If `strict`, a label that no picture has is an error, and so is asking for predictions where there are none.
    """
    if not filters:
        return EVERYTHING
    from pixkin.labels.changes import no_such_class

    for key in filters:
        checks.choice("A filter", key, tuple(Filters.__annotations__))
    catalog = cache.catalog
    wanted = _stored(catalog, filters)
    predicted, known = filters.get("predicted"), filters.get("known")
    only_as = clean_label(predicted) if isinstance(predicted, str) else None
    also_predicted = only_as is None and predicted is not None and checks.flag("predicted", predicted)
    known = None if known is None else checks.flag("known", known)
    for name in (wanted.label, only_as):
        if strict and name is not None and name not in (*catalog.annotations.class_names(), *cache.learner.names):
            raise no_such_class(catalog, name)

    if (code := filters.get("branch")) is not None:
        space, code = cache.space(progress), checks.text("branch", code).removeprefix("b")  # as exports write it
        wanted = wanted.narrowed(space.items(space.tree.node(code).members) if space else [])
    if only_as is None and known is None and not also_predicted:
        return wanted
    model = cache.required_predictor(progress) if strict else cache.any_predictor(progress)
    if model is None:
        return wanted if wanted.label is not None and only_as is None and known is None else wanted.narrowed([])
    rows = _predicted_rows(catalog, model, only_as, known)
    if also_predicted and wanted.label is not None:
        rows &= model.predicted_as(wanted.label)
        if only_as is None and known is None:
            rows |= model.space.flags(catalog.annotations.labelled(wanted.label))
        wanted = replace(wanted, label=None)
    elif also_predicted:
        rows &= model.known
    return wanted.narrowed(model.space.items(np.flatnonzero(rows)))


def checked_ids(ids: Iterable[int]) -> list[int]:
    """Some pictures' ids as plain integers. Whether they name anything is not looked up."""
    if not np.iterable(ids):
        raise checks.refusal("ids", "a list of ids", ids)
    return [checks.whole_number("A picture's id", id, 1) for id in ids]


def require_times(catalog: Catalog) -> None:
    """Refuse to go by times of capture while some have not been read."""
    if catalog.contents.lack_metadata():
        raise NotReadyError("The times of capture of this collection have not been read yet. Run: pixkin index")


def _predicted_rows(catalog: Catalog, model: Predictor, name: str | None, known: bool | None) -> Flags:
    rows = unlabelled_rows(catalog, model)
    if name is not None:
        rows &= model.predicted_as(name)
    if known is not None:
        rows &= model.known == known
    return rows


def _stored(catalog: Catalog, filters: Filters) -> Filter:
    """The filters that the catalog can answer by itself."""
    under, name, label, ids = filters.get("under"), filters.get("name"), filters.get("label"), filters.get("ids")
    wanted = Filter(
        under=None if under is None else _folder(catalog, under),
        name=None if name is None else _pattern(name),
        since=_period("since", filters.get("since")),
        until=_period("until", filters.get("until")),
        label=None if label is None else clean_label(label),
        labelled=False if checks.flag("unlabelled", filters.get("unlabelled", False)) else None,
    )
    if (picture := filters.get("picture")) is not None:
        wanted = _of_picture(catalog, wanted, picture)
    if (within := filters.get("within")) is not None:
        x, y, width, height = (round(each) for each in np.clip(checked_region(within), -_FAR, _FAR).tolist())
        wanted = replace(wanted, within=(x, y, width, height))
    if wanted.since or wanted.until:
        require_times(catalog)
    if wanted.since and wanted.until and wanted.since[: len(wanted.until)] > wanted.until:
        raise InputError(f"since, {wanted.since}, is later than until, {wanted.until}. Swap them.")
    if ids is None:
        return wanted
    items = checked_ids(ids)
    require_ids(items, catalog.items.with_files(items))
    return wanted.narrowed([*items, *catalog.items.of_contents(catalog.contents.of_items(catalog.items.tiled(items)))])


def _of_picture(catalog: Catalog, wanted: Filter, picture: Named) -> Filter:
    """An id stands for all the files of its picture, and a path for that one."""
    (found,) = with_records(catalog, [picture])
    if isinstance(found, Record):
        return replace(wanted, content=found.content, file=None if checks.is_whole(picture) else found.path)
    path = found.path if isinstance(found, Part) else checks.path_of("picture", found)
    if not (whole := whole_at(catalog, path)):
        advice = "For a folder, use under." if os.path.isdir(path) else "Check the path, or index its folder."
        raise InputError(f"{path} is not an image of the collection. {advice}")
    return replace(wanted, content=whole.content, file=whole.path)


def _folder(catalog: Catalog, under: object) -> bytes:
    if checks.is_whole(under):
        if (path := catalog.files.folders().get(checks.whole_number("under", under, 1))) is None:
            raise NotFoundError(f"There is no folder {under} in the collection.")
        return path
    given = checks.path_of("under", under)
    # A folder that was reached through a link is recorded by the link's name.
    for path in (resolve(given), os.fsencode(given)):
        if catalog.files.folders_under(path) or any(is_within(root, path) for root in catalog.files.roots()):
            return path
    raise InputError(f"The collection holds nothing from {as_path(resolve(given))}. See: pixkin info")


def _pattern(name: object) -> bytes:
    pattern = checks.text("name", name)
    if "/" in pattern or os.sep in pattern:
        raise InputError(f"name is a pattern for the file's own name, unlike {pattern}. Give its folder as under.")
    try:
        return os.fsencode(pattern)
    except UnicodeEncodeError:
        raise checks.refusal("name", "valid text", pattern) from None


def _period(name: str, value: object) -> str | None:
    """The beginning of an ISO time, as long as `value` is precise."""
    if value is None:
        return None
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=None).isoformat()
    text = str(value).strip() if isinstance(value, str | dt.date) or checks.is_whole(value) else ""
    if found := _DATE.fullmatch(re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)):
        parts = [int(part) for part in found.groups() if part]
        year, month, day, hour, minute, second = (*parts, *(1, 1, 1, 0, 0, 0)[len(parts) :])
        try:
            return dt.datetime(year, month, day, hour, minute, second).isoformat()[: _ISO_LENGTHS[len(parts) - 1]]
        except ValueError:
            pass
    raise checks.refusal(name, "a real date with its year first, such as 2024, 2024-05 or 2024-05-31", value)
