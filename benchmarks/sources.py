"""Finding sources and related pictures. Name the parts to run: crops, sizes, unrelated, related, overlaps, scale.

With --axes, write the axes of the keypoints' codes again instead. Then raise `keypoints.VERSION`.
"""

import functools
import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from common import files_of, table
from PIL import Image, ImageDraw, ImageFont, ImageOps

import pixkin
from pixkin.cache import Cache
from pixkin.copies import keypoints
from pixkin.copies.keypoint_index import KeypointIndex, Voters
from pixkin.copies.keypoints import Keypoints
from pixkin.copies.pairs import kin_pairs
from pixkin.copies.postings import Postings
from pixkin.copies.related import related_groups
from pixkin.copies.sift import ScaleSpace
from pixkin.copies.sources import find_sources


def dead_leaves(rng):
    """Overlapping shapes of every size, whose statistics are close to those of photographs."""
    plane = np.zeros((768, 768), np.uint8)
    for radius in 3 / np.sqrt(rng.uniform(0.0004, 1, 30_000)):
        axes = int(radius * rng.uniform(0.3, 1)), int(radius * rng.uniform(1, 2))
        cv2.ellipse(plane, rng.integers(0, 768, 2).tolist(), axes, rng.uniform(0, 180), 0, 360, rng.uniform(0, 255), -1)
    return cv2.resize(plane, (256, 256), interpolation=cv2.INTER_AREA)


def write_axes():
    """32 principal components, then 96 random mixtures of the first 64 that a mirror keeps or reverses."""
    rng, mirror = np.random.default_rng(0), keypoints.MIRRORED_BINS
    spaces = (ScaleSpace(dead_leaves(rng)) for _ in range(24))
    sample = np.concatenate([each.described(np.arange(len(each.places)), 1000)[1] for each in spaces]).astype(float)
    sample = np.concatenate([sample, sample[:, mirror]])
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    variances, axes = variances[:-65:-1], axes.T[:-65:-1]
    kept = (axes * axes[:, mirror]).sum(axis=1) > 0
    scaled = axes / variances[:, None] ** 0.25  # halfway to white
    mixtures = [np.linalg.qr(rng.normal(size=(48, part.sum())))[0] @ scaled[part] for part in (kept, ~kept)]
    rows = np.vstack([sample.mean(axis=0), axes[:32], *mixtures])
    np.save(Path(keypoints.__file__).with_name("keypoint_axes.npy"), rows.astype("<f2"))


photos = functools.cache(files_of)


def opened(path):
    return ImageOps.exif_transpose(Image.open(path)).convert("RGB")


def jpeg(image, quality=85):
    image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return buffer.getvalue()


def crop(share):
    def edit(image, rng):
        x, y = rng.random(2) * (1 - share)
        return image.crop([int(each) for each in np.array([x, y, x + share, y + share]) * (image.size * 2)])

    return edit


def watermark(place, size, alpha):
    def edit(image, rng):
        layer, font = Image.new("RGBA", image.size), ImageFont.load_default(size * max(image.size) / 384)
        spot = tuple(np.multiply(place, image.size))
        ImageDraw.Draw(layer).text(spot, "(c) sample", fill=(255, 255, 255, alpha), font=font, anchor="mm")
        return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")

    return edit


def caption(image, rng):
    draw, (width, height) = ImageDraw.Draw(image := image.copy()), image.size
    draw.rectangle((0, 0.85 * height, width, height), fill="black")
    font = ImageFont.load_default(width / 16)
    draw.text((width / 2, 0.925 * height), "When it finally works", fill="white", font=font, anchor="mm")
    return image


def straighten(degrees):
    def edit(image, rng):
        border = tuple(round(0.014 * degrees * side) for side in image.size)
        return ImageOps.crop(image.rotate(degrees, Image.Resampling.BICUBIC), border)

    return edit


def in_app(image, rng):
    """A screenshot of a feed, with the same bars and text around any picture."""
    draw, font = ImageDraw.Draw(screen := Image.new("RGB", (585, 1266), "white")), ImageFont.load_default(24)
    draw.rectangle((0, 0, 585, 130), fill=(20, 70, 160))
    draw.text((30, 70), "Pictures of the day      Search      Menu", fill="white", font=font)
    for line, text in enumerate(["Like   Comment   Share   Save", "View all 214 comments", "Home  Explore  Profile"]):
        draw.text((30, 1000 + 80 * line), text, fill="black", font=font)
    screen.paste(ImageOps.contain(image, (525, 780)), (30, 180))
    return screen


EDITS = {
    "crop to 80%": crop(0.8),
    "crop to 50%": crop(0.5),
    "crop to 30%": crop(0.3),
    "phone screenshot": lambda image, rng: ImageOps.pad(image, (390, 844)),
    "screenshot of an app": in_app,
    "thin frame": lambda image, rng: ImageOps.expand(image, max(image.size) // 38, "white"),
    "white square": lambda image, rng: ImageOps.pad(image, (max(image.size),) * 2, color="white"),
    "letterbox": lambda image, rng: ImageOps.pad(image, (512, 288)),
    "corner watermark": watermark((0.84, 0.93), 16, 230),
    "middle watermark": watermark((0.5, 0.5), 44, 110),
    "caption": caption,
    "straightened by 3°": straighten(3),
    "tilted by 7°": lambda image, rng: image.rotate(7, Image.Resampling.BICUBIC),
    "mirrored": lambda image, rng: ImageOps.mirror(image),
    "grey": lambda image, rng: image.convert("L"),
    "sepia": lambda image, rng: ImageOps.colorize(image.convert("L"), (40, 20, 0), (255, 240, 200), (160, 115, 70)),
    "half size": lambda image, rng: image.reduce(2),
}


def collection_of(paths):
    """A collection of copies of these files, whose names must differ, and its keypoints."""
    folder = tempfile.mkdtemp(dir=WORK.name)
    assert len({shutil.copy(path, folder) for path in paths}) == len(paths)
    pictures = pixkin.Collection(f"{folder}.pixkin")
    pictures.index(folder)
    index, start = KeypointIndex(pictures._catalog), time.process_time()
    index.voters()
    print(f"Keypoints of {len(paths)}: {1000 * (time.process_time() - start) / len(paths):.1f} ms of CPU each\n")
    return pictures, index


def found_first(index, paths, names):
    rows = []
    for name in names:
        rng, first, wrong, spent = np.random.default_rng(0), 0, 0, 0
        for path in paths:
            query, start = jpeg(EDITS[name](opened(path), rng)), time.process_time()
            found = [each.record.item_path.name for each in find_sources(index, query)]
            spent += time.process_time() - start
            first, wrong = first + (found[:1] == [path.name]), wrong + sum(each != path.name for each in found)
        rows.append((name, first, wrong, f"{1000 * spent / len(paths):.0f}"))
    table(("query", f"source first, of {len(paths)}", "other pictures given", "ms of CPU"), rows)


def crops():
    paths = photos("corel1000")
    found_first(collection_of(paths)[1], paths[::25], EDITS)


def sizes():
    """Camera files, enlarged to 20 megapixels, and tiles of 64 pixels."""
    paths = []
    for path in photos("camera"):
        paths.append(Path(WORK.name) / path.name)
        ImageOps.contain(opened(path), (5472, 5472)).save(paths[-1], quality=90)
    found_first(collection_of(paths)[1], paths, ["crop to 50%", "crop to 30%", "phone screenshot"])
    tiles = photos("eurosat")
    tiles = tiles[:: len(tiles) // 500][:500]
    found_first(collection_of(tiles)[1], tiles[::5], ["crop to 80%", "crop to 50%", "phone screenshot", "mirrored"])


LOGO, FRAME = 250, 520  # the Corel photos that serve as these


def with_logo(image, rng):
    (image := image.copy()).paste(opened(photos("corel1000")[LOGO]).resize((110, 74)), (8, 8))
    return image


def in_ornate_frame(image, rng):
    (frame := opened(photos("corel1000")[FRAME]).resize((480, 360))).paste(image.resize((300, 200)), (90, 80))
    return frame


def invoice(image, rng):
    """One form, with other sums."""
    draw, font = ImageDraw.Draw(page := Image.new("RGB", (1240, 1754), "white")), ImageFont.load_default(24)
    draw.rectangle((80, 80, 1160, 200), fill="navy")
    for line, text in enumerate(["Water rates", "Standing charge", "Meter reading", "Sewerage", "Due in 30 days"] * 3):
        draw.text((100, 400 + 70 * line), f"{line + 1}. {text}", "black", font)
    for line in range(2):
        draw.text((1000, 400 + 70 * line), f"{rng.uniform(100, 999):.2f}", "black", font)
    return page


TEMPLATES = {"one app": in_app, "one logo": with_logo, "one ornate frame": in_ornate_frame, "one invoice form": invoice}


def saved(images):
    folder = Path(tempfile.mkdtemp(dir=WORK.name))
    for name, image in images:
        (folder / f"{name}.jpg").write_bytes(jpeg(image, 88))
    return sorted(folder.iterdir())


def unrelated():
    """Every second picture of a set is indexed, and the others are the queries."""
    rows, rng = [], np.random.default_rng(0)
    sets = {name: photos(name) for name in ("corel1000", "eurosat", "neu")}
    sets = {name: paths[:: max(1, len(paths) // 1000)][:1000] for name, paths in sets.items()}
    for name, make in TEMPLATES.items():
        sets[name] = saved((i, make(opened(path), rng)) for i, path in enumerate(sets["corel1000"][3::25]))
    for name, paths in sets.items():
        index = collection_of(paths[::2])[1]
        given = {path: found for path in paths[1::2] if (found := find_sources(index, path))}
        for path, found in given.items():
            print("  ", path, *(f"{each.record.item_path.name} {each.score:.3f}" for each in found[:2]))
        rows.append((name, len(paths[1::2]), len(given)))
    table(("set", "queries", "given a source"), rows)


def hash_distances(paths):
    """For pHash, and for PDQ under its eight turns, the Hamming distance of every pair."""
    import imagehash
    import pdqhash

    def distances(first, second):
        first, second = np.array(first, np.float32), np.array(second, np.float32)
        return first @ (1 - second.T) + (1 - first) @ second.T

    plain = [imagehash.phash(opened(path)).hash.ravel() for path in paths]
    turns = np.array([pdqhash.compute_dihedral(np.asarray(opened(path)))[0] for path in paths])
    nearest = np.min([distances(turns[:, turn], turns[:, 0]) for turn in range(8)], axis=0)
    return {"pHash": distances(plain, plain), "PDQ": np.minimum(nearest, nearest.T)}


def related(each=30):
    """Each edit of `each` Corel photos, beside those photos and 10 more in each of the templates."""
    rng, names = np.random.default_rng(0), [*EDITS]
    corel = [photos("corel1000")[i] for i in rng.permutation(1000) if i not in (LOGO, FRAME)]

    def images():
        for number in range(each * len(names)):
            yield f"{number}_original", (photo := opened(corel[number]))
            yield f"{number}_{number % len(names)}", EDITS[names[number % len(names)]](photo, rng)
        for number, make in enumerate([*TEMPLATES.values()] * 10, 900):
            yield f"{number}_template", make(opened(corel[number]), rng)

    paths = saved(images())
    pictures, index = collection_of(paths)
    space, start = Cache(pictures._catalog).space(), time.process_time()
    groups = related_groups(index, space)
    print(f"Groups of {len(paths)}: {1000 * (time.process_time() - start) / len(paths):.1f} ms of CPU each\n")
    row = {path.name: number for number, path in enumerate(paths)}
    photo, kind = np.array([path.stem.split("_") for path in paths]).T
    found, leads = {"pixkin": np.zeros((len(paths),) * 2, bool)}, np.zeros(len(paths), bool)
    for group in groups:
        members = [row[member.record.item_path.name] for member in group]
        found["pixkin"][np.ix_(members, members)], leads[members[0]] = True, True
        if len(set(photo[members])) > 1:
            print("  ", *(f"{corel[int(photo[i])]} ({kind[i]})" for i in members))
    pairs = ~np.eye(len(paths), dtype=bool)
    right = (photo[:, None] == photo) & pairs
    photographs = pairs & np.outer(kind != "template", kind != "template")  # the rivals are spared the templates
    for rival, distances in hash_distances(paths).items():
        limits = np.unique(distances[right])
        precise = [limit for limit in limits if right[(distances <= limit) & photographs].mean() >= 0.99]
        found[rival] = (distances <= max(precise)) & photographs
    rows = [("precision", *(f"{right[linked & pairs].mean():.3f}" for linked in found.values()), "")]
    for number, name in enumerate(names):
        edits = kind == str(number)
        recalls = (f"{(linked & right)[edits].any(axis=1).mean():.2f}" for linked in found.values())
        rows.append((name, *recalls, leads[edits].sum()))
    table(("recall", *found, "edit put first"), rows)


def with_block(share, mixed):
    def make(image, donor, rng):
        size = (np.array(image.size) * share**0.5).astype(int)
        box = [*(corner := rng.integers(0, image.size - size)).tolist(), *(corner + size).tolist()]
        (edit := image.copy()).paste(donor.resize(image.size).crop(box) if mixed else "black", box)
        return image, edit

    return make


def two_tiles(image, donor, rng):
    step = image.width // 3
    return [image.crop((left, 0, left + 2 * step, image.height)) for left in (0, step)]


SHARING = {
    "10% blanked": with_block(0.1, False),
    "25% blanked": with_block(0.25, False),
    "50% blanked": with_block(0.5, False),
    "25% replaced": with_block(0.25, True),
    "55% replaced": with_block(0.55, True),
    "tiles that share half": two_tiles,
}


def overlaps(each=30):
    """Pairs that share a part, as leaks and splits look for them."""
    rows, count = [], each * len(SHARING)
    for name in ("corel1000", "ucmerced", "eurosat"):
        rng, kinds = np.random.default_rng(0), [*SHARING.values()] * each
        drawn = [opened(path) for path in rng.permutation(photos(name))[: 2 * count]]
        made = (make(drawn[n], drawn[count + n], rng) for n, make in enumerate(kinds))
        pictures, index = collection_of(saved((f"{n}_{k}", pair[k]) for n, pair in enumerate(made) for k in (0, 1)))
        number = {each.item: int(each.name.split(b"_")[0]) for each in pictures._catalog.items.records()}
        pairs = [
            (number[pair.first], number[pair.second]) for pair in kin_pairs(index, Cache(pictures._catalog).space())
        ]
        found = np.bincount([a % len(SHARING) for a, b in pairs if a == b], minlength=len(SHARING))
        rows.append((name, *found, sum(a != b for a, b in pairs)))
    table((f"found, of {each}", *SHARING, "other pairs"), rows)


def scale(counts=(1000, 100_000)):
    """Whole queries against the Corel photos, with the inverted file padded to each count.

    The padding is the photos' own keypoints with a quarter of their bits flipped, which fills the buckets unevenly,
    as real ones do. A padding picture that leads the vote is fitted like any other, but has no file to compare.
    """
    paths, rng = photos("corel1000"), np.random.default_rng(0)
    pictures, index = collection_of(paths)
    real = index.keypoints(pictures._catalog.items.live())
    codes, places = (np.concatenate(part) for part in zip(*real.values(), strict=True))
    queries = [(path, jpeg(crop(0.5)(opened(path), rng))) for path in paths[::25]]

    def padding(item):
        own = np.random.default_rng(item)
        picked, noise = own.integers(len(codes), size=384), own.integers(0, 2**64, (2, 384, 2), np.uint64)
        return Keypoints(codes[picked] ^ noise[0] & noise[1], places[picked])

    rows, stored = [], index.keypoints
    index.keypoints = lambda items: {item: padding(item) for item in items if item not in real} | stored(items)
    for count in counts:
        items = np.arange(1, count + 1)
        postings = Postings.build(items, lambda n=count: ((i, real.get(i + 1) or padding(i + 1)) for i in range(n)))
        index.voters = lambda *_, part=postings: (Voters([part], None), [])
        start = time.process_time()
        first = sum(
            [each.record.item_path.name for each in find_sources(index, query)][:1] == [path.name]
            for path, query in queries
        )
        spent, size = time.process_time() - start, sum(np.asarray(each).nbytes for each in vars(postings).values())
        rows.append((count, first, f"{1000 * spent / len(queries):.0f}", size >> 20))
    table(("pictures", f"source first, of {len(queries)}", "ms of CPU", "MiB"), rows)


WORK = tempfile.TemporaryDirectory()

if __name__ == "__main__":
    parts = {part.__name__: part for part in (crops, sizes, unrelated, related, overlaps, scale)}
    for name in sys.argv[1:] or parts:
        (parts | {"--axes": write_axes})[name]()
