"""How long whole commands take to start, and what the first demo spends on compiling. Run nothing else meanwhile.

It takes under a minute. Give the path of a collection, and of a file in it, to time that in place of the demo's.
"""

import os
import resource
import shutil
import sys

import numpy as np
from common import PIXKIN, SCRATCH, run, seconds, table

ROUNDS = 7
IMPORTS = "importing NumPy, Numba, Pillow"


def timed(*command):
    """Seconds on the clock, and of CPU."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    elapsed = seconds(lambda: run(*command))
    return np.array([elapsed, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before])


def show(times, base):
    rows = [
        (name, f"{each[0]:.2f} s", f"{each[1]:.2f} s", *(f"{ratio:.2f}x" for ratio in each / times[base]))
        for name, each in times.items()
    ]
    table(("process", "time", "CPU time", "time ratio", "CPU ratio"), rows)


def main():
    home = SCRATCH / "startup"
    shutil.rmtree(home, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(home / "kernels")

    def demo(folder):
        return timed(*PIXKIN, "demo", "--no-serve", "--folder", home / folder)

    demos = {
        "the first demo": demo("demo"),
        "the second": np.median([demo("demo") for _ in range(3)], axis=0),
        "another, in a new folder": demo("other"),
    }
    show(demos, "the second")

    own = home / "demo" / "demo.pixkin", home / "demo" / "demo-pictures" / "cat" / "cat-05.jpg"
    collection, file = sys.argv[1:] or own
    commands = {
        IMPORTS: (sys.executable, "-c", "import numpy, numba, PIL.Image"),
        "`search`, an indexed file": (*PIXKIN, "search", file, "-c", collection),
        "`search`, another file": (*PIXKIN, "search", home / "demo" / "mosaic.jpg", "-c", collection),
        "`list`": (*PIXKIN, "list", "-c", collection),
        "`info`": (*PIXKIN, "info", "-c", collection),
        "`index`, nothing changed": (*PIXKIN, "index", "-c", collection),
        "`--help`": (*PIXKIN, "--help"),
    }
    rounds = [[timed(*command) for command in commands.values()] for _ in range(ROUNDS)]
    show(dict(zip(commands, np.median(rounds, axis=0), strict=True)), IMPORTS)


if __name__ == "__main__":
    main()
