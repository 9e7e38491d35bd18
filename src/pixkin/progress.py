"""How long calls tell their caller where they are."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called as `progress(stage, done, total)` on the caller's thread. `total` is None while unknown."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The default progress callback."""
