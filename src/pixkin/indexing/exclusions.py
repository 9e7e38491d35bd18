"""What a scan passes over: other programs' own folders, and what the user has excluded."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from pixkin import checks
from pixkin.paths import is_within, resolve
from pixkin.store.filters import name_matches

_SYSTEM_FOLDERS = frozenset(
    (
        b"@eadir",
        b"#recycle",
        b"#snapshot",
        b"$recycle.bin",
        b"recycler",
        b"system volume information",
        b"__macosx",
        b"lost+found",
    )
)
_PREVIEW_FOLDERS = (b".lrdata", b".lrcat-data")  # Lightroom's
_LIBRARIES = (b".photoslibrary", b".photolibrary", b".migratedphotolibrary", b".aplibrary")  # Apple's
_IN_LIBRARIES = (b"originals", b"masters")  # all else in a library is made from these
_LEFTOVERS = (b"._", b".trashed-", b".pending-")  # macOS's resource forks; Android's deleted and half-written files
_SIDECARS = (b".thm", b".THM")  # a camera's JPEG thumbnail of a video


def is_wanted_folder(name: bytes) -> bool:
    """False for hidden folders, those of the system, and those that hold only previews."""
    folded = name.lower()
    return not (folded.startswith(b".") or folded in _SYSTEM_FOLDERS or folded.endswith(_PREVIEW_FOLDERS))


def checked_patterns(patterns: object) -> list[str]:
    """The argument `exclude` of `index`, as it is stored."""
    given = [patterns] if isinstance(patterns, str | os.PathLike) else patterns
    if not isinstance(given, Iterable) or getattr(given, "ndim", 1) != 1:
        raise checks.refusal("exclude", "a pattern or a list of patterns", patterns)
    texts = [checks.text("A pattern", os.fspath(each) if isinstance(each, os.PathLike) else each) for each in given]
    for text in filter(None, texts):
        checks.path_of("A pattern", text)
    return [os.path.expanduser(text) for text in dict.fromkeys(texts) if text]


def from_root(root: bytes, text: str) -> str:
    """A pattern as it is stored. A path from the working folder, as a shell completes it, becomes one from `root`."""
    first, slash, _ = text.replace(os.sep, "/").rstrip("/").partition("/")
    from_here = slash and os.path.isdir(first) and is_within(resolve(text), root)
    # What names something from the indexed folder too keeps that meaning.
    if from_here and not os.path.lexists(os.path.join(root, os.fsencode(_start_of(text)))):
        return f"./{os.fsdecode(os.path.relpath(resolve(text), root))}"
    return text


def _start_of(text: str) -> str:
    """The folders that a pattern names before its first wildcard."""
    return os.path.dirname(text[: found.start()]) if (found := re.search(r"[*?]", text)) else text


class Exclusions:
    """`patterns` has the user's own, by the indexed folder that they were given for.

    A pattern without a slash fits the name of a file or folder at any depth. One with a slash fits its path from the
    indexed folder, or its whole path. `fitted` counts the files and folders that each pattern has left out.
    """

    def __init__(self, patterns: Mapping[bytes, Sequence[str]] | None = None) -> None:
        self._patterns = {
            root: [(each, *_anchored(root, each)) for each in own] for root, own in (patterns or {}).items() if own
        }
        self.fitted = Counter[str]()

    def in_folder(self, folder: bytes) -> "FolderRules":
        """The rules for what lies directly in this folder."""
        patterns = [each for root, own in self._patterns.items() if is_within(folder, root) for each in own]
        return FolderRules(folder, patterns, self.fitted)


class FolderRules:
    """Which entries of one folder a scan looks at."""

    def __init__(self, folder: bytes, patterns: Sequence[tuple[str, bytes, bytes]], fitted: Counter[str]) -> None:
        self._folder, self._patterns, self._fitted = folder, patterns, fitted
        self._is_library = folder.lower().endswith(_LIBRARIES)

    def wants_folder(self, name: bytes) -> bool:
        """Whether to descend into this subfolder."""
        is_original = not self._is_library or name.lower() in _IN_LIBRARIES
        return is_wanted_folder(name) and is_original and not self._excludes(name)

    def wants_file(self, name: bytes) -> bool:
        """Whether this file may be one of the user's pictures."""
        if name.startswith(_LEFTOVERS) or name.endswith(_SIDECARS) or self._is_library:
            return False
        return not (self._patterns and self._excludes(name))

    def _excludes(self, name: bytes) -> bool:
        path = os.path.join(self._folder, name).replace(os.sep.encode(), b"/")
        fit = {text for text, base, each in self._patterns if name_matches(each, path[len(base) :] if base else name)}
        self._fitted.update(fit)
        return bool(fit)


def _anchored(root: bytes, text: str) -> tuple[bytes, bytes]:
    """The start of the paths that a pattern is matched after, or nothing if it is for names; and the pattern."""
    if os.path.isabs(text) and is_within(whole := resolve(text), root):
        text = f"./{os.fsdecode(os.path.relpath(whole, root))}"
    pattern = os.fsencode(text).replace(os.sep.encode(), b"/").removeprefix(b"**/").rstrip(b"/")
    if b"/" not in pattern:
        return b"", pattern
    return os.path.join(root, b""), pattern.removeprefix(b"./").lstrip(b"/")
