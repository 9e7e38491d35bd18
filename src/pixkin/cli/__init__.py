"""The command line. It parses, calls the library and presents; heavy imports wait until a command runs.

Each command has a file of its own name. `group` lists them.
"""

import gc
import io
import logging
import os
import sys
import warnings

from pixkin.cli.group import commands
from pixkin.cli.output import say

__all__ = ["commands", "main"]


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    """Run the command that the program's arguments name, and exit."""
    # See `one_blas_thread`. This also spares starting the threads, each of which spins for a while at first.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # libraries' remarks on odd metadata are nothing that a user can act on
    logging.getLogger("pixkin").addHandler(_Notices())
    logging.getLogger("pixkin").setLevel(logging.INFO)
    gc.set_threshold(200_000)  # collecting among Numba's many objects is a fifth of a short command's time
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():  # Windows would use its old code page
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")
    try:
        commands(prog_name="pixkin", windows_expand_args=False)  # `group` does that with more care
    finally:
        gc.freeze()
