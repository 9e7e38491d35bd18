"""A short line for each branch of a cut, by which people can tell it from the others."""

from collections import Counter
from collections.abc import Sequence

from pixkin.results import Branch
from pixkin.text import counted


def titles_of(cut: Sequence[Branch], common: str | None = None) -> list[str]:
    """A different line for each branch: its name or first attribute, and more where that does not tell it.

    `common` is the name of all the pictures together. It tells no branch, nor does a name that most of them have.
    """
    names = Counter(branch.name for branch in cut)

    def all_words(branch: Branch) -> list[str]:
        is_telling = branch.name != common and names[branch.name] <= max(1, len(cut) / 2)
        name = [branch.name] if branch.name and is_telling else []
        return [*name, *branch.attributes, *branch.distinctions] or [counted(branch.size, "picture")]

    words = list(map(all_words, cut))

    def shortest(own: list[str]) -> str:
        enough = (count for count in range(1, len(own)) if sum(other[:count] == own[:count] for other in words) == 1)
        return ", ".join(own[: next(enough, None)])

    lines = list(map(shortest, words))
    uses = Counter(lines)
    return [line if uses[line] == 1 else f"{line} ({lines[: at + 1].count(line)})" for at, line in enumerate(lines)]
