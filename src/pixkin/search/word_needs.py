"""What it takes to give a collection the model that reads text."""

from pixkin.descriptors.naming import get_descriptor
from pixkin.descriptors.needs import requirements
from pixkin.descriptors.sums import Sum
from pixkin.parallel import worker_count
from pixkin.results import WordNeeds
from pixkin.store.catalog import Catalog

# Seconds of one core, from docs/descriptors.md and docs/benchmarks.md: 60 ms for siglip, and up to 11 to read a file.
_SECONDS_A_PICTURE = 0.07


def word_needs(catalog: Catalog, device: str) -> WordNeeds:
    """For a collection whose descriptor reads no text. Nothing is downloaded, loaded or written."""
    model = get_descriptor("siglip", device)
    needs, live = requirements(model), catalog.items.live()
    (table,) = Catalog(catalog.database, model).parts
    left = len(table.undescribed(live)) if table.exists() else len(live)
    seconds = left * _SECONDS_A_PICTURE / worker_count(None)
    return WordNeeds(
        Sum([catalog.chosen, model]), needs.installed, needs.download_bytes, len(live) - left, left, seconds
    )
