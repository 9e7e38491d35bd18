"""Names for branches. A name claims that most of the branch shows that thing, so in doubt there is none."""

from collections import Counter

from pixkin.arrays import Ints
from pixkin.progress import Progress
from pixkin.store.catalog import Catalog

_MOST = 0.7  # of a branch's pictures must bear a name out


class Namer:
    """Names the branches of one collection, whose `classes` have so many labels each."""

    def __init__(self, catalog: Catalog, classes: Counter[str], progress: Progress) -> None:
        self._catalog = catalog

    def name(self, sample: Ints, size: int, labels: Counter[str]) -> str | None:
        """The name of a branch of `size` pictures with these `labels`, of which `sample` is a fair sample of items."""
        return next((name for name, count in labels.items() if count >= _MOST * size), None)
