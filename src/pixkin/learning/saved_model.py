"""A model away from its collection: saving it with how it describes pictures, and applying it to any number of them."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from pixkin import checks
from pixkin.arrays import Floats
from pixkin.descriptors.level import WithLevel
from pixkin.descriptors.naming import BUILT_IN, NETWORKS, get_descriptor
from pixkin.descriptors.protocol import Descriptor, decoded_area, fingerprint, portable_name, size_of
from pixkin.descriptors.sums import parts_of
from pixkin.errors import ImageError, InputError, reason_for
from pixkin.images.decode import decode
from pixkin.images.inputs import ImageLike, as_images, check_image, tile_of
from pixkin.images.kept_scenes import borrowed
from pixkin.images.picture import Picture
from pixkin.images.scene import open_scene
from pixkin.images.tiling import Tiling, is_blank, read_tile
from pixkin.indexing.finding import walk
from pixkin.indexing.given_pictures import is_image_file
from pixkin.learning import model_file
from pixkin.learning.model import Model
from pixkin.learning.tile_chances import taught_judge
from pixkin.parallel import one_blas_thread, ordered_map, worker_count
from pixkin.paths import as_path, resolve
from pixkin.progress import Progress, silent
from pixkin.results import DIGITS, Box, Failure, ItemPath, Prediction, Predictions
from pixkin.search.queries import values_of
from pixkin.segmentation import sorting
from pixkin.segmentation.maps import HeatMap, Segmentation
from pixkin.segmentation.surveying import Job
from pixkin.segmentation.tile_size import Asked, TileSize, common_size, region_size, taught_size, whole_size
from pixkin.store.catalog import Catalog

_BATCH = 256  # pictures that are classified at once
# The only names that a file may ask for. Any other could name a path, and so a network to run.
_OWN_NAME = re.compile(rf"{'|'.join(BUILT_IN)}|({'|'.join(NETWORKS)})([:,](size=\d+|precision=float|crop=[\d.]+))*")


def save(file: IO[bytes], catalog: Catalog, model: Model) -> None:
    """Write a collection's model."""
    chosen = catalog.chosen
    # The name of a user's own descriptor is theirs to choose, and may hold a path.
    name = "+".join(
        "unnamed" if not hasattr(part, "portable_name") and re.search(r"[/\\]", part.name) else portable_name(part)
        for part in parts_of(chosen)
    )
    level, bands = catalog.descriptor is not chosen, catalog.settings.bands
    header = model_file.Header(model.names, name, fingerprint(chosen), level, bands, taught_size(catalog))
    model_file.write(file, header, model.classifier)


def load_model(
    path: str | os.PathLike[str], descriptor: str | Descriptor | None = None, device: str = "cpu"
) -> "SavedModel":
    """Read a model that ``Collection.export("model", path)`` wrote. No collection is opened or created.

    Parameters
    ----------
    path : path
        The model file. Nothing in it is run, and it cannot name another file to read.
    descriptor : str or Descriptor, optional
        Needed if the model was made with an ONNX file or an object of your own, or to say where dinov2's weights
        are. It must be the one that the model was made with.
    device : {"cpu", "cuda"}, default="cpu"
        Where a neural descriptor runs.

    Returns
    -------
    SavedModel

    Raises
    ------
    InputError
        If the file is no model, is damaged or is of a later version, or if its descriptor is missing or has changed.
    ModelError
        If a neural descriptor cannot be downloaded or loaded.
    """
    return SavedModel(checks.path_of("The model", path), descriptor, device)


class SavedModel:
    """A model that `load_model` has read. It answers as its collection did for a picture from outside.

    Attributes
    ----------
    path : Path
        Its file.
    classes : list of str
        The labels that it can give.
    descriptor : str
        The name of the descriptor that it was made with.
    """

    def __init__(self, path: Path, descriptor: str | Descriptor | None, device: str) -> None:
        header, self._classifier = model_file.read(path)
        self.path, self.classes, self.descriptor = path, header.classes, header.descriptor
        if descriptor is None and not all(map(_OWN_NAME.fullmatch, header.descriptor.split("+"))):
            raise InputError(
                f"{path} was made with the descriptor {header.descriptor}, which does not come with pixkin. "
                "Give it with --descriptor, or in Python as descriptor=."
            )
        chosen = get_descriptor(header.descriptor if descriptor is None else descriptor, device)
        if fingerprint(chosen) != header.fingerprint:
            raise InputError(
                f"{path} was made with the descriptor {header.descriptor}, and {chosen.name} here is another or has "
                "other settings or weights. Give the same one with --descriptor, or export the model again."
            )
        self._descriptor: Descriptor = WithLevel(chosen) if header.level else chosen
        self._bands, self._tile = header.bands or None, header.tile
        if size_of(self._descriptor) != len(self._classifier.weights):
            raise model_file.damaged(path, "its arrays do not fit its descriptor")

    def __repr__(self) -> str:
        return f"load_model({os.fspath(self.path)!r})"

    def classify(
        self, images: ImageLike | Iterable[ImageLike], *, workers: int | None = None, progress: Progress = silent
    ) -> Predictions:
        """Predict the class of some pictures.

        Parameters
        ----------
        images : image or iterable of images
            An image is a path, the bytes of a file, a PIL image or an array. A folder stands for all the images in
            and below it. A tile's path, or ``"slide.svs#x,y,w,h"``, stands for that region, at the taught scale.
        workers : int, optional
            The number of threads. By default, one for each core.
        progress : callable, optional
            Called as ``progress(stage, done, None)``.

        Returns
        -------
        list of Prediction
            In the order given. Its attribute `skipped` lists the files that could not be read.

        Raises
        ------
        ImageError
            If none of the files could be read, or an image that is not a file cannot be.
        """
        found = Predictions()
        for each in self.stream(images, workers=workers, progress=progress):
            if isinstance(each, Failure):
                found.skipped.append(each)
            else:
                found.append(each)
        if found.skipped and not found:
            raise ImageError(f"Cannot read {found.skipped[0].path}: {found.skipped[0].reason}.")
        return found

    def stream(
        self, images: ImageLike | Iterable[ImageLike], *, workers: int | None = None, progress: Progress = silent
    ) -> Generator[Prediction | Failure]:
        """Classify as `classify` does, but take the pictures and give the answers a few at a time.

        Yields
        ------
        Prediction or Failure
            One for each picture, in order. A Failure has the `path` of a file that cannot be read, and the `reason`.
        """
        done, threads = 0, worker_count(workers)
        checks.callback("progress", progress)
        with closing(ordered_map(self._described, _with_folders_expanded(images), threads)) as described:
            while batch := list(islice(described, _BATCH)):
                predictions = self._predictions([each for each in batch if not isinstance(each, Failure)])
                progress("Classifying", done := done + len(batch), None)
                yield from (each if isinstance(each, Failure) else next(predictions) for each in batch)

    def segment(
        self,
        image: ImageLike,
        tile: int | None = None,
        step: int | None = None,
        *,
        level: int | None = None,
        microns: float | None = None,
        like: ImageLike | Iterable[ImageLike] | Box | None = None,
        neighbours: bool = True,
        keep_blank: bool | None = None,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> Segmentation | HeatMap:
        """Sort a large picture tile by tile, as `Collection.segment` does, with the same arguments and result.

        The file remembers the size and the scale of the taught pictures. Examples are images or a region, not ids.
        """
        asked, neighbours = Asked.checked(tile, step, level, microns, keep_blank), checks.flag("neighbours", neighbours)
        workers, progress = worker_count(workers), checks.callback("progress", progress)
        check_image(image)
        if part := tile_of(image):
            raise InputError(f"That is one tile. Give the whole picture: {part[0]}")
        image = checks.path_of("A picture", image) if isinstance(image, str | os.PathLike) else image
        usual, otherwise = self._tile, f"{self.path} records no common size of the taught pictures."
        with open_scene(image, self._bands) as scene:
            if sorting.is_region(like):
                usual = region_size(scene, like, self._tile.scale_in(scene) if self._tile else 1.0)
            elif like is not None:
                examples = [each for each in _with_folders_expanded(like) if not isinstance(each, Failure)]
                if not examples:
                    raise InputError("like holds no example. Give an image, or a region X,Y,W,H.")
                sizes, values = zip(*map(self._example, examples), strict=True)
                usual, otherwise = common_size(sizes), "The examples have no common size."
            tiling, notes = asked.tiling(scene, usual, otherwise, taught=like is None)
            job = Job(
                image, self._bands, scene, self._descriptor, tiling, notes, workers, progress, asked.keeps_blank(usual)
            )
            if like is None:
                judge = taught_judge(self._classifier, self.classes)
                return sorting.by_class(job, judge._replace(chances=self._checked(judge.chances)), {}, neighbours)
            described = [job.values_of(like)] if sorting.is_region(like) else values
            return sorting.by_likeness(job, self._classifier.search_projection, np.array(described, np.float32))

    def _example(self, image: ImageLike) -> tuple[TileSize, Floats]:
        picture, scale, microns = self._read(image)
        size = whole_size(picture.width / scale, picture.height / scale, microns)
        return size._replace(scale=scale, keep_blank=is_blank(picture)), values_of(self._descriptor, picture, image)

    def _read(self, image: ImageLike) -> tuple[Picture, float, float | None]:
        """A picture, or a tile at the taught scale, with that scale and the microns of its pixels there."""
        area = decoded_area([self._descriptor])
        if not (part := tile_of(image)):
            return decode(image, area, self._bands), 1.0, None
        with borrowed(part[0], self._bands) as scene:
            scale, region = self._tile.scale_in(scene) if self._tile else 1.0, part[1]
            try:
                scene.inside(region)
            except InputError:
                raise ImageError(f"the region is not inside the picture of {scene.width} by {scene.height}") from None
            tiling = Tiling(max(1, round(region[2] / scale)), scale)
            return read_tile(scene, tiling, region, area), scale, scene.microns and scene.microns * scale

    def _checked(self, chances: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        """The same function, with an error where the file's numbers overflow, as no fitted classifier's do."""

        def checked(values: Floats) -> Floats:
            with model_file.blamed(self.path):
                return model_file.checked_numbers(self._classifier, values, chances)

        return checked

    def _described(self, image: ImageLike | Failure) -> tuple[Path | None, Floats] | Failure:
        if isinstance(image, Failure):
            return image
        path = image if isinstance(image, Path) else None
        try:
            return path, values_of(self._descriptor, self._read(image)[0], image)
        except ImageError as error:
            if path is None:
                raise
            cause = error.__cause__ or error
            return Failure(path, reason_for(cause) if isinstance(cause, OSError) else str(cause))

    def _predictions(self, described: list[tuple[Path | None, Floats]]) -> Iterator[Prediction]:
        paths, values = zip(*described, strict=True)
        with model_file.blamed(self.path), one_blas_thread():
            found = model_file.checked_verdicts(self._classifier, np.array(values, np.float32))
        for path, number, confidence, known in zip(paths, found.classes, found.confidence, found.known, strict=True):
            region = path.region if isinstance(path, ItemPath) else None
            yield Prediction(path, self.classes[number], round(float(confidence), DIGITS), bool(known), None, region)


def _with_folders_expanded(images: Any) -> Iterator[ImageLike | Failure]:
    """The images one by one, each path as an absolute `Path`."""
    for image in images if isinstance(images, Iterator) else as_images(images):
        check_image(image)
        if not isinstance(image, str | os.PathLike):
            yield image
        elif part := tile_of(image):
            yield ItemPath.of(bytes(checks.path_of("A picture", part[0])), 0, part[1])
        elif os.path.isdir(path := checks.path_of("A picture", image)):
            found = _images_in(path)
            yield next(found, Failure(path, "there is no image in this folder"))
            yield from found
        else:
            yield path


def _images_in(folder: Path) -> Iterator[Path | Failure]:
    for listing in walk([resolve(folder)]):
        yield from (Failure(as_path(path), reason_for(error)) for path, error in listing.unreadable.items())
        paths = (os.path.join(listing.folder, name) for name in listing.files)
        yield from map(as_path, filter(is_image_file, paths))
