"""The map and the tree go by pictures and plain words."""

from browsing import button, expect


def test_a_selection_is_seen_first_and_outlasts_a_change_of_colour(visit, indexed, samples):
    indexed.label({path: path.stem for path in samples.glob("*/*-0[12].jpg")}, learn=False)
    page = visit(indexed, "/map")
    page.locator(".map canvas").press("Space")
    expect(page.locator(".selection-bar")).to_contain_text("240 selected")
    expect(page.locator(".selection-bar")).to_contain_text("20 labels would be replaced")
    expect(page.locator(".tray img")).to_have_count(48)
    button(page, "Leave out").first.click()
    expect(page.locator(".selection-bar")).to_contain_text("239 selected")
    button(page, "Zoom in").click()
    page.locator(".map canvas").press("Space")
    in_sight = page.locator(".selection-bar strong").inner_text()
    assert in_sight != "240 selected"
    page.get_by_label("Colour").select_option("label")
    expect(entries := page.locator(".legend button")).to_have_count(21)
    expect(page.locator(".selection-bar strong")).to_have_text(in_sight)
    page.locator(".map canvas").press("Space")
    expect(page.locator(".selection-bar strong")).to_have_text(in_sight)
    expect(page.get_by_role("link", name="Factors")).to_have_attribute("href", "/map?x=1&y=2&colour=label")
    inks = entries.evaluate_all("all => all.map((each) => each.style.getPropertyValue('--ink-of-group'))")
    assert len(set(inks)) == 21


def test_a_branch_keeps_its_title_and_shows_no_code(visit, indexed):
    page, branch = visit(indexed, "/tree"), indexed.tree()[1]
    part = indexed.tree(branch.code)[1]
    page.locator(".branch").first.click()
    expect(page.locator("h1")).to_have_text(branch.title)
    page.get_by_role("link", name="Branches", exact=True).click()
    page.locator(".branch").first.click()
    expect(page.locator("h1")).to_have_text(part.title)
    expect(page.locator(".crumbs a")).to_have_text(["Everything", branch.title])
    expect(page.locator(".lead")).to_contain_text(f"Against all pictures: {part.attributes[0]}")
