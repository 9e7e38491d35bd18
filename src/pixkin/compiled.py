"""The one way that pixkin compiles a function. Importing this loads Numba, so do it late."""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, *, fastmath: set[str] | bool = False) -> F:
    """Compile at the first call: serial, without the GIL, and cached on disk where that is possible."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        logging.getLogger("pixkin").debug("No folder is writable for the cache of %s", function.__name__)
    return cast(F, dispatcher)


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered and fused, so that they vectorise."""
    return kernel(function, fastmath={"reassoc", "contract"})


def inline(function: F) -> F:
    """A small part of a kernel, which must be merged into its caller's loop for that to vectorise."""
    return cast(F, numba.njit(function, error_model="numpy", forceinline=True, no_cpython_wrapper=True))


@functools.cache
def _announce() -> None:
    logging.getLogger("pixkin").info("Compiling for this processor. This happens once and takes a few seconds.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("pixkin."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
