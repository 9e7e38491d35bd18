"""The demo's pictures: tiles cut from the photographs in `photos`, whose README gives their sources."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image

from pixkin.drafts import write_whole

PHOTOS = ("astronaut", "brick", "cat", "coffee", "galaxies", "grass", "gravel", "retina", "rocket", "tissue")
_TILES, _SIDE = 24, 224
# The large picture, with a letter of `_LETTERS` for each tile.
_PLAN = ("tttttbbb", "ttttbbbb", "ttggbbbb", "tgggggbb", "gggtggvv", "ggggvvvv")
_LETTERS = {"t": "tissue", "b": "brick", "g": "grass", "v": "gravel"}


def write_samples(folder: Path) -> None:
    """Fill a folder for each photograph with tiles of it. A file that is there already is left as it is."""
    rng = np.random.default_rng(0)
    for name in PHOTOS:
        photo = read_photo(name)
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(1, _TILES + 1):
            box, path = _random_box(photo, rng), folder / name / f"{name}-{number:02}.jpg"
            if not path.exists():
                _write_jpeg(photo.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS, box), path)


def write_mosaic(path: str | os.PathLike[str]) -> None:
    """Write a large JPEG to segment, of other tiles of four of the photographs, unless the file is there already."""
    if os.path.lexists(path):
        return
    rng, mosaic = np.random.default_rng(1), Image.new("RGB", (len(_PLAN[0]) * _SIDE, len(_PLAN) * _SIDE))
    photos = {letter: read_photo(name) for letter, name in _LETTERS.items()}
    for row, letters in enumerate(_PLAN):
        for column, photo in enumerate(map(photos.__getitem__, letters)):
            tile = photo.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS, _random_box(photo, rng))
            mosaic.paste(tile, (column * _SIDE, row * _SIDE))
    _write_jpeg(mosaic, Path(path))


def read_photo(name: str) -> Image.Image:
    """One of the `PHOTOS`, in RGB and without its file's metadata."""
    (path,) = Path(__file__).with_name("photos").glob(f"{name}.*")
    with Image.open(path) as photo:
        return Image.fromarray(np.asarray(photo.convert("RGB")))


def _random_box(photo: Image.Image, rng: np.random.Generator) -> tuple[float, float, float, float]:
    side = rng.uniform(0.35, 0.6) * min(photo.size)
    left, top = rng.uniform(0, 1, 2) * (np.array(photo.size) - side)
    return left, top, left + side, top + side


def _write_jpeg(image: Image.Image, path: Path) -> None:
    image.save(encoded := io.BytesIO(), "JPEG", quality=90)
    write_whole(path, encoded.getvalue())
