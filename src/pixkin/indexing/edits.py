"""Deciding whether a label stays with a file whose bytes have changed."""

from pixkin.descriptors.sketch import resemblance
from pixkin.store.annotations import Subject
from pixkin.store.catalog import Catalog

_STILL_THE_PICTURE = 0.8


def carry_labels(catalog: Catalog) -> None:
    """Give each file that was edited in place the label that it had.

    If the old or the new bytes are also known elsewhere, this may be an edit beside its backup, or an unrelated
    picture that took over the name, as when files are renumbered. Then the pictures themselves decide.
    """
    edits = catalog.files.edits()
    if not edits:
        return
    items = catalog.items.whole(content for edit in edits for content in edit)
    by_item = catalog.annotations.labels_of(items.values())
    labels = {content: by_item[item] for content, item in items.items() if item in by_item}
    edits = [(content, previous) for content, previous in edits if previous in labels]
    holders = catalog.files.holders([content for edit in edits for content in edit])
    carried, spent = {}, set()
    for content, previous in edits:
        if content in labels and holders[content] > 1:
            continue  # the label that another file shows must not change
        plain_edit = not holders[previous] and holders[content] == 1 and content not in labels
        if plain_edit or _alike(catalog, items[content], items[previous]):
            carried[content] = labels[previous]
            if not holders[previous]:
                spent.add(previous)
    values = dict.fromkeys(spent) | carried
    catalog.annotations.write({Subject(items[content]): label for content, label in values.items()})
    catalog.files.settle_edits()


def _alike(catalog: Catalog, first: int, second: int) -> bool:
    if catalog.sketches.undescribed([first, second]):
        return False
    return resemblance(*catalog.sketches.get([first, second])) >= _STILL_THE_PICTURE
