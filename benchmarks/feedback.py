"""One round of feedback: the top 20 are marked by their class, and the next 20 unseen results are scored."""

import numpy as np
from common import LABELLED, described, table

from pixkin.search.ranking import Query, rank


def main():
    rows = []
    for name in LABELLED:
        data, method = described(name)
        space, values, found = method.space, data.values["spectral"], []
        for query, ranked in enumerate(method.rankings(np.arange(len(values)), None, "auto")):
            right = data.classes == data.classes[query]
            seen, unhelped = np.split(ranked[ranked != query][:40], 2)
            like, unlike = (
                Query.of(values[each], space, None) for each in ([query, *seen[right[seen]]], seen[~right[seen]])
            )
            helped = space.items(rank(space, None, like, 41, "auto", unlike)[0])
            found.append([right[unhelped].mean(), right[helped[~np.isin(helped, [query, *seen])][:20]].mean()])
        before, after = np.mean(found, axis=0)
        rows.append((name, f"{before:.3f}", f"{after:.3f}", f"{after - before:+.3f}"))
    table(("precision of the next 20", "no feedback", "one round", "gain"), rows)


if __name__ == "__main__":
    main()
