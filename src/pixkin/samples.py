"""The demo's pictures: tiles cut from photographs that scikit-image ships, all public domain or CC0."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from pixkin.drafts import write_whole

PHOTOS = {
    "astronaut": "astronaut",
    "brick": "brick",
    "cat": "chelsea",
    "coffee": "coffee",
    "galaxies": "hubble_deep_field",
    "grass": "grass",
    "gravel": "gravel",
    "retina": "retina",
    "rocket": "rocket",
    "tissue": "immunohistochemistry",
}
_TILES, _SIDE = 24, 224


def write_samples(folder: Path) -> None:
    """Fill a folder for each photograph with tiles of it. A file that is there already is left as it is."""
    from skimage import data

    rng = np.random.default_rng(0)
    for name, source in PHOTOS.items():
        photo = Image.fromarray(getattr(data, source)()).convert("RGB")
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(1, _TILES + 1):
            side = rng.uniform(0.35, 0.6) * min(photo.size)
            left, top = rng.uniform(0, 1, 2) * (np.array(photo.size) - side)
            path = folder / name / f"{name}-{number:02}.jpg"
            if not path.exists():
                tile = photo.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS, (left, top, left + side, top + side))
                tile.save(encoded := io.BytesIO(), "JPEG", quality=90)
                write_whole(path, encoded.getvalue())
