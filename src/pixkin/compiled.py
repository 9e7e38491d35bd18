"""The one way that pixkin compiles a function. Importing this loads Numba, so do it late.

Numba builds constants and called kernels into a kernel's code, yet its cache watches only the kernel's own file, and
trusts whatever it finds on disk. The cache here watches all that goes in, and compiles again after any damage.
"""

import functools
import gc
import hashlib
import logging
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, compiler_lock, event, registry, serialize
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, *, fastmath: set[str] | bool = False) -> F:
    """Compile at the first call: serial, without the GIL, and cached on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    dispatcher = _Kernel(function, {}, {"nopython": True, "no_cfunc_wrapper": True, **options})
    dispatcher.as_part = _part(function, **options)
    try:
        dispatcher._cache = _Cache(dispatcher)
    except RuntimeError:
        logging.getLogger("pixkin").debug("No folder is writable for the cache of %s", function.__name__)
    return cast(F, dispatcher)


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered and fused, so that they vectorise."""
    return kernel(function, fastmath={"reassoc", "contract"})


def inline(function: F) -> F:
    """A small part of a kernel, which must be merged into its caller's loop for that to vectorise."""
    return cast(F, _part(function, error_model="numpy", forceinline=True))


def pasted(function: F) -> F:
    """A kernel's step that calls large parts. Their code is optimised anew for each caller, and this spares one."""
    return cast(F, numba.njit(function, error_model="numpy", inline="always"))


def _part(function: Callable[..., Any], **options: Any) -> Any:
    """A function that only kernels can call. Wrappers for Python and for C would add to the time of compiling."""
    return numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


class _Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """What Python calls. A kernel that calls it gets `as_part`, which is cached only within that caller's code."""

    as_part: Any

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self.as_part)

    def compile(self, signature: Any) -> Any:
        with compiler_lock.global_compiler_lock:
            was_collecting = gc.isenabled()
            gc.disable()  # the compiler makes a great many objects, and nearly all live until it ends
            try:
                return _in_large_frame(super().compile, signature)
            finally:
                if was_collecting:
                    gc.enable()


def _in_large_frame(function: Callable[[Any], Any], argument: Any) -> Any:
    return function(argument)


# CPython maps memory for frames 16 kB at a time and unmaps it on return, which the compiler's deep recursion sets off
# tens of thousands of times. A frame of just over 512 kB gets a whole megabyte, and the rest serves its callees.
_in_large_frame.__code__ = _in_large_frame.__code__.replace(co_stacksize=2**16)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Keeps a kernel's code under a key that covers everything that it was compiled from."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher
        self._cache_file = _CheckedFiles(
            self._cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, and SciPy, though compiled code needs only its runtime."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        package = self._dispatcher.py_func.__module__.partition(".")[0]
        inputs = hashlib.sha256(b"\0".join(_inputs(self._dispatcher, package, set())))
        return *super()._index_key(signature, codegen), inputs.hexdigest()


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Stores code with a checksum and its key, since a killed run can leave the index pointing at older code."""

    def save(self, key: Any, data: Any) -> None:
        packed = serialize.dumps((key, data))
        with suppress(OSError):  # a full disk, or on Windows a file that another process is reading
            super().save(key, (zlib.crc32(packed), packed))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            checksum, packed = super().load(key)
            if checksum == zlib.crc32(packed):
                stored_key, data = pickle.loads(packed)
                return data if stored_key == key else None
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


def _inputs(value: Any, package: str, seen: set[Any]) -> Iterator[bytes]:
    """Bytes that change with a constant, or with a function of `package` and all that it refers to."""
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        options = {name: value.targetoptions.get(name) for name in ("error_model", "fastmath", "boundscheck")}
        yield repr([sorted(each) if isinstance(each, set) else each for each in options.values()]).encode()
    value = getattr(value, "__wrapped__", value)  # the Python function of a kernel or an intrinsic
    if isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | type | None):
        yield repr((value, getattr(value, "_fields", None))).encode()
    elif isinstance(value, tuple | list):
        for part in (len(value), *value):
            yield from _inputs(part, package, seen)
    elif isinstance(value, FunctionType) and value.__module__.partition(".")[0] == package and value not in seen:
        seen.add(value)
        yield _source_hash(value.__code__.co_filename)
        names = sorted(_names_in(value.__code__))
        used = [value.__globals__[name] for name in names if name in value.__globals__]
        modules = [each for each in used if isinstance(each, ModuleType) and each.__name__.startswith(package)]
        used += [vars(module)[name] for module in modules for name in names if name in vars(module)]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _inputs([*used, *cells, value.__defaults__], package, seen)


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


@functools.cache
def _source_hash(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


class _AtFirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, act: Callable[[], None]) -> None:
        self._act = functools.cache(act)

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("pixkin."):
            self._act()

    def on_end(self, ended: Any) -> None:
        pass


@contextmanager
def at_first_compile(act: Callable[[], None]) -> Iterator[None]:
    """Call `act` once if, within the block, a kernel is not in the cache. It is called before that is compiled."""
    with event.install_listener("numba:compile", _AtFirstCompile(act)):
        yield


def _announce() -> None:
    logging.getLogger("pixkin").info("Compiling for this processor. This happens once and takes a few seconds.")


event.register("numba:compile", _AtFirstCompile(_announce))
