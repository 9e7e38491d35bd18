import numpy as np
import pytest
from helpers import ColourWords, coloured
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixkin
from pixkin.descriptors import Block
from pixkin.explore import descriptions, traits
from pixkin.explore.titles import titles_of
from pixkin.explore.traits import Trait
from pixkin.results import Branch

# As CSS has them: red, darkorange, gold, forestgreen, teal, royalblue, purple, hotpink, saddlebrown, tan.
COLOURS = {
    "red": (255, 0, 0), "orange": (255, 140, 0), "yellow": (255, 215, 0), "green": (34, 139, 34),
    "blue-green": (0, 128, 128), "blue": (65, 105, 225), "purple": (128, 0, 128), "pink": (255, 105, 180),
    "brown": (139, 69, 19), "beige": (210, 180, 140),
}  # fmt: skip
TRAITS = [Trait(name, 0.5, (f"more {name}", f"most {name}"), (f"less {name}", f"least {name}")) for name in "abcde"]


def by_folder(collection, **cut):
    return {branch.typical[0].parent.name: branch for branch in collection.tree(**cut)[1:]}


def write(folder, make, count=8):
    folder.mkdir(parents=True)
    for number in range(count):
        noise = np.random.default_rng(number).integers(-3, 4, (96, 96, 1))
        Image.fromarray((make(number) + noise).clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")


@pytest.mark.parametrize("descriptor", ["spectral", ColourWords()])
def test_colours_are_called_as_people_call_them(tmp_path, descriptor):
    for colour in COLOURS:
        write(tmp_path / "in" / colour, lambda _, colour=colour: np.full((96, 96, 3), COLOURS[colour]))
    with pixkin.Collection(descriptor=descriptor) as collection:
        collection.index(tmp_path / "in")
        items = collection.pictures()
        known, (values,) = traits.measure(collection._catalog, [np.array([item.id for item in items])])
    for item, row in zip(items, values, strict=True):
        shares = {trait.more[0].removeprefix("more "): value for trait, value in zip(known, row, strict=True)}
        assert [colour for colour in COLOURS if shares[colour] > 0.1] == [item.path.parent.name]


def test_lines_and_light_are_called_as_they_were_drawn(collection, tmp_path):
    down, across = np.indices((96, 96, 3))[:2]
    drawn = {
        "more vertical lines": lambda number: 128 + 60 * np.sin(across / 2 + number),
        "more horizontal lines": lambda number: 128 + 60 * np.sin(down / 2 + number),
        "light at the top": lambda number: 220 + number - 2 * down,
        "dark in the middle": lambda number: np.where(np.hypot(down - 48, across - 48) < 20 + number, 20, 160),
        "darker": lambda number: np.full_like(down, 30 + number),
    }
    for words, make in drawn.items():
        write(tmp_path / "in" / words, make)
    collection.index(tmp_path / "in")
    found = by_folder(collection, clusters=5)
    assert {words: words in branch.attributes for words, branch in found.items()} == dict.fromkeys(drawn, True)


def test_a_branch_has_the_same_attributes_wherever_it_is_seen(indexed):
    root, *main = indexed.tree()
    assert root.attributes == root.distinctions == []
    for branch in main:
        opened = indexed.tree(branch.code)[0]
        (from_parent,) = (each for each in indexed.tree(branch.code[:-1], depth=1) if each.code == branch.code)
        assert branch.attributes == opened.attributes == from_parent.attributes != []
        assert opened.distinctions == []
    assert len({(*branch.attributes, *branch.distinctions) for branch in main}) == len(main)


def test_an_own_descriptor_lends_its_names(tmp_path):
    class Mean:
        name, settings, area, dtype = "mean", "1", 1024, np.float32
        blocks = (Block("ink", ["first", "second", "third"]),)

        def describe(self, picture):
            return picture.pixels.mean(axis=(0, 1))

    with pixkin.Collection(descriptor=Mean()) as collection:
        collection.index(coloured(tmp_path / "in", red=6, blue=20))
        red = by_folder(collection, clusters=2)["red"]
    assert {"higher ink: first", "the highest ink: first"} & {*red.attributes, *red.distinctions}


@given(st.integers(0, 2**32), st.integers(2, 6))
def test_every_word_holds_and_none_repeats(seed, count):
    rng = np.random.default_rng(seed)
    below = [rng.normal(rng.normal(size=5), 1, (4 * rng.integers(1, 9) + 1, 5)) for _ in range(count)]
    top, everything = np.vstack(below), rng.normal(size=(99, 5))
    found = descriptions.describe(TRAITS, everything, top, below)[1:]
    for own, described in zip(below, found, strict=True):
        words = described.attributes + described.distinctions
        assert len(set(words)) == len(words)
        for phrases, others in ((described.attributes, everything), (described.distinctions, top)):
            for how, name in map(str.split, phrases):
                sign, column = 1 if how in ("more", "most") else -1, "abcde".index(name)
                assert np.mean(sign * (own[:, column] - np.median(others[:, column])) > 0) >= 0.75
                if how in ("most", "least"):
                    assert own is max(below, key=lambda each: sign * np.median(each[:, column]))


def test_of_two_dark_branches_one_is_the_darkest():
    below = [np.full((9, 1), level) for level in (-9.0, -5.0)]
    found = descriptions.describe(TRAITS[:1], np.zeros((9, 1)), np.vstack(below), below)
    assert found == [(["less a"], []), (["less a"], ["least a"]), (["less a"], ["most a"])]


def test_the_legend_goes_by_words_and_a_picture(indexed):
    plane, main = indexed.plane(), indexed.tree()[1:]
    assert plane.codes == [branch.code for branch in main] and len(set(plane.legend)) == len(main)
    for number, branch in enumerate(main):
        members = {path.id for path in indexed.members(branch.code)}
        assert plane.legend[number].startswith(branch.attributes[0]) and plane.typical[number] in members
        assert {item for item, group in zip(plane.ids, plane.groups, strict=True) if group == number} == members
    assert indexed.plane(colour="label").codes == []


def test_legends_are_as_short_as_tells_them_apart():
    said = [("cats", "dark"), ("dogs", "dark"), ("dogs", "light"), ("pets", "red"), (None,), (None,)]
    main = [Branch("0", 7, 0, [], {}, list(words), [], name, "") for name, *words in said]
    assert titles_of(main, "pets") == ["cats", "dogs, dark", "dogs, light", "red", "7 pictures (1)", "7 pictures (2)"]


def test_a_name_that_most_branches_have_leads_no_title():
    words = [("views from above", "darker"), ("views from above", "lighter"), ("views from above", "greyer")]
    cut = [Branch("", 7, 0, [], {}, [word], [], name, "") for name, word in (*words, ("harbours", "more blue"))]
    assert titles_of(cut) == ["darker", "lighter", "greyer", "harbours"]
    assert titles_of(cut[:1]) == ["views from above"]
