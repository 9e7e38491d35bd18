"""A collection of a million images against one of a thousand.

The catalogs are filled with the descriptors of random crops, under made-up file names; no such files exist.
"""

import hashlib
import os
import shutil

import numpy as np
from common import PIXKIN, SCRATCH, crop_vectors, files_of, race, run, seconds, table

import pixkin
from pixkin.factors.algebra import chunks
from pixkin.paths import Stamp
from pixkin.store.contents import Facts
from pixkin.store.files import Entry


def filled(values):
    path = SCRATCH / f"filled-{len(values)}"
    shutil.rmtree(path, ignore_errors=True)
    (images := path / "images").mkdir(parents=True)
    collection = pixkin.Collection(path / "collection")
    collection.index(images)
    catalog, sketch = collection._catalog, np.zeros(288, np.uint8)
    for part in chunks(len(values), 20_000):
        numbers = range(part.start, part.stop)
        hashes = [hashlib.sha256(b"%d" % number).digest()[:16] for number in numbers]
        with catalog.database.transaction():
            contents = catalog.contents.put(dict.fromkeys(hashes, Facts(1, 192, 128)))
            wholes = catalog.items.whole(contents.values())
            items = [wholes[contents[digest]] for digest in hashes]
            catalog.parts[0].put(list(zip(items, values[part], strict=True)))
            catalog.sketches.put([(item, sketch) for item in items])
            folder = os.fsencode(images)
            catalog.files.put([Entry(folder, b"%d.jpg" % each, Stamp(1, 0, 0, each), each) for each in wholes])
    return collection, seconds(lambda: collection.search(files_of("corel1000")[0]))


def main():
    crop_vectors()
    values = np.load(SCRATCH / "vectors-1000000.npz")["values"]
    (small, _), (large, fitting) = filled(values[:1000]), filled(values[:1_000_000])
    queries = files_of("corel1000")[::5]
    whole = race(
        15,
        small=lambda: run(*PIXKIN, "search", queries[0], "-c", small.path),
        large=lambda: run(*PIXKIN, "search", queries[0], "-c", large.path),
    )
    ranked = race(**{by: lambda by=by: [large.search(query, by=by) for query in queries] for by in ("look", "auto")})
    (late := large.path.parent / "late").mkdir()
    shutil.copy(queries[1], late)
    before = set(large.path.glob("space-*"))
    adding = seconds(lambda: large.index(late))
    assert set(large.path.glob("space-*")) == before, "the snapshot was rebuilt"
    assert large.search(queries[1])[0].path.parent == late
    look, auto = (1000 * ranked[by] / len(queries) for by in ("look", "auto"))
    process = f"{whole['large']:.3f} s, {whole['large'] / whole['small']:.2f}x the time with a thousand"
    table(
        ("a million images", ""),
        [
            ("`pixkin search`, whole process", process),
            ("top 20 from a file, `look`", f"{look:.2f} ms"),
            ("top 20 from a file, `auto`", f"{auto:.2f} ms, {auto / look:.2f}x the time of `look`"),
            ("adding one image, with no rebuild", f"{adding:.2f} s"),
            ("fitting the space and the tree anew", f"{fitting:.0f} s"),
        ],
    )


if __name__ == "__main__":
    main()
