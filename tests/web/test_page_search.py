"""The Search view in a browser: words, the offer of their model, filters, tiles and sources."""

import re
import threading

import pytest
from browsing import button, drag, expect
from descriptors.test_hub import hub  # noqa: F401
from helpers import ColourWords, coloured, fill, picture, scene, versions
from PIL import Image

import pixkin
from pixkin.descriptors.siglip import Siglip

PHONE = {"width": 390, "height": 780}


def names(page, expected):
    """Wait until the grid has just these, in this order."""
    expect(page.locator(".tile")).to_have_count(len(expected))
    for index, name in enumerate(expected):
        expect(page.locator(f"#tile-{index}")).to_have_attribute("title", name)


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


@pytest.fixture
def few(collection, tmp_path):
    fill(tmp_path / "in", range(6))
    collection.index(tmp_path / "in")
    return collection


def test_words_alone_with_marks_and_with_filters(visit, tmp_path):
    with pixkin.Collection(descriptor=ColourWords()) as collection:
        collection.index(coloured(tmp_path / "in", red=3, blue=3))
        page = visit(collection)
        enter(page, "Words", "something blue")
        best = collection.search(text="something blue")[0]
        expect(page.locator("#tile-0 .score")).to_have_text(f"{best.similarity:.3f}")
        expect(page.locator("#tile-0")).to_have_attribute("data-id", str(best.id))
        expect(page.get_by_text("Something always comes first")).to_be_visible()
        expect(page.get_by_label("Words", exact=True)).to_be_focused()
        expect(page.locator(".model-offer")).to_be_hidden()
        for side in ("More like this", "Less like this"):
            first = page.locator("#tile-0").get_attribute("data-id")
            page.locator("#tile-0").hover()
            page.locator("#tile-0").get_by_label(side).click()
            expect(page.locator(f".tile[data-id='{first}']")).to_have_count(0)
        page.get_by_label("Folder", exact=True).select_option(label="in/red")
        expect(page.locator(".tile")).to_have_count(3)
        page.set_viewport_size(PHONE)
        page.reload()
        expect(page.get_by_label("Words", exact=True)).to_have_value("something blue")
        expect(page.locator(".example")).to_have_count(2)
        for example in page.locator(".example").all():
            expect(example).to_be_in_viewport(ratio=1)
            assert example.bounding_box()["height"] >= 48


def test_one_click_adds_the_model_through_a_failure_and_a_restart(visit, few, hub, monkeypatch):  # noqa: F811
    go_on, calls, describe = threading.Event(), [], Siglip.describe

    def slowed(self, picture):
        calls.append(picture.width)
        if calls.count(96) > 3:
            go_on.wait(60)
        return describe(self, picture)

    monkeypatch.setattr(Siglip, "describe", slowed)
    page = visit(few)
    enter(page, "Words", "a cat")
    offer = page.locator(".model-offer")
    expect(offer).to_contain_text(re.compile(r"\d MB will be downloaded.*6 pictures should take under a minute"))
    assert not hub.asked
    hub.status = 503
    button(page, "Add the model").click()
    expect(offer).to_contain_text("the hub answered 503")
    hub.status = None
    button(page, "Try again").click()
    expect(offer).to_contain_text("Describing")
    other = visit(few, "/search?like=1")
    expect(other.locator(".tile")).to_have_count(5)
    expect(other.get_by_text("Still indexing")).to_have_count(0)
    other.close()
    threading.Timer(1, go_on.set).start()  # by then the server is stopping
    visit.restart().close()
    expect(offer).to_contain_text("stopped before the end")
    button(page, "Continue").click()
    expect(page.locator(".tile .score")).to_have_count(6)
    expect(offer).to_be_hidden()
    assert few.reads_text


def test_a_missing_extra_is_named_before_any_download(visit, few, hub, monkeypatch):  # noqa: F811
    with monkeypatch.context() as without:
        without.setattr(Siglip, "libraries", ("no_such_library",))
        page = visit(few, "/search?text=cat")
        expect(page.locator(".model-offer")).to_contain_text('pip install ".[neural]"')
        expect(button(page, "Add the model")).to_have_count(0)
    button(page, "Check again").click()
    expect(button(page, "Add the model")).to_be_visible()
    assert not hub.asked


def test_filters_and_order_are_in_the_address(visit, collection, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for seed, (name, year) in enumerate({"sea-a": 2023, "sea-b": 2021, "hill": 2022, "sea-c": 2019}.items()):
        (exif := Image.Exif()).get_ifd(0x8769)[0x9003] = f"{year}:06:01 12:00:00"
        picture(seed).save(folder / f"{name}.jpg", exif=exif)
    collection.index(folder)
    collection.label({folder / "sea-b.jpg": "wet"})
    visit.refusals = True
    page = visit(collection)
    page.get_by_label("Order").select_option(label="Time taken")
    names(page, ["sea-c.jpg", "sea-b.jpg", "hill.jpg", "sea-a.jpg"])
    enter(page, "Name", "sea")
    enter(page, "Taken from", "soon")
    expect(page.locator(".grid")).to_contain_text("soon")
    enter(page, "Taken from", "2020")
    button(page, "Reversed").click()
    page.reload()
    names(page, ["sea-a.jpg", "sea-b.jpg"])
    button(page, "Unlabelled").click()
    names(page, ["sea-a.jpg"])
    button(page, "Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a table").click()
    assert re.findall(r"[\w-]+\.jpg", download.value.path().read_text()) == ["sea-a.jpg"]
    page.go_back()
    names(page, ["sea-a.jpg", "sea-b.jpg"])
    hill = collection.pictures(name="hill.jpg")[0].id
    names(visit(collection, f"/search?like={hill}&until=2022&sort=taken"), ["sea-c.jpg", "sea-b.jpg"])


def test_the_best_tile_of_each_picture(visit, collection, tmp_path):
    for seed, path in enumerate(fill(tmp_path / "in", range(2))):
        scene(seed, (512, 512)).save(path)
    collection.index(tmp_path / "in", tiles=256)
    tile = collection.pictures(name="0.jpg")[-1]
    page = visit(collection, f"/search?like={tile.id}")
    expect(page.locator(".tile")).to_have_count(7)
    button(page, "Best tile of each picture").click()
    expect(page.locator(".tile")).to_have_count(2)
    drag(page, ".region-picker", (0.25, 0.25), (0.75, 0.75))
    expect(page).to_have_url(re.compile(r"region=3[12]\d,3[12]\d,12\d,12\d"))


def test_the_source_of_a_picture_and_of_an_upload(visit, collection, tmp_path):
    collection.index(versions(tmp_path / "in"))
    scene(1).crop((120, 60, 270, 180)).save(tmp_path / "part.png")
    scene(2).save(tmp_path / "stranger.png")
    page = visit(collection, f"/search?like={collection.pictures(name='crop.png')[0].id}")
    button(page, "Find the source").click()
    expect(page.locator(".source").first).to_contain_text(re.compile(r"photo.*150 . 100 at 0, 0"))
    frame, box = (page.locator(f".source {part}").first.bounding_box() for part in (".source-picture", ".region"))
    assert (box["x"], box["width"]) == pytest.approx((frame["x"], frame["width"] / 2), abs=2)
    for name, expected in (("part", r"other\.pngAbout 150 . 120 at 120, 60"), ("stranger", "No source found")):
        page.locator("input[type=file]").set_input_files(tmp_path / f"{name}.png")
        button(page, "Find the source").click()
        expect(page.locator("main")).to_contain_text(re.compile(expected))


def test_a_click_drops_the_name_and_filters_that_leave_nothing_can_be_cleared(visit, few):
    page = visit(few, "/search?name=0.jpg")
    page.locator("#tile-0[data-id]").click()
    expect(page.locator(".tile .score")).to_have_count(5)
    expect(page.get_by_text("its scores are not in order")).to_be_visible()
    enter(page, "Name", "absent")
    button(page, "Clear the filters").click()
    expect(page.locator(".tile .score")).to_have_count(5)
    expect(page.get_by_label("Name", exact=True)).to_have_value("")
    enter(page, "Name", "absent")
    expect(page.locator(".notice")).to_contain_text("Nothing passes the filters")
    button(page, "Find the source").click()
    expect(page.locator(".notice")).to_contain_text("No source passes the filters")
    button(page, "Clear the filters").click()
    expect(page).not_to_have_url(re.compile("name="))


def test_sorting_a_search_by_words_keeps_to_the_best(visit, tmp_path):
    with pixkin.Collection(descriptor=ColourWords()) as collection:
        collection.index(coloured(tmp_path / "in", red=24, blue=8))
        page = visit(collection, "/search?text=red&sort=name")
        expect(page.locator("header")).to_contain_text("the best 24, sorted by name")
        shown = {int(tile.get_attribute("data-id")) for tile in page.locator(".tile[data-id]").all()}
        assert shown and shown <= {item.id for item in collection.pictures(under=tmp_path / "in" / "red")}


@pytest.mark.chromium_only
def test_text_that_comes_with_a_picture_of_itself_is_pasted_as_text(visit, few):
    page = visit(few, "/search")
    uploads = page.get_by_label("Words", exact=True).evaluate(
        """async (field) => {
            const [sent, original] = [[], window.fetch];
            window.fetch = (address, options) => (sent.push(address), original(address, options));
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", "gull");
            clipboardData.items.add(new File(["cell"], "image.png", { type: "image/png" }));
            field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
            await new Promise((resolve) => setTimeout(resolve));
            return sent.filter((address) => address.includes("uploads"));
        }"""
    )
    assert uploads == []
