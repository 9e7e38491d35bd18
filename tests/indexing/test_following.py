"""A label stays on its picture, whatever happens to names and bytes."""

import io
import itertools
import random
import shutil
from collections import Counter

import numpy as np
import pytest
from helpers import encoded, fill, picture, shared
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

import pixkin


def photo(seed):
    """Like a photograph, it has detail on every scale."""
    rng = np.random.default_rng(seed)
    layers = [Image.fromarray(rng.integers(0, 256, (n, n, 3), np.uint8)).resize((192, 128)) for n in (3, 8, 20)]
    return Image.fromarray(np.mean(layers, axis=0).astype(np.uint8))


def with_comment(data, text=b"hello"):
    return data[:2] + b"\xff\xfe" + (len(text) + 2).to_bytes(2) + text + data[2:]


def cropped(image, share=0.75):
    return image.crop(
        (image.width * (1 - share) * 0.3, 0, image.width * (share + (1 - share) * 0.3), image.height * share)
    )


EDITS = {
    "saved again": lambda image: image,
    "half size": lambda image: image.reduce(2),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "mirrored": ImageOps.mirror,
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "grey": lambda image: image.convert("L"),
    "cropped": cropped,
    "cropped and turned": lambda image: cropped(image, 0.6).transpose(Image.Transpose.ROTATE_270),
    "with a border": lambda image: ImageOps.expand(image, 9, "white"),
}


@pytest.fixture
def labelled(collection, tmp_path):
    """Six photos, each with a label of its own."""
    (folder := tmp_path / "p").mkdir()
    paths = [folder / f"{number}.jpg" for number in range(6)]
    for seed, path in enumerate(paths):
        photo(seed).save(path, quality=92)
    collection.index(folder)
    collection.label({path: path.stem for path in paths}, learn=False)
    return paths


def by_name(collection):
    return {path.name: label for path, label in collection.labels().items()}


@pytest.mark.parametrize("edit", EDITS)
def test_a_label_follows_an_edit_in_place_and_in_two_copies(collection, labelled, edit):
    twin = shutil.copy(labelled[0], labelled[0].with_name("twin.jpg"))
    collection.index()
    before = collection.labels()
    for path in [*labelled[:3], twin]:
        EDITS[edit](Image.open(path).copy()).save(path)
    report = collection.index()
    assert collection.labels() == before and (report.followed, report.not_followed) == (3, [])
    assert collection.info().labels == {path.stem: 1 for path in labelled} and not collection.info().waiting


def test_it_follows_a_move_with_an_edit(collection, labelled, tmp_path):
    (archive := tmp_path / "p" / "2024").mkdir()
    (archive / "renamed.jpg").write_bytes(with_comment(labelled[0].read_bytes()))
    cropped(Image.open(labelled[1])).save(archive / "1.png")
    photo(99).save(archive / "2.jpg")
    for path in labelled[:3]:
        path.unlink()
    report = collection.index()
    assert (report.added, report.moved, report.missing, report.followed) == (1, 2, 1, 2)
    assert [collection.labels().get(archive / name) for name in ("renamed.jpg", "1.png", "2.jpg")] == ["0", "1", None]


def test_new_pictures_under_old_names_get_nothing_and_the_old_ones_keep_their_labels(
    collection, labelled, cli, tmp_path
):
    (tmp_path / "p").rename(tmp_path / "card")
    (tmp_path / "p").mkdir()
    for seed, path in enumerate(labelled, 50):
        photo(seed).save(path)
    assert cli("index").stderr.count("A label could not follow") == 6
    assert (collection.labels(), collection.info().labels, len(collection.info().waiting)) == ({}, {}, 6)
    with pytest.raises(pixkin.PixkinError, match="Nothing has been taught"):
        collection.classify()
    (tmp_path / "card" / "0.jpg").write_bytes(with_comment((tmp_path / "card" / "0.jpg").read_bytes()))
    collection.index(tmp_path / "card")
    assert collection.labels() == {tmp_path / "card" / path.name: path.stem for path in labelled}
    assert not collection.info().waiting


def test_waiting_labels_can_be_removed_and_restored(collection, labelled):
    for edit in ("turned", "brighter"):
        EDITS[edit](Image.open(labelled[0]).copy()).save(labelled[0])
        collection.index()
    photo(77).save(labelled[0])
    assert [each.path for each in collection.index().not_followed] == labelled[:1]
    assert collection.forget(missing=True).labels == 1 and not collection.info().waiting
    assert collection.undo().restored == 1 and [each.was for each in collection.info().waiting] == labelled[:1]


@pytest.mark.parametrize("way", ["label", "table", "table by name", "folders", "all"])
def test_labelling_a_replaced_file_before_a_rescan_labels_the_new_picture(collection, labelled, tmp_path, way):
    (new := tmp_path / "p" / "new").mkdir()
    path = labelled[0].rename(new / "first.jpg")
    collection.index()
    path.rename(kept := tmp_path / "p" / "kept.jpg")
    photo(60).save(path)
    (table := tmp_path / "t.csv").write_text(f"{path if way == 'table' else path.name},new\n")
    if way == "label":
        collection.label({path: "new"})
    elif way == "all":
        collection.label_all("new", name=path.name)
    else:
        collection.label_folders(tmp_path / "p") if way == "folders" else collection.label_csv(table)
    collection.index()
    assert (collection.labels()[path], collection.labels()[kept]) == ("new", "0")


def test_a_broken_save_is_reported_and_the_label_comes_back(collection, labelled):
    original = labelled[0].read_bytes()
    labelled[0].write_bytes(original[:600])
    assert "incomplete" in collection.index().not_followed[0].reason
    assert sum(collection.info().labels.values()) == len(collection.labels()) == 5
    labelled[0].write_bytes(with_comment(original))
    assert collection.index().followed == 1 and by_name(collection)["0.jpg"] == "0"


@pytest.mark.parametrize("later", ["newer", None])
def test_going_back_to_an_earlier_version_keeps_the_latest_word(collection, labelled, later):
    original = labelled[0].read_bytes()
    cropped(Image.open(labelled[0])).save(labelled[0])
    collection.index()
    change = collection.label({labelled[0]: later}, learn=False).change
    labelled[0].write_bytes(original)
    collection.index()
    assert by_name(collection).get("0.jpg") == later
    assert collection.undo(change).restored == 1 and by_name(collection)["0.jpg"] == "0"


@pytest.mark.parametrize("later", ["newer", None])
def test_an_earlier_version_under_another_name_has_the_latest_word_too(collection, labelled, later):
    original = labelled[0].read_bytes()
    cropped(Image.open(labelled[0])).save(labelled[0])
    collection.index()
    report = collection.label({labelled[0]: later}, learn=False)
    assert report.replaced + report.cleared == 1
    labelled[0].with_name("restored.jpg").write_bytes(original)
    collection.index()
    assert by_name(collection).get("restored.jpg") == later


def test_a_waiting_label_is_noted_renamed_and_forgotten_with_its_folder(collection, labelled):
    photo(70).save(labelled[0])
    assert "1 label will wait" in collection.label({labelled[0]: "new"}).notes[0]
    assert collection.rename_label("0", "secret").replaced == 1
    assert [(each.label, each.was) for each in collection.info().waiting] == [("secret", labelled[0])]
    assert collection.forget(labelled[0].parent, history=True).labels == 7
    assert b"secret" not in (collection.path / "catalog.sqlite").read_bytes()


def test_undo_covers_a_picture_that_was_edited_since(collection, labelled):
    labelled[0].write_bytes(with_comment(labelled[0].read_bytes()))
    collection.index()
    assert collection.undo().restored == 6 and not collection.labels()


def test_a_mark_outlives_edits_of_both_pictures(collection, labelled):
    Image.open(labelled[0]).save(again := labelled[0].with_name("again.jpg"), quality=80)
    collection.index()
    assert len(collection.duplicates()) == 1
    change = collection.mark_different(labelled[0], again).change
    for path in (labelled[0], again):
        path.write_bytes(with_comment(path.read_bytes()))
    collection.index()
    assert collection.duplicates() == []
    assert collection.undo(change).restored == 1 and len(collection.duplicates()) == 1


def test_an_interrupted_scan_lets_labels_follow_at_the_next(collection, labelled):
    def interrupt(stage, done, total):
        if stage == "Following edits":
            raise KeyboardInterrupt

    before = collection.labels()
    cropped(Image.open(labelled[0])).save(labelled[0])
    with pytest.raises(KeyboardInterrupt):
        collection.index(progress=interrupt)
    assert collection.index().followed == 1 and collection.labels() == before


def receipt(seed):
    rng, image = random.Random(seed), Image.new("RGB", (540, 1170), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    pen.rectangle((0, 0, 540, 130), (20, 70, 160))
    pen.ellipse((200, 190, 340, 330), (40, 170, 90))
    for line, name in enumerate(("To", "Amount", "Reference")):
        pen.text((30, 430 + 70 * line), name, "grey", font)
        pen.text((300, 430 + 70 * line), str(rng.randrange(10 ** (3 + 3 * line))), "black", font)
    return image


def mask(seed):
    return picture(seed).convert("L").point(lambda level: level > 128)


def fixed_camera(seed):
    noise = np.random.default_rng(seed).normal(0, 2, (128, 192, 3))
    frame = Image.fromarray((np.asarray(photo(0)) + noise).clip(0, 255).astype(np.uint8))
    ImageDraw.Draw(frame).ellipse((seed % 150, 60, seed % 150 + 5, 65), "black")
    return frame


def real(folder):
    return lambda seed: Image.open(sorted(shared(folder).iterdir())[seed])


@pytest.mark.parametrize(
    "make",
    [
        receipt,
        mask,
        fixed_camera,
        picture,
        real("eurosat/SeaLake"),
        real("neu/scratches"),
        real("corel1000/dinosaurs"),
        real("ucmerced/runway"),
    ],
    ids=["receipts", "masks", "a fixed camera", "smooth", "sea", "scratches", "dinosaurs", "runways"],
)
def test_look_alikes_under_the_same_names_inherit_nothing(collection, tmp_path, make):
    (folder := tmp_path / "p").mkdir()
    for first in (0, 50):
        for number in range(40):
            make(first + number).save(folder / f"{number}.png", compress_level=1)
        report = collection.index(folder)
        if not first:
            collection.label_all("old", learn=False)
    assert collection.labels() == {} and len(report.not_followed) == 40


def test_another_exposure_of_the_same_scene_inherits_nothing(collection, tmp_path):
    (path,) = fill(tmp_path / "p", [0])
    for second, quality in ((1, 90), (2, 80)):
        (exif := Image.Exif()).get_ifd(0x8769)[0x9003] = f"2024:05:01 12:00:0{second}"
        photo(1).save(path, exif=exif, quality=quality)
        collection.index(tmp_path / "p")
        if second == 1:
            collection.label({path: "first"}, learn=False)
    assert collection.labels() == {}


class Disk:
    """Files that are moved and edited at random, with the truth: which picture each shows, and its label."""

    def __init__(self, folder, collection, seed):
        self.folder, self.collection, self.rng = folder, collection, random.Random(seed)
        self.shows, self.labels, self.numbers, self.shelf = {}, {}, itertools.count(1000 * seed), []
        self.edited = set()  # since the last scan
        for _ in range(10):
            self.add()

    def free(self):
        names = (self.folder / part / f"{number}.jpg" for part in "ab" for number in range(14))
        return self.rng.choice([path for path in names if path not in self.shows])

    def some(self):
        """A file that has not been edited since the last scan. A crop of a crop, moved away, cannot be traced."""
        return self.rng.choice(sorted(path for path, number in self.shows.items() if number not in self.edited))

    def put(self, path, data, number):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        self.shows[path] = number

    def take(self, path):
        data = path.read_bytes()
        path.unlink()
        return data, self.shows.pop(path)

    def add(self):
        self.put(self.free(), encoded(photo(number := next(self.numbers)), "JPEG", quality=92), number)

    def move(self):
        taken = self.take(self.some())
        self.put(self.free(), *taken)

    def swap(self):
        if (first := self.some()) != (second := self.some()):
            one, other = self.take(first), self.take(second)
            self.put(first, *other)
            self.put(second, *one)

    def renumber(self):
        paths = sorted(path for path in self.shows if path.parent.name == "a")
        if self.edited.isdisjoint(self.shows[path] for path in paths):
            for number, taken in enumerate([self.take(path) for path in paths]):
                self.put(self.folder / "a" / f"{number}.jpg", *taken)

    def delete(self):
        self.shelf.append(self.take(self.some()))
        self.add()

    def restore(self):
        if self.shelf and len(self.shows) < 14:
            self.put(self.free(), *self.shelf.pop(0))

    def move_and_tag(self):
        data, number = self.take(self.some())
        self.put(self.free(), with_comment(data, b"%d" % next(self.numbers)), number)

    def edit(self):
        data, number = self.take(path := self.some())
        if number not in self.scanned or self.scanned[number] != path:
            self.put(path, data, number)
            return
        edit = EDITS[self.rng.choice(["saved again", "turned", "mirrored", "grey", "cropped"])]
        image = Image.open(io.BytesIO(data))
        self.put(path, encoded(edit(image) if min(image.size) > 80 else image, "JPEG", quality=90), number)
        self.edited.add(number)

    def label(self):
        if self.shows[path := self.some()] == self.at_scan.get(path) and path.read_bytes() == self.bytes[path]:
            self.labels[self.shows[path]] = label = self.rng.choice(["x", "y", "z", None])
            self.collection.label({path: label}, learn=False)

    def scan(self):
        self.collection.index(self.folder)
        self.edited, self.at_scan = set(), dict(self.shows)
        self.scanned = {number: path for path, number in self.shows.items()}
        self.bytes = {path: path.read_bytes() for path in self.shows}
        found = {item.path: item.label for item in self.collection.pictures()}
        assert found == {path: self.labels.get(number) for path, number in self.shows.items()}
        listed, info = self.collection.labels(), self.collection.info()
        assert Counter(listed.values()) == info.labels
        assert len(listed) + len(info.waiting) == sum(label is not None for label in self.labels.values())
        assert not listed or self.collection.learn().classes == info.labels


@pytest.mark.parametrize("seed", range(4))
def test_labels_agree_with_a_simple_model_of_the_truth(collection, tmp_path, seed):
    disk = Disk(tmp_path / "p", collection, seed)
    steps = [disk.move, disk.swap, disk.renumber, disk.delete, disk.restore, disk.move_and_tag, disk.edit, disk.edit]
    disk.scan()
    for _ in range(15):
        for _ in range(3):
            disk.label()
        for step in disk.rng.choices([*steps, disk.label], k=5):
            step()
        disk.scan()
