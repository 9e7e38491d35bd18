"""How often a label follows an edit in place, and how often it wrongly passes to another picture of the class."""

import shutil

import numpy as np
from common import DATA, LABELLED, SCRATCH, table
from PIL import Image, ImageEnhance, ImageOps

import pixkin

COUNT = 200
rng = np.random.default_rng(0)


def crop(image, share):
    x, y = rng.random(2) * (1 - share)
    return image.crop((np.array([x, y, x + share, y + share]) * (image.size * 2)).astype(int).tolist())


EDITS = {
    "saved again": lambda image: image,
    "half size": lambda image: image.reduce(2),
    "20% brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "cropped to 75%": lambda image: crop(image, 0.75),
    "cropped to 55%": lambda image: crop(image, 0.55),
    "with a border": lambda image: ImageOps.expand(image, image.width // 20, "white"),
    "tilted by 2°": lambda image: crop(image.rotate(2, Image.Resampling.BICUBIC), 0.92),
}


def followed(sources, replacements):
    """The share of the labels that are still there once each file has been overwritten."""
    shutil.rmtree(work := SCRATCH / "following", ignore_errors=True)
    (folder := work / "pictures").mkdir(parents=True)
    for number, source in enumerate(sources):
        shutil.copyfile(source, folder / f"{number}.jpg")
    with pixkin.Collection(work / "collection") as pictures:
        pictures.index(folder)
        pictures.label_all("x", learn=False)
        for number, image in enumerate(replacements):
            image.save(folder / f"{number}.jpg", quality=80)
        pictures.index()
        return f"{len(pictures.labels()) / len(sources):.1%}"


def main():
    columns = []
    for name in LABELLED:
        files = sorted((DATA / name).glob("*/*"))
        chosen = 2 * rng.permutation(len(files) // 2)[:COUNT]
        sources = [files[number] for number in chosen]
        images = [Image.open(path).convert("RGB") for path in sources]
        column = [followed(sources, map(edit, images)) for edit in EDITS.values()]
        columns.append([*column, followed(sources, (Image.open(files[n + 1]).convert("RGB") for n in chosen))])
    table(("labels that follow", *LABELLED), zip([*EDITS, "the next file of the class"], *columns, strict=True))


if __name__ == "__main__":
    main()
