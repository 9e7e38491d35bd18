"""The catalog's settings, by name and with their types. Each is stored as JSON."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Generic, NamedTuple, TypeVar

from pixkin.descriptors.naming import from_older_name
from pixkin.factors.hyperparameters import Settings
from pixkin.store.database import Database

T = TypeVar("T")


class Identity(NamedTuple):
    """Which descriptor a collection uses. Only an object of the user's own has a `fingerprint` here.

    A descriptor that goes by name may be revised by a release, and the collection then follows it.
    """

    name: str
    fingerprint: str | None


def _identity(stored: list[Any]) -> Identity:
    name, fingerprint, *version = stored
    return Identity(name if version or fingerprint is not None else from_older_name(name), fingerprint)


def stored_identity(identity: Identity) -> list[object]:
    """As JSON. The third value is the version of the names: in the first, which stored none, dinov2 had a crop."""
    return [*identity, 2]


class _Setting(Generic[T]):
    """One row of the table `settings`. `load` makes the value from its JSON, which is None if there is no row."""

    def __init__(self, key: str, load: Callable[[Any], T], dump: Callable[[T], object] = lambda value: value) -> None:
        self._key, self._load, self._dump = key, load, dump

    def __get__(self, settings: "StoredSettings", owner: type) -> T:
        text = settings.database.value("SELECT value FROM settings WHERE key = ?", self._key)
        return self._load(json.loads(text or "null"))

    def __set__(self, settings: "StoredSettings", value: T) -> None:
        with settings.database.transaction():
            if self.__get__(settings, type(settings)) != value:
                sql = "INSERT OR REPLACE INTO settings VALUES (?, ?)"
                settings.database.rows(sql, self._key, json.dumps(self._dump(value)))


def _learning(stored: dict[str, Any] | None) -> Settings:
    # Format 1 could hold 12.0 where 12 was meant.
    fields: dict[str, Any] = {key: int(each) if type(each) is float else each for key, each in (stored or {}).items()}
    return Settings(**fields)


class StoredSettings:
    """Reading an attribute reads the catalog, and setting one writes it."""

    revision = _Setting[int]("revision", int)
    """Rises with every transaction that changes anything."""

    label_revision = _Setting[int]("labels", int)
    """Rises with every change of the labels that count."""

    file_revision = _Setting[int]("files", lambda stored: stored or 0)
    """Rises whenever files are recorded, dropped, or found to have gone or come back."""

    followed_to = _Setting[int | None]("followed", lambda stored: stored)
    """The id of the last content that there was when labels last followed edits."""

    descriptor = _Setting[Identity]("descriptor", _identity, stored_identity)

    learning = _Setting[Settings]("learning", _learning, asdict)

    names = _Setting[dict[str, str]]("names", lambda stored: stored or {})
    """The class names that pictures are sorted by, each with the text that the model reads for it."""

    bands = _Setting[list[int]]("bands", lambda stored: stored or [])
    """The bands that the user chose, counted from 1, or none."""

    levels = _Setting[bool]("levels", bool)
    """Whether the levels of pictures with deep samples count, beside their descriptors."""

    incomplete = _Setting[list[str]]("describing", lambda stored: stored or [])
    """The fingerprints of the descriptors that some pictures may not have been described with yet."""

    unreadable = _Setting[dict[str, str]]("unreadable", lambda stored: stored or {})
    """The folders and files that the last scan could not look at, each with the reason."""

    def __init__(self, database: Database) -> None:
        self.database = database
