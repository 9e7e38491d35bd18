"""From a name such as `spectral+dinov2:size=140` to a descriptor, and back."""

import functools
import importlib
import re
from typing import Any

from pixkin.checks import choice
from pixkin.descriptors.protocol import DEVICES, Descriptor, check_descriptor, fingerprint
from pixkin.descriptors.sums import Sum, parts_of
from pixkin.errors import InputError

BUILT_IN = {
    "spectral": "spectral:Spectral",
    "spectral-165": "filter_bank:FilterBank",
    "geometric": "geometric:Geometric",
}
NETWORKS = {"dinov2": "dinov2:Dinov2", "siglip": "siglip:Siglip"}
_OPTIONS = {
    "siglip": {"precision": str, "weights": str},
    "dinov2": {"size": int, "crop": float, "precision": str, "weights": str},
    "onnx": {"size": int, "crop": float, "mean": lambda text: _numbers(text), "std": lambda text: _numbers(text)},
}
_WANTED = {"size": "a whole number", "crop": "a number"} | dict.fromkeys(("mean", "std"), "a number, or three as R/G/B")
_MIDDLE_SQUARE = "crop=0.875"
_NAMES = "|".join([*BUILT_IN, *NETWORKS])
# Do not split on a + inside a path: only on one before a built-in name or the start of a path, or after a first name.
_PLUS = re.compile(rf"\+(?=\s*(?:(?:{_NAMES})\s*(?:$|[+:])|[/~.]|[a-z]:\\))|^({_NAMES})\s*\+", re.IGNORECASE)


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split("/")]


def get_descriptor(descriptor: str | Descriptor, device: str = "cpu") -> Descriptor:
    """The descriptor that a name such as "spectral+dinov2:size=140" stands for.

    A descriptor object is checked and returned as it is. `device` is "cpu", or "cuda" for a neural descriptor.
    Raises InputError for an unknown name or option, and for an object that does not follow the protocol.
    """
    choice("device", device, DEVICES)
    if not isinstance(descriptor, str):
        check_descriptor(descriptor)
    found = _named(descriptor, device) if isinstance(descriptor, str) else descriptor
    if device != "cpu" and not any(getattr(part, "device", None) == device for part in parts_of(found)):
        raise InputError(f"{found.name} runs on the CPU only. --device is for neural descriptors.")
    return found


def _named(name: str, device: str) -> Descriptor:
    parts = [_part(part.strip(), device) for part in _PLUS.split(name.strip()) if part] or [_part("", device)]
    return Sum(parts) if len(parts) > 1 else parts[0]


@functools.lru_cache(maxsize=8)
def _part(text: str, device: str) -> Descriptor:
    if text.lower() in BUILT_IN:
        return _made(BUILT_IN[text.lower()])
    found = re.fullmatch(rf"({'|'.join(NETWORKS)}|.+?\.onnx)(?::(.*))?", text, re.IGNORECASE)
    if not found:
        raise InputError(
            f"There is no descriptor named {text!r}. Choose from {', '.join([*BUILT_IN, *NETWORKS])}, or FILE.onnx."
        )
    kind = found[1].lower() if found[1].lower() in NETWORKS else "onnx"
    kinds: Any = _OPTIONS[kind]
    options = {}
    for option in re.split(r",(?=\w+=)", found[2]) if found[2] else ():
        key, _, value = option.partition("=")
        choice(f"An option of {found[1]}", key, tuple(kinds))
        try:
            options[key] = kinds[key](value)
        except ValueError:
            raise InputError(f"The option {key} of {found[1]} must be {_WANTED[key]}, not {value!r}.") from None
    if kind == "onnx":
        return _made("neural:OnnxModel", path=found[1], **options, device=device)
    return _made(NETWORKS[kind], **options, device=device)


def _made(factory: str, **options: Any) -> Descriptor:
    """An instance of "module:Class". Only the descriptors that are used are imported."""
    module, name = factory.split(":")
    made: Descriptor = getattr(importlib.import_module(f"{__package__}.{module}"), name)(**options)
    return made


def with_middle_square(descriptor: Descriptor) -> Descriptor:
    """This descriptor, but each network that was given no `crop` sees the middle square, as it did in pixkin 0.1.0."""

    def cropped(part: Any) -> Any:
        if not getattr(part, "default_crop", False):
            return part
        return _part(f"{part.name}{',' if ':' in part.name else ':'}{_MIDDLE_SQUARE}", part.device)

    parts = list(map(cropped, parts_of(descriptor)))
    return Sum(parts) if len(parts) > 1 else parts[0]


def from_older_name(name: str) -> str:
    """Today's name for what pixkin 0.1.0 stored under this one. It spelt out an ONNX file's crop, but not dinov2's."""
    return with_middle_square(_named(name, "cpu")).name if "dinov2" in name else name


def has_own_name(descriptor: Descriptor) -> bool:
    """Whether `get_descriptor` can make it again from its name alone."""
    return all(
        getattr(part, "named", False)
        or (part.name in BUILT_IN and fingerprint(part) == fingerprint(_part(part.name, "cpu")))
        for part in parts_of(descriptor)
    )
