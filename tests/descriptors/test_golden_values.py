"""A descriptor's values must not change under the same fingerprint, or collections would mix old and new vectors.

After changing a descriptor and its `settings`, record again with `python tests/descriptors/test_golden_values.py`.
"""

from pathlib import Path

import numpy as np
import pytest

from pixkin.descriptors import BUILT_IN, get_descriptor
from pixkin.descriptors.protocol import checked_values, fingerprint
from pixkin.descriptors.sketch import Sketch
from pixkin.errors import ModelError
from pixkin.images.picture import Picture

RECORD = Path(__file__).with_name("golden_values.npz")

# How far one value, and the mean over all values, may differ between processors. Resizing may round a few pixels the
# other way, which moves a count or two between bins. The int8 network rounds its activations anew in every layer.
TOLERANCES = {
    "spectral": (4, 0.02),  # of 255
    "sketch": (1, 0.005),
    "spectral-165": (0.003, 1e-4),
    "geometric": (0.1, 0.02),
    "dinov2:size=56,precision=float": (0.001, 1e-4),
    "dinov2": (0.04, 0.008),
    "dinov2:crop=0.875": (0.04, 0.008),
}


def scene(rows, columns):
    """Ramps, stripes, a disc, a box and grain, from integer arithmetic that is the same everywhere."""
    y, x = np.indices((rows, columns))
    pixels = np.dstack([200 * x // columns, 200 * y // rows, 60 + 90 * ((x + 2 * y) // 9 % 2) * (x > columns // 2)])
    pixels[(x - columns // 4) ** 2 + (y - rows // 3) ** 2 < (rows // 5) ** 2] = (230, 200, 20)
    pixels[rows // 2 : rows * 7 // 8, columns // 3 : columns * 2 // 3] = (10, 40, 200)
    grain = (x * x * 31 + y * y * 17 + x * y * 7) % 23 * (y > rows // 2)
    return Picture((pixels + grain[..., None]).astype(np.uint8), columns, rows)


def computed(name):
    """The fingerprint, and the values of one picture that needs no resizing, one to reduce and one to enlarge."""
    descriptor = Sketch() if name == "sketch" else get_descriptor(name)
    sizes = ((128, 192), (450, 331), (40, 57))
    return fingerprint(descriptor), np.array([checked_values(descriptor, scene(*size)) for size in sizes])


def agree(name, values, recorded):
    if (values.shape, values.dtype) != (recorded.shape, recorded.dtype):
        return False
    gaps, (largest, mean) = np.abs(values.astype(float) - recorded), TOLERANCES[name]
    return gaps.max() <= largest and gaps.mean() <= mean


def changed(name):
    setting = "graph_version in descriptors/dinov2.py" if name.startswith("dinov2") else "its `settings`"
    return f"The values of {name} changed, and its fingerprint did not. Undo that, or raise {setting}."


@pytest.mark.parametrize("name", TOLERANCES)
def test_values_change_only_with_the_fingerprint(name):
    from helpers import require

    try:
        mark, values = computed(name)
    except ModelError as error:
        require(False, str(error))
    with np.load(RECORD) as record:
        assert mark == record[f"{name} fingerprint"], (
            f"{name} has a new fingerprint, so its stored vectors no longer serve. If you meant that, run {__file__}."
        )
        assert agree(name, values, record[name]), changed(name)


def test_every_built_in_descriptor_is_recorded():
    assert set(BUILT_IN) <= set(TOLERANCES)


def record_new_fingerprints():
    record = dict(np.load(RECORD)) if RECORD.exists() else {}
    for name in TOLERANCES:
        mark, values = computed(name)
        if record.get(f"{name} fingerprint") != mark:
            record |= {name: values, f"{name} fingerprint": mark}
        elif not agree(name, values, record[name]):
            raise SystemExit(changed(name))
    np.savez_compressed(RECORD, **record)


if __name__ == "__main__":
    record_new_fingerprints()
