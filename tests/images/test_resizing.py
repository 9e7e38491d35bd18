import numpy as np
from PIL import Image

from pixkin.images.resize_kernels import resize


def by_pillow(pixels, columns, rows):
    """Each band in floats, since Pillow rounds and clips bytes between its two passes."""
    bands = (Image.fromarray(pixels[..., band].astype(np.float32)) for band in range(3))
    return np.dstack([band.resize((columns, rows), Image.Resampling.BICUBIC) for band in bands]).clip(0, 255)


def test_every_shape_is_resized_as_pillow_does_it():
    """Sides from 1 up, so that rows are shorter than a vector, and end at every place within one."""
    rng = np.random.default_rng(0)
    for height, width, rows, columns in np.exp(rng.uniform(0, 5, (400, 4))).astype(int).tolist():
        pixels = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
        found = resize(pixels, columns, rows)
        assert found.flags.c_contiguous and found.flags.writeable
        np.testing.assert_allclose(found, by_pillow(pixels, columns, rows), atol=0.51, rtol=0)
