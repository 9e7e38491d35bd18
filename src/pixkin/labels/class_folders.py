"""Reading classes from the names of folders: `CLASS/...`, or `train/CLASS/...` beside `test/CLASS/...`."""

import os
import re

from pixkin.errors import InputError
from pixkin.indexing.exclusions import is_wanted_folder
from pixkin.indexing.finding import named_as_image, walk
from pixkin.labels.split_folders import FILLER, PARTS
from pixkin.paths import IGNORE_MARK

# Two more parts hold class folders. They are none to a search for leaks, since they may share pictures on purpose.
_PART = f"({'|'.join(PARTS)}|trainval|pred(ict(ion)?)?)"
_SPLIT = re.compile(rf"((seg|{FILLER})[-_ ]?)?{_PART}([-_ ]?({FILLER}|\d+))?", re.IGNORECASE)
# Any prefix will do, as in asl_train and asl_test, if all the folders have it. Alone, toy_train is a class.
_PREFIXED = re.compile(rf"(.+)[-_ ]{_PART}", re.IGNORECASE)
# Names that loaders need around loose images, and that are no class.
_WRAPPER = re.compile(rf"{FILLER}|all|unknown|unlabell?ed", re.IGNORECASE)


def class_files(top: bytes) -> list[tuple[bytes, str]]:
    """The files below each class folder of `top`, with the class's name. The files of a class are together.

    The class folders are the subfolders of `top`, or of its splits. Files of a split that are in no class folder have
    no class, and are left out. Raises InputError where it is not plain which folders are the classes.
    """
    if not os.path.isdir(top):
        raise InputError(f"There is no folder {os.fsdecode(top)}. Check the path.")
    folders = _subfolders(top)
    classes = _of_splits(top, folders) or [(_name(folder), folder) for folder in folders]
    return [
        (os.path.join(listing.folder, file), name)
        for name, folder in sorted(classes)
        for listing in walk([folder])
        for file in listing.files
    ]


def _of_splits(top: bytes, folders: list[bytes]) -> list[tuple[str, bytes]]:
    """The name and the path of each class folder in the splits. None are found if `folders` are classes themselves."""
    if not any(_SPLIT.fullmatch(_name(folder)) or _PREFIXED.fullmatch(_name(folder)) for folder in folders):
        return []
    folders = list(filter(_has_images, folders))
    prefixes = {found and found[1] for found in (_PREFIXED.fullmatch(_name(folder)) for folder in folders)}
    alike = len(folders) > 1 and len(prefixes) == 1 and None not in prefixes
    splits = {folder: _classes_in(folder) for folder in folders if alike or _SPLIT.fullmatch(_name(folder))}
    others = [folder for folder in folders if folder not in splits]
    names = [{_name(each).casefold() for each in found} for found in splits.values()]
    every = set[str]().union(*names)
    if not splits or (others and (len(splits) == 1 or not every)) or (len(splits) == 1 and len(every) < 2):
        return []  # a class called train, beside car and bus
    shown, example = " and ".join(map(_name, splits)), os.fsdecode(max(splits, key=lambda each: len(splits[each])))
    if not every:
        raise InputError(
            f"In {os.fsdecode(top)}, {shown} look like the parts of a split, but have no class folders. If the labels"
            " are in a table, use pixkin label --csv. If these are the classes, rename the folders."
        )
    shared = sum(map(len, names)) > len(every)
    rivals = [each for each in others if not shared or every & {_name(inner).casefold() for inner in _classes_in(each)}]
    if rivals:
        raise InputError(
            f"In {os.fsdecode(top)}, {shown} look like the parts of a split, but {_name(rivals[0])} does not. Give one"
            f" part, such as {example}. If these are the classes, rename the folders."
        )
    classes = [folder for found in splits.values() for folder in found]
    if sum(map(len, names)) < len(classes):  # Cat beside cat in one split, so letter case counts
        return [(_name(folder), folder) for folder in classes]
    spelling = {_name(folder).casefold(): _name(folder) for folder in classes}
    return [(spelling[_name(folder).casefold()], folder) for folder in classes]


def _classes_in(split: bytes) -> list[bytes]:
    """A split's class folders, which may be one level down, as in seg_train/seg_train/CLASS."""
    found = list(filter(_has_images, _subfolders(split)))
    if len(found) != 1:
        return found
    name = _name(found[0])
    if _WRAPPER.fullmatch(name) or name.casefold() == _name(split).casefold():
        return _classes_in(found[0])
    return _classes_in(found[0]) if _SPLIT.fullmatch(name) and name.casefold() != "train" else found


def _subfolders(top: bytes) -> list[bytes]:
    try:
        with os.scandir(top) as entries:
            found = [entry.path for entry in entries if is_wanted_folder(entry.name) and os.path.isdir(entry)]
    except OSError as error:
        raise InputError(f"Cannot read {os.fsdecode(top)}: {error.strerror}.") from error
    return sorted(folder for folder in found if not os.path.exists(os.path.join(folder, os.fsencode(IGNORE_MARK))))


def _has_images(folder: bytes) -> bool:
    return any(named_as_image(name) for listing in walk([folder]) for name in listing.files)


def _name(folder: bytes) -> str:
    return os.fsdecode(os.path.basename(folder))
