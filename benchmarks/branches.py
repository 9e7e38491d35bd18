"""How many branches get a name, and how many of those names are true of most of their pictures.

    python benchmarks/branches.py [FOLDER]

FOLDER keeps a collection NAME.pixkin for each set, described by spectral+siglip. Those that it lacks are made, from
up to 100 pictures a class. The branches are the eight main ones and the eight of each of those. `TRUE` says which
names are true of each class; it is model-labelled. Each set is then named again without the words that are right for
a branch, so that only a broader name or none can be true, and once more without any word of their kinds.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from common import DATA, LABELLED, SCRATCH, table

import pixkin
from pixkin.explore.branch_names import Namer
from pixkin.explore.vocabulary import vocabulary
from pixkin.progress import silent

ABOVE = "views from above"
# For each class: its own words, then after a bar the broader names.
TRUE = {
    "corel1000": {
        "beach": "beach, coast, the sea | landscapes",
        "buildings": "ruins, temples, palaces | buildings",
        "buses": "buses | vehicles",
        "dinosaurs": "dinosaurs | animals, artwork",
        "elephants": "elephants | animals",
        "flowers": "flowers | plants",
        "food": "| food",
        "horses": "horses | animals",
        "mountains": "mountains | landscapes",
        "people": "portraits | people",
    },
    "eurosat": {
        "AnnualCrop": "farmland, fields",
        "Forest": "forest",
        "HerbaceousVegetation": "grassland, scrubland",
        "Highway": "roads",
        "Industrial": "factories, buildings, towns",
        "Pasture": "farmland, fields, grassland",
        "PermanentCrop": "farmland, fields",
        "Residential": "towns, houses, buildings",
        "River": "rivers",
        "SeaLake": "the sea, lakes",
    },
    "ucmerced": {
        "agricultural": "farmland, fields",
        "airplane": "aeroplanes, airports",
        "baseballdiamond": "sports grounds",
        "beach": "beach, coast, the sea",
        "buildings": "buildings",
        "chaparral": "scrubland, desert",
        "denseresidential": "houses, buildings, towns",
        "forest": "forest, trees",
        "freeway": "roads",
        "golfcourse": "sports grounds, grassland",
        "harbor": "harbours, boats",
        "intersection": "roads, streets",
        "mediumresidential": "houses, buildings, towns",
        "mobilehomepark": "houses, buildings",
        "overpass": "roads, bridges",
        "parkinglot": "car parks, cars",
        "river": "rivers",
        "runway": "airports",
        "sparseresidential": "houses, buildings",
        "storagetanks": "factories",
        "tenniscourt": "sports grounds",
    },
    "neu": {},  # no word is true of steel defects
}


def true_names(name):
    """For each class of a set: its own words, and all the names that are true of it."""
    found = {}
    for label, text in TRUE[name].items():
        own, broader = ({word.strip() for word in part.split(",")} - {""} for part in text.partition("|")[::2])
        found[label] = own, own | (broader or {ABOVE})
    return found


def opened(folder, name):
    pictures = pixkin.Collection(folder / f"{name}.pixkin", descriptor="spectral+siglip")
    if not (folder / f"{name}.pixkin").exists():
        classes = sorted(each for each in (DATA / name).iterdir() if each.is_dir())
        for each in classes:
            (copy := folder / name / each.name).mkdir(parents=True, exist_ok=True)
            for path in sorted(each.iterdir())[:100]:
                (copy / path.name).write_bytes(path.read_bytes())
        pictures.index(folder / name)
    return pictures


def judged(pictures, name, without):
    """For each branch: its name, whether that is true, and its classes."""
    truth, main = true_names(name), pictures.tree()[1:]
    for branch in [*main, *(each for top in main for each in pictures.tree(top.code)[1:])]:
        members, given = pictures.members(branch.code), branch.name
        classes = Counter(path.parent.name for path in members)
        if without:
            right = {word for label in classes if label in truth for word in truth[label][without == "kinds"]}
            kept = [word for word in vocabulary() if word.name not in right and word.kind not in right]
            namer = Namer(pictures._catalog, Counter(), silent, kept)
            given = namer.name(np.array([path.id for path in members]), len(members), Counter())
        fitting = sum(count for label, count in classes.items() if label in truth and given in truth[label][1])
        yield given, 2 * fitting > len(members), classes


def main():
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else SCRATCH / "branches"
    kinds, rows, wrong = {word.kind for word in vocabulary()}, [], []
    for name in LABELLED:
        with opened(folder, name) as pictures:
            for without in (None, "words", "kinds") if TRUE[name] else (None,):
                found = list(judged(pictures, name, without))
                named = [each for each in found if each[0]]
                title = f"{name}, without the right {without}" if without else name
                broad = sum(given in kinds for given, _, _ in named)
                rows.append((title, len(found), len(named), broad, sum(true for _, true, _ in named)))
                wrong += [(title, given, dict(classes.most_common(3))) for given, true, classes in named if not true]
    table(("set", "branches", "named", "of those, by a broad name", "true"), rows)
    table(("set", "name that is not true", "classes"), wrong)


if __name__ == "__main__":
    main()
