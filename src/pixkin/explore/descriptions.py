"""Plain words for how some pictures differ from others. Pictures come as (pictures, traits), from `traits.measure`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Floats
from pixkin.explore.traits import Trait

_QUARTILES = (0.25, 0.5, 0.75)  # a word must hold for three pictures in four
_WEAKEST = 0.25  # of a visible difference, for those three: or a speck of green would be "more green" than none
_SIDE_BY_SIDE = 0.5  # of a visible difference can still be seen between branches that are shown together
_MOST_ATTRIBUTES, _MOST_DISTINCTIONS = 3, 2


class _Claim(NamedTuple):
    """That trait number `column` is higher (`sign` 1) or lower (-1). `words` are its comparative and superlative."""

    column: int
    sign: int
    family: str
    words: tuple[str, str]
    leads: bool = False


class Description(NamedTuple):
    """How a branch differs from the whole collection, and from the other branches of its cut."""

    attributes: list[str]
    distinctions: list[str]


def attributes(traits: Sequence[Trait], own: Floats, everything: Floats) -> list[str]:
    """How some pictures differ from the whole collection, the most telling word first."""
    return [claim.words[0] for claim in _one_each(_claims(traits, own, everything))]


def describe(traits: Sequence[Trait], everything: Floats, top: Floats, below: Sequence[Floats]) -> list[Description]:
    """Describe a node `top`, then the branches `below` that make it up."""
    said = [_one_each(_claims(traits, own, everything))[:_MOST_ATTRIBUTES] for own in (top, *below)]
    apart = [[], *_distinctions(traits, top, below, said[1:])]
    return [Description([claim.words[0] for claim in own], more) for own, more in zip(said, apart, strict=True)]


def _distinctions(
    traits: Sequence[Trait], top: Floats, below: Sequence[Floats], said: Sequence[list[_Claim]]
) -> Iterator[list[str]]:
    """For each branch, how it differs from the median picture of `top`, in other families than were `said` of it.

    What a branch has clearly the most or the least of comes first, as a superlative, since no other can share that.
    If all that was said holds for another branch too, smaller differences count, and a superlative may return to a
    family: of two dark branches, one is "the darkest".
    """
    medians, told = np.array([np.median(own, axis=0) for own in below]), [set(each) for each in said]
    finer = [trait._replace(visible=trait.visible * _SIDE_BY_SIDE) for trait in traits]
    for number, own in enumerate(below):
        gaps, chosen = medians[number] - np.delete(medians, number, axis=0), []
        families, is_vague = {claim.family for claim in said[number]}, sum(told[number] <= each for each in told) > 1
        for claim in _claims(finer if is_vague else traits, own, top):
            leads = bool(np.all(claim.sign * gaps[:, claim.column] > finer[claim.column].visible))
            if claim.family not in families or (leads and is_vague and claim.words[0] != claim.words[1]):
                chosen.append(claim._replace(leads=leads))
        best = _one_each(sorted(chosen, key=lambda claim: not claim.leads))[:_MOST_DISTINCTIONS]
        yield [claim.words[claim.leads] for claim in best]


def _claims(traits: Sequence[Trait], own: Floats, others: Floats) -> list[_Claim]:
    """Where most of `own` lie on one side of the median of `others`, and half of them visibly so.

    What is rarest among the others comes first.
    """
    (low, middle, high), usual = np.quantile(own, _QUARTILES, axis=0), np.median(others, axis=0)
    rarity = np.abs(np.sign(middle - others).mean(axis=0))
    claims = []
    for column in np.argsort(-rarity, kind="stable").tolist():
        trait = traits[column]
        for sign, weakest, words in ((1, low, trait.more), (-1, high, trait.less)):
            least, typical = (sign * (each[column] - usual[column]) for each in (weakest, middle))
            if words and least > _WEAKEST * trait.visible and typical > trait.visible:
                claims.append(_Claim(column, sign, trait.family, words))
    return claims


def _one_each(claims: Sequence[_Claim]) -> list[_Claim]:
    """The first claim of each family."""
    firsts: dict[str, _Claim] = {}
    for claim in claims:
        firsts.setdefault(claim.family, claim)
    return list(firsts.values())
