"""Finding what a picture was made from, and the pictures that are edits of one another."""

import os
import shutil

import cv2
import numpy as np
import pytest
from helpers import encoded, scene
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pixkin.cache import Cache
from pixkin.copies import keypoints
from pixkin.copies.keypoint_index import KeypointIndex
from pixkin.copies.keypoints import Keypoints, fit_transform
from pixkin.copies.pairs import kin_pairs
from pixkin.copies.postings import Postings
from pixkin.copies.related import SAME_BYTES, SOURCE, related_groups
from pixkin.copies.sources import find_sources
from pixkin.copies.views import moved
from pixkin.errors import CollectionError, ImageError
from pixkin.store.annotations import DIFFERENT, Subject
from pixkin.store.filters import Filter
from pixkin.store.keypoint_table import KeypointTable


def bill(*sums):
    draw, font = ImageDraw.Draw(page := Image.new("RGB", (800, 1100), "white")), ImageFont.load_default(22)
    draw.rectangle((0, 0, 800, 120), fill="navy")
    for line, text in enumerate(["Water rates", "Standing charge", "Meter reading", "Sewerage", "Amount payable"] * 2):
        draw.text((60, 200 + 70 * line), f"{line + 1}. {text}", "black", font)
    for line, text in enumerate(sums):
        draw.text((640, 200 + 70 * line), text, "black", font)
    return page


def captioned(image):
    draw = ImageDraw.Draw(image := image.copy())
    draw.rectangle((0, 170, 300, 200), fill="black")
    draw.text((80, 175), "A caption", "white", ImageFont.load_default(18))
    return image


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "pictures").mkdir()
    return made


@pytest.fixture
def holding(collection, folder):
    """Index these pictures as well, and return a new index of the collection's keypoints."""

    def add(**pictures):
        for name, image in pictures.items():
            image.save(folder / f"{name}.png")
        collection.index(folder)
        return KeypointIndex(collection._catalog)

    return add


@pytest.fixture
def index(holding):
    return holding(**{name: scene(seed) for seed, name in enumerate("abcd")})


def name_of(record):
    return os.fsdecode(record.name).partition(".")[0]


def sources(index, image, **options):
    return [name_of(each.record) for each in find_sources(index, encoded(image, "JPEG", quality=85), **options)]


def groups(index):
    found = related_groups(index, Cache(index.catalog).space())
    return [[(name_of(record), words) for record, words in group] for group in found]


def stages(index):
    seen = []
    index.voters(progress=lambda stage, done, total: seen.append((stage, total)))
    return dict(seen)


@pytest.mark.parametrize(
    ("edit", "region"),
    [
        (lambda image: image.crop((120, 40, 270, 140)), (120, 40, 150, 100)),
        (lambda image: ImageOps.mirror(image.crop((20, 90, 140, 190))).resize((360, 300)), (20, 90, 120, 100)),
        (lambda image: ImageOps.pad(image.crop((100, 0, 300, 150)), (390, 844)), (100, 0, 200, 150)),
        (lambda image: image.rotate(90, expand=True).convert("L"), (0, 0, 300, 200)),
        (lambda image: image.rotate(7, Image.Resampling.BICUBIC, expand=True), (0, 0, 300, 200)),
        (captioned, (0, 0, 300, 200)),
    ],
)
def test_an_edit_finds_its_source_and_the_region(index, edit, region):
    (found,) = find_sources(index, encoded(edit(scene(1)), "JPEG", quality=85))
    assert name_of(found.record) == "b"
    assert found.region == pytest.approx(region, abs=2)


def test_the_region_is_in_upright_pixels_at_full_size(holding, folder):
    large, exif = scene(9, (2400, 1600)), Image.Exif()
    exif[274] = 6
    large.rotate(90, expand=True).save(folder / "large.jpg", exif=exif)
    (found,) = find_sources(holding(), large, (1200, 400, 1000, 800))
    assert found.region == pytest.approx((1200, 400, 1000, 800), abs=4)


def test_unrelated_and_featureless_queries_have_no_source(index):
    blank = [Image.new("RGB", size, "teal") for size in ((300, 200), (1, 1), (3000, 1), (2, 900))]
    for image in [scene(7), scene(8, (4000, 3)), *blank]:
        assert sources(index, image) == []
    with pytest.raises(ImageError):
        find_sources(index, b"no picture")


@pytest.mark.parametrize("box", [(20, 20, 280, 180), (90, 50, 210, 150)])
def test_a_shared_frame_is_no_source_and_no_relation(holding, box):
    def framed(seed):
        (frame := scene(0)).paste(scene(seed).crop(box), box)
        return frame

    index = holding(a=framed(1), b=framed(2))
    assert (sources(index, framed(3)), sources(index, framed(2)), groups(index)) == ([], ["b"], [])


def test_a_photo_in_place_of_a_plain_one_is_no_caption(holding):
    def framed(inner):
        (frame := scene(0)).paste(inner, (80, 50))
        return frame

    index = holding(a=framed(Image.new("RGB", (140, 100), "white")))
    assert sources(index, framed(scene(1, (140, 100)))) == []


def test_bills_on_one_form_are_told_apart(holding):
    index = holding(may=bill("41.20", "17.05"), june=bill("41.20", "62.05"))
    assert sources(index, bill("41.20", "62.05").resize((600, 825))) == ["june"]
    assert sources(index, bill("41.20", "94.05")) == sources(index, bill()) == groups(index) == []
    assert groups(holding(blank=bill())) == []


def letter(amount):
    draw, font = ImageDraw.Draw(page := Image.new("RGB", (800, 1100), "white")), ImageFont.load_default(22)
    for line in range(20):
        words = f"Amount payable {amount}" if line == 9 else f"{7919 * line} was the meter's reading in week {line}"
        draw.text((60, 100 + 36 * line), words, "black", font)
    return page


def test_an_amended_line_has_no_source_but_a_stamped_page_has(holding):
    index = holding(page=letter("1,730.50"))
    for amount in ("1,780.50", "1,730.500", "1,710.50"):
        assert sources(index, letter(amount).resize((640, 880))) == []
    for place, size, words in (((150, 380), 70, "PAID"), ((60, 1000), 22, "Sent on Monday")):
        ImageDraw.Draw(page := letter("1,730.50")).text(place, words, "red", ImageFont.load_default(size))
        assert sources(index, page.resize((640, 880))) == ["page"]


def test_bills_on_one_form_are_no_kin(holding):
    index = holding(may=bill("118.20", "40.00"), june=bill("371.95", "62.10"))
    assert kin_pairs(index, Cache(index.catalog).space()) == []


def test_pictures_that_differ_in_a_block_are_told_apart_without_their_files(holding, folder):
    grain = np.random.default_rng(0).integers(8, size=(200, 300, 1))  # with plain ground, they might be two charts
    photo = Image.fromarray((np.asarray(scene(0)) * 0.9 + grain).astype(np.uint8))
    (mixed := photo.copy()).paste(scene(1).crop((0, 0, 120, 100)), (90, 50))
    index = holding(a=photo, b=mixed)
    index.voters()
    shutil.rmtree(folder)
    found = kin_pairs(index, Cache(index.catalog).space())
    assert [0.6 < pair.shared < 0.8 for pair in found] == [True] and not found.unread


def test_the_filter_and_the_count_hold(holding):
    index = holding(a=scene(0), b=scene(0).convert("L"), c=scene(1))
    assert sorted(sources(index, scene(0))) == ["a", "b"]
    assert len(sources(index, scene(0), k=1)) == 1
    assert sources(index, scene(0), wanted=Filter(name=b"b*")) == ["b"]


def test_the_source_comes_before_its_own_edits(holding):
    photo = scene(0, (600, 400))
    index = holding(half=photo.reduce(2), grey=photo.convert("L"), part=photo.crop((200, 100, 420, 300)), whole=photo)
    found = sources(index, photo.crop((150, 80, 450, 320)))
    assert found[0] == "whole" and len(found) > 2


def test_keypoints_are_found_once_and_follow_the_files(index, holding, folder):
    assert stages(index)["Finding keypoints"] == 4
    assert stages(KeypointIndex(index.catalog)) == {}
    (folder / "a.png").unlink()
    holding(e=scene(4))
    assert stages(index)["Finding keypoints"] == 1
    assert (sources(index, scene(0)), sources(index, scene(4))) == ([], ["e"])
    assert len(list(index.catalog.database.folder.glob("keypoints-*.snapshot"))) == 1


def test_a_few_new_pictures_need_no_new_snapshot(holding):
    holding(**{f"p{seed}": scene(seed, (90, 60)) for seed in range(10, 22)}).voters()
    index = holding(new=scene(4))
    assert stages(index) == {"Finding keypoints": 1}
    assert (sources(index, scene(4)), sources(index, scene(12, (90, 60)))) == (["new"], ["p12"])


def test_an_interrupted_run_is_resumed(index):
    def stop(stage, done, total):
        if stage == "Finding keypoints" and done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.voters(progress=stop)
    assert stages(KeypointIndex(index.catalog))["Finding keypoints"] == 1


def test_keypoints_that_cannot_be_stored_are_kept_in_memory(index, monkeypatch):
    def refuse(*_):
        raise CollectionError("read-only")

    monkeypatch.setattr(KeypointTable, "put", refuse)
    assert sources(index, scene(2)) == ["c"]
    assert stages(index) == {}
    assert not list(index.catalog.database.folder.glob("keypoints-*.snapshot"))


@pytest.mark.parametrize("read_before", [False, True])
def test_a_file_that_is_away_is_reported_and_tried_again(index, folder, tmp_path, read_before):
    if read_before:
        index.voters()
    (folder / "b.png").rename(tmp_path / "away")
    found = find_sources(index, scene(1))
    assert (found, [failure.path.name for failure in found.unread]) == ([], ["b.png"])
    (tmp_path / "away").rename(folder / "b.png")
    assert sources(index, scene(1)) == ["b"]


def test_the_hosts_opencv_threads_are_restored(index):
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    try:
        asked = cv2.getNumThreads()
        sources(index, scene(0))
        assert cv2.getNumThreads() == asked
    finally:
        cv2.setNumThreads(before)


@pytest.mark.parametrize("seed", range(6))
def test_the_fit_recovers_a_known_transform_among_wrong_matches(seed):
    rng, flip = np.random.default_rng(seed), (-1) ** seed
    codes = rng.integers(0, 2**64, (60, 2), np.uint64)
    places = rng.uniform((0, 0, 0.005, 0), (1, 1, 0.02, 2 * np.pi), (60, 4))
    angle, scale = rng.uniform(0, 2 * np.pi), rng.uniform(0.3, 2)
    truth = np.vstack([cv2.getRotationMatrix2D((0.2, 0.7), -np.degrees(angle), scale), [0, 0, 1]]) * (1, flip, 1)
    other = np.column_stack([moved(truth, places[:, :2]), scale * places[:, 2], flip * places[:, 3] + angle])
    other[40:, :2] = rng.random((20, 2)) + 5
    count, found = fit_transform(
        Keypoints(codes, places.astype(np.float32)),
        Keypoints(codes ^ keypoints.MIRROR if flip < 0 else codes, other.astype(np.float32)),
    )
    assert count == 40
    assert found == pytest.approx(truth, abs=1e-4)


def test_votes_go_to_the_picture_with_the_same_codes():
    rng, items = np.random.default_rng(0), np.arange(10, 60)
    sets = [Keypoints(rng.integers(0, 2**64, (50, 2), np.uint64), rng.random((50, 4), np.float32)) for _ in items]
    postings, allowed = Postings.build(items, lambda: enumerate(sets)), np.ones(50, bool)
    nearly = Keypoints(sets[7].codes ^ np.uint64(1 << 62), sets[7].places)
    assert postings.votes(nearly, None, allowed)[0].tolist() == [17]
    assert postings.votes(nearly, None, allowed, own=17)[0].tolist() == []
    assert postings.votes(nearly, None, items != 17)[0].tolist() == []


def test_a_group_has_its_source_first_and_says_how_each_differs(holding, folder):
    source = scene(0)
    source.save(folder / "z_again.png")
    index = holding(
        z=source,
        crop=source.crop((0, 0, 150, 100)),
        framed=ImageOps.expand(source, 20, "white"),
        grey=source.convert("L"),
        mirror=ImageOps.mirror(source).reduce(2),
        caption=captioned(source),
        other=scene(1),
    )
    ((first, *rest),) = groups(index)
    said = dict(rest)
    assert first == ("z", SOURCE)
    assert said.pop("caption").startswith("differs in 1")
    assert said == {
        "z_again": SAME_BYTES,
        "crop": "shows 25% of it",
        "framed": "inside a border",
        "grey": "grey",
        "mirror": "mirrored, at 50% of the size",
    }


def test_groups_do_not_chain_along_a_panorama(holding):
    wide = scene(0, (900, 600))
    index = holding(**{f"p{left}": wide.crop((left, 0, left + 300, 200)) for left in range(0, 360, 60)})
    assert sum(not pair.shared for pair in kin_pairs(index, Cache(index.catalog).space())) == 5
    found = [[int(name[1:]) for name, _ in group] for group in groups(index)]
    assert found
    assert all(abs(left - group[0]) <= 60 for group in found for left in group)


def test_pairs_marked_different_stay_apart(holding):
    index = holding(a=scene(0), b=scene(0).reduce(2), c=scene(0).convert("L"))
    _, b, c = (record.item for record in index.catalog.items.records())
    index.catalog.annotations.write({Subject.pair(b, c): DIFFERENT})
    assert [len(group) for group in groups(index)] == [2]


def test_frames_of_a_burst_are_related_by_their_times(holding, folder):
    for second in (1, 2):
        (frame := scene(0)).paste(scene(5).crop((0, 0, 50, 70)), (70 * second, 60))
        exif = Image.Exif()
        exif[272] = "Camera"
        exif.get_ifd(34665)[36867] = f"2020:01:01 12:00:0{second}"
        frame.save(folder / f"{3 - second}.jpg", exif=exif, quality=90)
    (((first, _), (_, words)),) = groups(holding())
    assert (first, words.partition(",")[0]) == ("2", "taken 1 s later by the same model of camera")


@pytest.mark.parametrize("turn", [None, *Image.Transpose])
def test_sketches_stand_in_for_keypoints(holding, monkeypatch, turn):
    monkeypatch.setattr("pixkin.copies.pairs._FEWEST_KEYPOINTS", 1000)
    copy = scene(0).crop((0, 0, 270, 180))
    index = holding(a=scene(0), b=copy if turn is None else copy.transpose(turn))
    assert [[name for name, _ in group] for group in groups(index)] == [["a", "b"]]


def test_documents_that_share_a_cover_are_not_related(holding, folder):
    for seed in (1, 2):
        scene(0).save(folder / f"{seed}.tif", save_all=True, append_images=[scene(seed)])
    assert groups(holding()) == []


def test_a_changed_file_is_in_no_group(holding, folder):
    index = holding(a=scene(0), b=scene(0).reduce(2), c=scene(1))
    index.voters()
    shutil.copy(folder / "c.png", folder / "b.png")
    found = related_groups(index, Cache(index.catalog).space())
    assert (found, [failure.path.name for failure in found.unread]) == ([], ["b.png"])
