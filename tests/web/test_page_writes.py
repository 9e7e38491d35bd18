"""The page acts on what it shows: a write says what was seen, counts once, fails visibly, and can be undone."""

import re

import pytest
from browsing import button, drag, expect, set_hidden
from helpers import eventually, fill, process


def teach(collection, samples):
    """Six labels in each of two classes. Returns the ids of the pictures that are then predicted to be cats."""
    collection.label({samples / name / f"{name}-0{n}.jpg": name for name in ("cat", "brick") for n in range(1, 7)})
    return [item.id for item in collection.pictures(predicted="cat", sort="confidence")]


def name_selection(page, name):
    page.locator(".selection-bar input").fill(name)
    page.keyboard.press("Enter")


def label_tile(page, index, name):
    page.locator(f"#tile-{index}").click(modifiers=["Control"])
    name_selection(page, name)
    expect(page.locator(".toast")).to_contain_text(f"Labelled 1 picture “{name}”")
    expect(page.locator(f"#tile-{index} .chip")).to_have_text(name)


def open_branch(visit, collection):
    branch = max(collection.tree(typical=6)[1:], key=lambda each: len(each.code))
    page = visit(collection, f"/tree?code={branch.code}&show=pictures")
    expect(page.locator("#tile-0 img")).to_be_visible()
    return page, branch


@pytest.mark.parametrize("hidden", [False, True])
def test_label_branch_after_a_rescan_labels_the_same_pictures_or_is_refused(visit, indexed, tmp_path, hidden):
    (folder := tmp_path / "more").mkdir()
    indexed.index(folder)
    page, branch = open_branch(visit, indexed)
    before, visit.refusals = set(indexed.members(branch.code)), True
    page.locator("header input").fill("these")
    fill(folder, range(300))
    if hidden:
        set_hidden(page, True)
        indexed.index()
    else:
        page.get_by_label("Rescan").click()
        expect(page.locator(".state")).to_contain_text("540 files")
        expect(page.locator(".note")).to_have_count(0)
    assert before != set(indexed.members(branch.code))
    button(page, "Label branch").click()
    expect(page.locator(".toast")).to_be_visible()
    assert set(indexed.labels()) in (set(), before)
    if not indexed.labels():
        expect(page.locator("header input")).to_have_value("these")
        now = indexed.tree(indexed.branch_of(path.id for path in branch.typical))[0]
        expect(page).to_have_url(re.compile(f"code={now.code}&"))
        if now.digest != branch.digest:
            button(page, "I have looked").click()
        button(page, "Label branch").click()
    code = re.search(r"code=([01]+)", page.url)[1]
    assert set(eventually(indexed.labels)) == set(indexed.members(code))
    assert len(before.intersection(indexed.labels())) > len(before) / 2  # the view went with its pictures


def test_accept_never_replaces_a_label(visit, indexed, samples):
    cats = teach(indexed, samples)
    page, visit.refusals = visit(indexed, "/teach?class=cat"), True
    expect(page.locator("#tile-0")).to_have_attribute("data-id", str(cats[0]))
    set_hidden(page, True)
    button(page, "Select all").click()
    expect(page.locator(".selection-bar")).to_contain_text(f"{len(cats)} selected")
    other = visit(indexed, "/teach?class=cat")
    for id in cats[:3]:
        other.locator(f".tile[data-id='{id}']").click()
    name_selection(other, "dog")
    expect(other.locator(".toast")).to_contain_text("Labelled 3 pictures")
    button(page, "Accept selected").click()
    expect(page.locator(".toast")).to_be_visible()
    expect(page.locator(f".tile[data-id='{cats[0]}']")).to_have_count(0)
    assert indexed.info().labels == {"brick": 6, "cat": 6, "dog": 3}
    expect(page.locator(".toast")).to_contain_text("The label of 3 pictures has changed")
    button(page, "Accept selected").click()
    assert eventually(lambda: indexed.info().labels["cat"] > 6) and indexed.info().labels["dog"] == 3


def test_a_lasso_says_first_how_many_labels_it_would_replace(visit, indexed, samples):
    teach(indexed, samples)
    page = visit(indexed, "/map")
    button(page, "Lasso").click()
    drag(page, ".map canvas", (0.01, 0.01), (0.99, 0.01), (0.99, 0.99), (0.01, 0.99))
    expect(page.locator(".selection-bar")).to_contain_text("240 selected12 labels would be replaced")
    indexed.label({samples / "grass" / "grass-01.jpg": "lawn"})
    expect(page.locator(".selection-bar")).to_contain_text("240 selected13 labels would be replaced")
    name_selection(page, "all")
    expect(page.locator(".toast")).to_contain_text("Labelled 240 pictures “all”, replacing 13 labels")


def test_the_selection_holds_only_what_is_in_the_list(visit, indexed, samples):
    cats = teach(indexed, samples)
    page = visit(indexed, "/teach?class=cat")
    expect(page.locator("#tile-0 img")).to_be_visible()
    button(page, "Select all").click()
    expect(page.locator(".selection-bar")).to_contain_text(f"{len(cats)} selected")
    change = indexed.label(dict.fromkeys(cats[:5], "dog")).change
    left = {item.id for item in indexed.pictures(predicted="cat")}
    expect(page.locator(".selection-bar strong")).to_have_text(f"{len(left.intersection(cats))} selected")
    page.keyboard.press("Escape")
    indexed.undo(change)
    expect(page.locator("header")).to_contain_text(f"{len(cats)} pictures")
    button(page, "Select all").click()
    expect(page.locator(".selection-bar strong")).to_have_text(f"{len(cats)} selected")
    button(page, "Accept selected").click()
    expect(page.locator(".toast")).to_contain_text(f"Labelled {len(cats)} pictures")
    assert set(indexed.labels_of(cats).values()) == {"cat"} and indexed.info().labels["cat"] == 6 + len(cats)


@pytest.mark.parametrize("delay", [0, 150])
@pytest.mark.parametrize("action", ["Accept selected", "Label branch"])
def test_a_double_click_is_one_change_and_undo_takes_it_back(visit, indexed, samples, action, delay):
    teach(indexed, samples)
    before = indexed.labels()
    if action == "Label branch":
        page = open_branch(visit, indexed)[0]
        page.locator("header input").fill("these")
    else:
        page = visit(indexed, "/teach?class=cat")
        page.locator("#tile-0 img").click()
    button(page, action).dblclick(delay=delay)
    expect(page.locator(".toast")).to_contain_text("Labelled")
    added = len(indexed.labels()) - len(before)
    button(page, "Undo").click()
    expect(page.locator(".toast")).to_contain_text(f"restored {added}")
    assert added and indexed.labels() == before
    assert [change.kind for change in indexed.history()] == ["undo", "label", "label"]


@pytest.mark.parametrize("after", ["reload", "restart", "failure"])
def test_undo_takes_back_that_very_change(visit, indexed, after):
    page = visit(indexed)
    label_tile(page, 0, "earlier")
    label_tile(page, 1, "mine")
    other = visit.restart() if after == "restart" else visit(indexed)
    label_tile(other, 2, "another tab's")
    if after == "reload":
        page.reload()
    if after == "failure":
        visit.refusals = True
        page.route("**/undo", lambda route: route.abort(), times=1)
        page.keyboard.press("Control+z")
        expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.locator("#tile-2 .chip")).to_have_text("another tab's")
    page.keyboard.press("Control+z")
    expect(page.locator(".toast")).to_contain_text("Undid “Labelled 1 picture as mine”")
    assert indexed.info().labels == {"earlier": 1, "another tab's": 1}


def test_undo_waits_for_a_change_that_is_on_its_way(visit, indexed):
    page, held = visit(indexed), []
    label_tile(page, 0, "earlier")
    page.route("**/api/labels", lambda route: held.append(route))
    page.locator("#tile-1").click(modifiers=["Control"])
    name_selection(page, "slow")
    page.keyboard.press("Control+z")
    eventually(lambda: page.evaluate("1") and held)[0].continue_()  # Playwright runs handlers only during a call
    expect(page.locator(".toast")).to_contain_text("Undid “Labelled 1 picture as slow”")
    assert indexed.info().labels == {"earlier": 1}


def test_a_tab_with_no_change_of_its_own_names_the_latest_before_undoing_it(visit, indexed, samples):
    process("label", "cat", samples / "cat" / "cat-01.jpg")
    page = visit(indexed)
    expect(page.locator("#tile-0")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(page.locator(".toast")).to_contain_text("The latest change was “Labelled 1 picture as cat”")
    assert indexed.labels()
    button(page, "Undo that").click()
    eventually(lambda: not indexed.labels())


def test_a_change_that_cannot_be_undone_does_not_block_the_ones_before(visit, indexed):
    page, visit.refusals = visit(indexed), True
    label_tile(page, 0, "erased")
    indexed.forget(history=True)
    page.keyboard.press("Control+z")
    expect(page.get_by_role("alert")).to_contain_text("There is no change")
    page.keyboard.press("Control+z")
    expect(page.locator(".toast")).to_have_text("There is nothing to undo")


@pytest.mark.chromium_only
def test_a_write_whose_answer_was_lost_counts_once_and_can_be_undone(visit, indexed):
    page, visit.refusals = visit(indexed), True
    page.route("**/api/labels", lambda route: (route.fetch(), route.abort()), times=1)
    page.locator("#tile-0").click(modifiers=["Control"])
    name_selection(page, "once")
    button(page, "Try again").click()
    expect(page.locator(".toast")).to_contain_text("Labelled 1 picture “once”")
    assert len(indexed.history()) == 1
    button(page, "Undo").click()
    eventually(lambda: not indexed.labels())


def test_a_failed_save_shows_over_the_details_and_keeps_the_text(visit, indexed):
    page, visit.refusals = visit(indexed, "/?view=1"), True
    page.route("**/api/labels", lambda route: route.fulfill(status=409, json={"detail": "It is busy."}), times=1)
    page.locator("dialog input").fill("typed")
    button(page, "Save").click()
    expect(page.locator("dialog").get_by_role("alert")).to_have_text("It is busy.")
    page.get_by_label("Dismiss").click()  # which fails if anything covers it
    indexed.label({1: "meanwhile"})
    expect(page.locator("dialog")).to_contain_text("Labelled “meanwhile”")
    expect(page.locator("dialog input")).to_have_value("typed")
    button(page, "Save").click()
    expect(page.locator("dialog")).to_contain_text("Labelled “typed”")
    button(page, "Undo").click()
    expect(page.locator("dialog input")).to_have_value("meanwhile")


def test_remove_label_claims_nothing_of_predictions(visit, indexed, samples):
    teach(indexed, samples)
    page = visit(indexed, "/teach?class=cat")
    page.locator("#tile-0 img").click()
    expect(button(page, "Remove label")).to_be_disabled()
    page.get_by_role("link", name="Search").click()
    page.get_by_label("Folder", exact=True).select_option(label=f"{samples.name}/cat")
    expect(page.locator("header")).to_contain_text("24 pictures")
    page.locator(".grid").press("Control+a")
    button(page, "Remove label").click()
    expect(page.locator(".toast")).to_contain_text("Took the label off 6 pictures")
