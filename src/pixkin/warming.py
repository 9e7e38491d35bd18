"""Compiling what a first index needs on two cores. Numba compiles one kernel at a time in a process."""

import math
import subprocess
import sys
from contextlib import ExitStack, suppress

import numpy as np

from pixkin.descriptors import get_descriptor
from pixkin.descriptors.sketch import Sketch
from pixkin.images.picture import Picture
from pixkin.parallel import worker_count
from pixkin.tree.cluster_tree import ClusterTree

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import load_the_rest; load_the_rest()"


def compile_for_indexing() -> None:
    """Load the default descriptor's kernel. If it has to be compiled, a child fills the cache with the others."""
    from pixkin.compiled import at_first_compile

    with ExitStack() as children:

        def start() -> None:
            if worker_count(None) > 1:
                with suppress(OSError):  # whatever the child does not compile, this process will
                    command = [sys.executable, "-c", _START, *sys.path]
                    children.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))

        spectral = get_descriptor("spectral")
        side = round(math.sqrt(spectral.area))  # so that no resizing is needed
        with at_first_compile(start):
            spectral.describe(Picture(np.zeros((round(spectral.area / side), side, 3), np.uint8), side, side))


def load_the_rest() -> None:
    """Run the kernels that resize, sketch and build a tree, which take about as long to compile as the descriptor's."""
    Sketch().describe(Picture(np.zeros((8, 8, 3), np.uint8), 8, 8))
    ClusterTree.build(np.eye(8, dtype=np.float32))
