"""Correspondence analysis against prince, and the geometric descriptor against a plain decode."""

import subprocess
import sys

import numpy as np
from common import SCRATCH, crop_vectors, files_of, peak_megabytes, race, table
from speed import pillow_decode

import pixkin

FITS = {
    "pixkin": "from pixkin import CorrespondenceAnalysis as CA; fit = lambda: CA(48).fit(X).transform(X)",
    "prince": "import prince, pandas; X = pandas.DataFrame(X); fit = lambda: prince.CA(48).fit(X).row_coordinates(X)",
}


def main():
    crop_vectors()
    values = np.load(SCRATCH / "vectors-1000000.npz")["values"][:40_000] + 1.0
    np.save(path := SCRATCH / "table.npy", np.hstack([values[:20_000], values[20_000:]])[:, :2000])
    rows = []
    for name, setup in FITS.items():
        script = f"import sys, timeit, numpy; X = numpy.load(sys.argv[1]); {setup}; print(timeit.timeit(fit, number=1))"
        took = min(float(subprocess.check_output([sys.executable, "-c", script, path])) for _ in range(3))
        rows.append((name, f"{took:.2f} s", f"{peak_megabytes(sys.executable, '-c', script, path):.0f} MB"))
    table(("48 factors of 20,000 x 2,000", "time", "peak memory"), rows)

    corel = files_of("corel1000")
    found = race(ours=lambda: pixkin.describe(corel, "geometric", workers=1), decode=lambda: pillow_decode(corel))
    ratio = f"{found['ours'] / found['decode']:.1f}x"
    table(
        ("`geometric`, a Corel file", "Pillow decode", "time ratio"),
        [(*(f"{t:.2f} ms" for t in found.values()), ratio)],
    )


if __name__ == "__main__":
    main()
