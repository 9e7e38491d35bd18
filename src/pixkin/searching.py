"""From the arguments of `Collection.search` to its matches: which ranking serves, and on which space and model.

What a search by text or by source needs is imported late, so that a plain search starts at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pixkin.cache import Cache
from pixkin.explore import listing
from pixkin.images.regions import Region
from pixkin.indexing.given_pictures import Source
from pixkin.progress import Progress
from pixkin.results import Matches
from pixkin.search import matching, ranking
from pixkin.selection import Filters, selected

RANKINGS = (*ranking.RANKINGS, "source")


class Question(NamedTuple):
    """The examples and the counter-examples, a `region` of the first example, and a `text`."""

    like: Sequence[Source]
    unlike: Sequence[Source]
    region: Region | None
    text: str | None


class Options(NamedTuple):
    """The options of `Collection.search`, each checked by itself."""

    k: int
    by: str
    distinct: bool
    best_tile: bool


def search(cache: Cache, question: Question, options: Options, filters: Filters, progress: Progress) -> Matches:
    """The best matches among the pictures that pass the filters."""
    catalog, (like, unlike, region, text), (k, by, distinct, best_tile) = cache.catalog, question, options
    if text is not None:
        from pixkin.search import text_ranking

        text_ranking.check_question(catalog, text, by)
    if by == "source":
        from pixkin.copies.versions import only_example, source_matches

        example = only_example(like, unlike)
        wanted, predictor = selected(cache, filters, progress), cache.any_predictor(progress)
        return source_matches(cache.keypoints(), predictor, example, region, wanted, progress, k=k, distinct=distinct)
    wanted, space = selected(cache, filters, progress), cache.space(progress)
    examples = matching.examples_of(catalog, like, unlike, region, space, with_text=text is not None)
    if not space:
        return Matches()
    model = cache.required_model(progress) if by == "class" else cache.model(space, progress)
    space = model.space if model else space
    if text is None:
        ranked = matching.by_examples(space, model if by in ("auto", "class") else None, examples, by)
    else:
        ranked = text_ranking.by_text(cache.words(space, progress), text, examples, by, progress)
    found = matching.matches(
        catalog, space, ranked, examples.sources, wanted, k=k, distinct=distinct, best_tile=best_tile
    )
    return Matches(listing.as_matches(found, cache.predictor(space, progress)))
