"""Why two images are alike or apart.

Their similarity is the dot product of two linear maps of their descriptors, so it is a sum with a term for each
value of either image. A value's share is the mean of its two terms.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors import Descriptor, value_names
from pixkin.descriptors.protocol import block_numbers, strongest
from pixkin.factors.projection import Projection, unit
from pixkin.images.regions import Region
from pixkin.indexing.given_pictures import Source
from pixkin.progress import Progress
from pixkin.results import Explanation, Share
from pixkin.search.matching import examples_of
from pixkin.search.queries import described
from pixkin.search.space import Space
from pixkin.search.word_space import WordSpace
from pixkin.store.catalog import Catalog
from pixkin.text import counted

_LISTED = 5  # single values in each list
_VERDICTS = ((0.9, "very much alike"), (0.6, "alike"), (0.3, "somewhat alike"), (-2, "not alike"))  # by similarity
_WORTH_A_WORD = 0.01  # the least share that the summary mentions


def explain_match(
    catalog: Catalog, space: Space, examples: Sequence[Source], match: Source, region: Region | None
) -> Explanation:
    """Compare `match` with the most similar of the examples, which are described as they are for a search."""
    # Two pictures from outside are no search, and are compared as they are.
    first = examples_of(catalog, examples, [], region, space if match.record else None).like
    second = described(catalog, [match])[1][0]
    nearest = first[np.argmax(space.projection(first) @ space.projection(second))]
    return explain(catalog.descriptor, space.projection, space.fitted.mean, np.stack([nearest, second]))


def explain_text(catalog: Catalog, words: WordSpace, text: str, match: Source, progress: Progress) -> Explanation:
    """A cosine with a text has no verdict of its own, so this gives only its place among the collection's."""
    vector = words.describe_text([text], progress)[0]
    similarity = words.product(described(catalog, [match])[1][0], vector)
    rows = np.flatnonzero(words.space.live)
    better = np.count_nonzero(words.products(rows, vector) > similarity)
    summary = (
        f"Its cosine with the words is {similarity:.3f}, which {better:,} of {counted(len(rows), 'picture')} exceed. "
        "That only compares pictures: even the first may not show what the words say."
    )
    shares = [Share("the words", similarity)]
    return Explanation(similarity, summary, shares, list(shares), [], [], [])


def explain(descriptor: Descriptor, projection: Projection, usual: Floats, pair: Floats) -> Explanation:
    """`pair` holds two descriptors, and `usual` the collection's mean."""
    offsets = (pair - projection.centre).astype(float)
    mapped = offsets @ projection.matrix
    lengths = np.linalg.norm(mapped, axis=1, keepdims=True).clip(min=1e-30)
    shares = (offsets / lengths * (unit(mapped)[::-1] @ projection.matrix.T)).mean(axis=0)

    blocks: dict[str, float] = defaultdict(float)
    themes: dict[str, float] = defaultdict(float)
    for block, share in zip(descriptor.blocks, np.bincount(block_numbers(descriptor.blocks), shares), strict=True):
        blocks[block.name] += float(share)
        themes[block.theme or block.name] += float(share)
    names = value_names(descriptor)
    first, second = pair > usual

    def leading(strength: Floats) -> list[Share]:
        return [Share(names[index], float(shares[index])) for index in strongest(descriptor, strength, _LISTED)]

    weights = np.array([block.weight for block in descriptor.blocks])[block_numbers(descriptor.blocks)]
    gaps = (pair[0] - pair[1]) * np.sqrt(weights) / np.maximum(usual, 1)
    ranked = _ranked(themes)
    return Explanation(
        float(shares.sum()),
        _summary(float(shares.sum()), ranked),
        ranked,
        _ranked(blocks),
        leading(shares * (first & second)),
        leading(gaps * (first & ~second)),
        leading(-gaps * (second & ~first)),
    )


def _ranked(shares: dict[str, float]) -> list[Share]:
    return sorted((Share(*entry) for entry in shares.items()), key=lambda each: -each.share)


def _summary(similarity: float, themes: list[Share]) -> str:
    verdict = next(words for least, words in _VERDICTS if similarity >= least)
    alike = " and ".join(each.name for each in themes[:2] if each.share > _WORTH_A_WORD)
    apart = " and ".join(each.name for each in themes[:-3:-1] if each.share < -_WORTH_A_WORD)
    reasons = [
        *([f"They agree most in {alike}."] if alike else []),
        *([f"They differ most in {apart}."] if apart else []),
    ]
    return " ".join([f"The two are {verdict} ({similarity:.2f}).", *reasons])
