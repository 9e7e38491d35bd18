"""What marks do to a list: one counter-example, one further example, and a whole round of 20 marks."""

import numpy as np
from common import LABELLED, described, table

from pixkin.search.ranking import Query, rank

SHOWN = 20


def before_and_after(data, space, query, listed, like, unlike):
    """How many of the first 20 images that bear no mark are right, in `listed` and once the marks are made."""
    marked = [query, *like, *unlike]
    examples, against = (Query.of(data.values["spectral"][each], space, None) for each in ([query, *like], unlike))
    refined = space.items(rank(space, None, examples, SHOWN + len(marked), "auto", against)[0])
    return [
        np.sum(data.classes[each[~np.isin(each, marked)][:SHOWN]] == data.classes[query]) for each in (listed, refined)
    ]


def change(counts):
    gains = np.diff(counts)
    return f"{gains.mean():+.2f}", f"{np.mean(gains <= -3):.1%}"


def main():
    single, whole = [], []
    for name in LABELLED:
        data, method = described(name)
        minus, plus, rounds = [], [], []
        for query, listed in enumerate(method.rankings(np.arange(len(data.classes)), None, "auto")):
            seen = listed[listed != query][:SHOWN]
            is_right = data.classes[seen] == data.classes[query]
            right, wrong = seen[is_right], seen[~is_right]
            if len(wrong):
                minus.append(before_and_after(data, method.space, query, listed, [], wrong[:1]))
            if len(right):
                plus.append(before_and_after(data, method.space, query, listed, right[-1:], wrong[:0]))
            rounds.append(before_and_after(data, method.space, query, listed, right, wrong))
        single.append((name, *change(minus), *change(plus)))
        before, after = np.mean(rounds, axis=0) / SHOWN
        whole.append((name, f"{before:.3f}", f"{after:.3f}", f"{after - before:+.3f}"))
    table(("right of the first 20", "one minus", "lose 3 or more", "one plus", "lose 3 or more"), single)
    table(("precision of the next 20", "no feedback", "one round", "gain"), whole)


if __name__ == "__main__":
    main()
