"""Groups of pictures that are one photograph, edited, or frames of one burst.

A group grows from its likeliest source, and takes only what agrees with that very picture, so it cannot drift through
a chain of look-alikes.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Floats
from pixkin.copies.keypoint_index import Answer, KeypointIndex, failures, files_by_item
from pixkin.copies.pairs import Judge, Link
from pixkin.copies.views import UNAVAILABLE, one_opencv_thread
from pixkin.errors import ImageError
from pixkin.progress import Progress, silent
from pixkin.search.space import Space
from pixkin.store.annotations import Subject
from pixkin.store.filters import EVERYTHING, Filter
from pixkin.store.items import Record

SOURCE, SAME_BYTES = "the likeliest source", "the same bytes"


class Relative(NamedTuple):
    """A file of a group, and how it differs from the group's first, in plain words."""

    record: Record
    relation: str


def related_groups(
    index: KeypointIndex, space: Space, wanted: Filter = EVERYTHING, progress: Progress = silent
) -> Answer[list[Relative]]:
    """The groups among the files that pass `wanted`, each with its likeliest source first. No file is in two.

    Files with the same bytes are related too. Those that are not as they were indexed are left out, and reported.
    """
    wanted = index.catalog.items.by_files(wanted)
    judge = Judge(index, wanted)
    links: dict[int, dict[int, Link]] = defaultdict(dict)
    for link in judge.links(space, progress):
        links[link.first][link.second], links[link.second][link.first] = link, link.reversed()
    progress("Forming groups", 0, None)
    with one_opencv_thread():
        groups = list(_grown(links, judge))
    grouped = {item for group in groups for item in group}
    groups += [{item: SOURCE} for item in index.catalog.items.repeated().tolist() if item not in grouped]
    files = files_by_item(index.catalog, [item for group in groups for item in group], wanted)
    found = []
    for group in groups:
        members: list[Relative] = []
        for item, words in group.items():
            for file in files.get(item, []):
                if file.status():
                    members.append(Relative(file, SAME_BYTES if members and words == SOURCE else words))
                else:
                    judge.unread += failures([file], ImageError(UNAVAILABLE))
        if len(members) > 1 and members[0].relation == SOURCE:
            found.append(members)
    return Answer(sorted(found, key=lambda members: members[0].record.path), judge.unread)


def _grown(links: dict[int, dict[int, Link]], judge: Judge) -> Iterator[dict[int, str]]:
    """Each group's items, with their words. The items that are least often the edit of a pair lead first."""
    edits = Counter(link.first for each in links.values() for link in each.values() if link.relation.source)
    free = set(links)
    for leader in sorted(links, key=lambda item: (edits[item], -len(links[item]), item)):
        if leader not in free:
            continue
        members: dict[int, Link] = {}
        waiting: deque[tuple[int, Floats]] = deque([(leader, np.eye(3))])
        seen = {leader}
        while waiting:
            start, to_start = waiting.popleft()
            for item, step in links[start].items():
                if item not in free or item in seen:
                    continue
                seen.add(item)
                if any(Subject.pair(item, other) in judge.marks for other in (leader, *members)):
                    continue
                if link := links[leader].get(item) or judge.link(leader, item, step.transform @ to_start):
                    members[item] = link
                    waiting.append((item, link.transform))
        members = _without_filled_forms(members, judge)
        free -= {leader, *members}
        if members:
            yield {leader: SOURCE} | {item: link.relation.words[1] for item, link in members.items()}


def _without_filled_forms(members: dict[int, Link], judge: Judge) -> dict[int, Link]:
    """A leader on which two members have written different things is a template, and what fills it in is no edit."""
    filled = [link for link in members.values() if link.relation.filled[1]]
    for link in filled[1:]:
        if not judge.link(filled[0].second, link.second, link.transform @ np.linalg.inv(filled[0].transform)):
            return {item: link for item, link in members.items() if not link.relation.filled[1]}
    return members
