"""Search by words: names as queries, rare things, feedback, what the scores tell, and speed against rivals.

Give the names of some parts to run only those: quality, rare, feedback, scores, large, process.
"""

import functools
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import DATA, PIXKIN, SCRATCH, race, run, table
from name_tasks import class_in_words

import pixkin
from pixkin.descriptors import Block, get_descriptor
from pixkin.descriptors.protocol import size_of
from pixkin.descriptors.siglip import Siglip
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import unit
from pixkin.progress import silent
from pixkin.search.matching import Examples
from pixkin.search.space import Space
from pixkin.search.text_ranking import by_text
from pixkin.search.word_space import WordSpace, fit_words

PER_CLASS = {"corel1000": 100, "eurosat": 100, "ucmerced": 50}
DESCRIPTOR, WIDTH, SHOWN, LARGE = "spectral+siglip", 768, 20, 200_000
ABSENT = "cat piano submarine laptop penguin cake screenshot motorcycle giraffe violin fireworks chessboard"
IN_TRANSFORMERS = """
import sys, numpy as np, torch
from transformers import AutoTokenizer, SiglipTextModel
name, revision, vectors, text = sys.argv[1:]
tokens = AutoTokenizer.from_pretrained(name, revision=revision, local_files_only=True)(
    [text], padding="max_length", max_length=64, return_tensors="pt")
with torch.inference_mode():
    model = SiglipTextModel.from_pretrained(name, revision=revision, local_files_only=True)
    query = model(input_ids=tokens["input_ids"]).pooler_output[0].numpy()
print(np.argsort(-np.load(vectors) @ query)[:20])
"""


@functools.cache
def encoded(text):
    return get_descriptor("siglip").describe_text([text])[0]


class Remembered:
    """The text tower, run once for each text."""

    name, settings, area, dtype = "remembered", "1", 1024, np.float32
    blocks = (Block("siglip", range(WIDTH), signed=True, named=False),)

    def describe_text(self, texts):
        return np.array(list(map(encoded, texts)))


@functools.cache
def labelled(name):
    """A set's descriptors, with siglip's last, and its classes as ordinary words, in a random order."""
    folder = SCRATCH / "words" / name
    for kind in () if folder.exists() else sorted(path for path in (DATA / name).iterdir() if path.is_dir()):
        (folder / kind.name).mkdir(parents=True)
        for path in sorted(kind.iterdir())[: PER_CLASS[name]]:
            shutil.copy2(path, folder / kind.name)
    with pixkin.Collection(folder.with_suffix(".pixkin"), DESCRIPTOR) as collection:
        if not len(collection):
            collection.index(folder)
        items = sorted(collection.pictures(distinct=True), key=lambda item: item.path.parts[-2:])
        items = [items[each] for each in np.random.default_rng(0).permutation(len(items))]
        kinds = [class_in_words(item.path.parent.name) for item in items]
        return collection.vectors(items), np.array(kinds)


def spaces(values, descriptor=DESCRIPTOR):
    """The spaces of a collection with these descriptors, in memory. An item is a position in `values`."""
    blocks = get_descriptor(descriptor).blocks
    size = size_of(get_descriptor(descriptor))
    space = Space.build(np.arange(len(values)), lambda items: values[items, -size:], blocks)

    def read(items):
        return values[items, -WIDTH:]

    return WordSpace(space, fit_words(space, read, WIDTH, silent), Remembered(), read, size - WIDTH)


def ranked(words, text, by="auto", like=(), unlike=(), count=LARGE):
    marks = (words.space.read(np.array(each, int)) for each in (like, unlike))
    return by_text(words, text, Examples(*marks, []), by)(count, None)[0]


def average_precision(right):
    return np.mean(np.arange(1, right.sum() + 1) / (np.flatnonzero(right) + 1))


def three_ways(words, text, right):
    """The average precision of the plain model with the bare name and with a caption, and of pixkin."""
    asked = (text, "look"), (f"a photo of {text}.", "look"), (text, "auto")
    return [average_precision(right[ranked(words, *each)]) for each in asked]


def plain_and_ours(found):
    bare, caption, ours = np.mean(found, axis=0)
    return f"{max(bare, caption):.3f}", f"{ours:.3f}"


def quality():
    rows = []
    for name in PER_CLASS:
        values, classes = labelled(name)
        both = spaces(values), spaces(values, "siglip")
        found = [[three_ways(words, text, classes == text) for text in np.unique(classes)] for words in both]
        rows.append((name, *plain_and_ours(found[0]), plain_and_ours(found[1])[1]))
    table(("mAP of a name", "plain", DESCRIPTOR, "siglip"), rows)


def rare():
    """All but 1 to 5 pictures of a class are taken out, and the spaces are fitted to what is left."""
    rows, rng = [], np.random.default_rng(1)
    for name in PER_CLASS:
        (values, classes), found = labelled(name), []
        for text in np.unique(classes):
            for count in range(1, 6):
                kept = classes != text
                kept[rng.choice(np.flatnonzero(~kept), count, replace=False)] = True
                found.append(three_ways(spaces(values[kept]), text, classes[kept] == text))
        rows.append((name, *plain_and_ours(found)))
    table(("mAP of a rare thing", "plain", "pixkin"), rows)


def feedback():
    """Marks are made among the first 20. Marked pictures count neither before nor after."""
    rows = []
    for name in PER_CLASS:
        values, classes = labelled(name)
        words, found = spaces(values), {"one plus": [], "one minus": [], "every minus": [], "all 20": []}
        for text in np.unique(classes):
            listed, right = ranked(words, text), classes == text
            plus, minus = listed[:SHOWN][right[listed[:SHOWN]]], listed[:SHOWN][~right[listed[:SHOWN]]]
            ways = (plus[-1:], []), ([], minus[:1]), ([], minus), (plus, minus)
            for each, (like, unlike) in zip(found.values(), ways, strict=True):
                if marked := [*like, *unlike]:
                    lists = listed, ranked(words, text, "auto", like, unlike)
                    each.append([average_precision(right[one[~np.isin(one, marked)]]) for one in lists])
        means = ("{:.3f} to {:.3f}".format(*np.mean(each, axis=0)) if each else "" for each in found.values())
        rows.append((name, *means))
    table(("mAP", *found), rows)


def scores():
    rows = []
    for name in PER_CLASS:
        values, classes = labelled(name)
        vectors, names = unit(values[:, -WIDTH:]), np.unique(classes)
        present = [(vectors @ encoded(text)).max() for text in names]
        taken_out = [(vectors[classes != text] @ encoded(text)).max() for text in names]
        unrelated = [(vectors @ encoded(text)).max() for text in ABSENT.split()]
        rows.append((name, *(f"{min(each):.2f} to {max(each):.2f}" for each in (present, taken_out, unrelated))))
    table(("the best cosine", "of a class", "with that class taken out", "of an unrelated thing"), rows)


def many_vectors(clustered):
    """Real vectors, each moved by differences between other pictures of its class and by a little noise.

    Or else vectors with the same mean and total variance, but no clusters and no principal axes.
    """
    values, classes = map(np.concatenate, zip(*map(labelled, PER_CLASS), strict=True))
    real, rng, made = unit(values[:, -WIDTH:]), np.random.default_rng(0), np.empty((LARGE, WIDTH), np.float32)
    offsets = real.copy()
    for text in np.unique(classes):
        offsets[classes == text] -= real[classes == text].mean(axis=0)
    for part in chunks(LARGE, 500):
        noise = rng.standard_normal((500, WIDTH), np.float32)
        if clustered:
            own = np.flatnonzero(classes == rng.choice(classes))
            mixed = rng.standard_normal((500, len(own)), np.float32) @ offsets[own] / np.sqrt(len(own))
            made[part] = real[rng.choice(own, 500)] + 0.5 * (mixed + offsets.std() * noise)
        else:
            made[part] = real.mean(axis=0) + np.sqrt(real.var(axis=0).mean()) * noise
    return unit(made[rng.permutation(LARGE)]), [*np.unique(classes), *ABSENT.split()]


def large():
    """One query at a time, on one core. `auto`'s recall is against itself with every row as a candidate."""
    import faiss

    faiss.omp_set_num_threads(1)
    rows = []
    for clustered in (True, False):
        vectors, texts = many_vectors(clustered)
        words, flat = spaces(vectors, "siglip"), faiss.IndexFlatIP(WIDTH)
        flat.add(vectors)
        whole = replace(words, fitted=replace(words.fitted, shortlister=words.fitted.shortlister.none()))

        def ours(by, words=words, texts=texts):
            return [ranked(words, text, by, count=SHOWN) for text in texts]

        def theirs(flat=flat, texts=texts):
            return [flat.search(encoded(text)[None], SHOWN)[1][0] for text in texts]

        times = race(3, faiss=theirs, look=functools.partial(ours, "look"), auto=functools.partial(ours, "auto"))
        for by, truth in (("look", theirs()), ("auto", ours("auto", whole))):
            recall = np.mean([np.isin(*pair) for pair in zip(truth, ours(by), strict=True)])
            each = (f"{times[who] / len(texts) * 1000:.2f} ms" for who in (by, "faiss"))
            kind = "from real vectors" if clustered else "unclustered"
            rows.append((kind, by, f"{recall:.3f}", *each, f"{times['faiss'] / times[by]:.1f}x"))
    table((f"{LARGE:,} vectors", "ranking", "recall of 20", "pixkin", "faiss Flat", "speed ratio"), rows)


def process():
    np.save(vectors := Path(SCRATCH, "words", "corel1000.npy"), unit(labelled("corel1000")[0][:, -WIDTH:]))
    release, text = Siglip.release, "a red bus"
    times = race(
        ours=lambda: run(*PIXKIN, "search", "--text", text, "-c", vectors.with_suffix(".pixkin")),
        theirs=lambda: run(sys.executable, "-c", IN_TRANSFORMERS, release.repository, release.revision, vectors, text),
    )
    cells = f"{times['ours']:.2f} s", f"{times['theirs']:.2f} s", f"{times['theirs'] / times['ours']:.1f}x"
    table(("a whole process", "pixkin", "transformers", "speed ratio"), [("search --text among 1,000", *cells)])


if __name__ == "__main__":
    for part in (quality, rare, feedback, scores, large, process):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
