"""The decoders that come with the extra `formats`."""

import importlib.util

from pixkin.errors import MissingExtraError, install_hint


def require_extra(module: str, format_name: str) -> None:
    """Raise MissingExtraError unless the module that reads this format is installed."""
    if importlib.util.find_spec(module) is None:
        raise MissingExtraError(f"{format_name} needs {install_hint('formats')}")
