"""From the arguments of `Collection.segment` to its work: the tiling, and what the collection knows of the picture."""

import os
from collections.abc import Sequence
from contextlib import suppress

from pixkin import checks
from pixkin.cache import Cache
from pixkin.descriptors.needs import load_models
from pixkin.descriptors.protocol import USUAL_AREA
from pixkin.errors import ImageError, InputError, NotFoundError
from pixkin.images.decode import decode
from pixkin.images.scene import Scene, open_scene
from pixkin.images.tiling import Tiling, is_blank, regions
from pixkin.indexing.given_pictures import Source
from pixkin.learning.model import Model
from pixkin.learning.named_model import NamedModel
from pixkin.learning.predictor import Predictor
from pixkin.learning.tile_chances import named_judge, taught_judge
from pixkin.progress import Progress
from pixkin.results import Box
from pixkin.search import queries
from pixkin.segmentation import sorting
from pixkin.segmentation.maps import HeatMap, Segmentation
from pixkin.segmentation.surveying import Job, Stored
from pixkin.segmentation.tile_size import Asked, TileSize, common_size, region_size, sizes_of, taught_size, whole_size
from pixkin.store.catalog import Catalog
from pixkin.store.tiles import Grid

_MOST_LOOKED_AT = 16  # examples, to see whether one is blank


def segment(
    cache: Cache,
    source: Source,
    asked: Asked,
    like: Sequence[Source] | Box | None,
    neighbours: bool,
    workers: int | None,
    progress: Progress,
) -> Segmentation | HeatMap:
    """Sort the tiles of a picture, or compare them with the examples or the region that they are to be `like`."""
    catalog, record = cache.catalog, source.record
    if record and record.region:
        raise InputError(f"That is one tile. Give the whole picture: {os.fsdecode(record.path)}")
    judge = _judge(cache.required_predictor(progress)) if like is None else None
    image, bands = queries.image_of(catalog, source), catalog.settings.bands or None
    image = checks.path_of("A picture", image) if isinstance(image, str | os.PathLike) else image
    grid = catalog.tiles.grids([record.content]).get(record.content) if record else None
    tiles = catalog.tiles.of(record.content, searched=True) if record and grid else {}
    labelled = catalog.annotations.labels_of(list(tiles.values()))
    load_models(catalog.chosen, progress, start=False)
    with open_scene(image, bands) as scene:
        own = grid and TileSize(grid.side, grid.scale, keep_blank=grid.choice.keep_blank)
        if like is not None:
            usual, otherwise = _size_of_examples(catalog, like, scene, own), "The examples have no common size."
        else:
            # A picture that was itself taught from is cut as it was then, so that its labels fit its tiles.
            usual = own if own and (labelled or not catalog.annotations.any_label()) else taught_size(catalog)
            otherwise = "The taught pictures have no common size."
        tiling, notes = asked.tiling(scene, usual, otherwise, taught=like is None and usual is not own)
        keep_blank = asked.keeps_blank(usual)
        stored = _stored(catalog, scene, tiling, keep_blank, grid, tiles) if grid else Stored()
        job = Job(image, bands, scene, catalog.descriptor, tiling, notes, workers, progress, keep_blank, stored)
        if judge:
            labels = {box: labelled[item] for box, item in tiles.items() if item in labelled}
            return sorting.by_class(job, judge, labels, neighbours)
        projection = cache.required_space(progress).projection
        if sorting.is_region(like):
            return sorting.by_likeness(job, projection, job.values_of(like)[None])
        read, values, _ = queries.described(catalog, _examples(like))
        if not read:
            raise InputError("None of the examples can be read. Give an image, an id, or a region X,Y,W,H.")
        return sorting.by_likeness(job, projection, values)


def _judge(predictor: Predictor) -> sorting.Judge:
    if isinstance(predictor, NamedModel):
        return named_judge(predictor.fitted.classifier, predictor.names)
    assert isinstance(predictor, Model)
    return taught_judge(predictor.classifier, predictor.names)


def _examples(like: Sequence[object] | None) -> list[Source]:
    return [each for each in like or () if isinstance(each, Source)]


def _size_of_examples(
    catalog: Catalog, like: Sequence[Source] | Box, scene: Scene, own: TileSize | None
) -> TileSize | None:
    """A region is seen at the scale at which its picture was indexed, since the search space was fitted there."""
    if sorting.is_region(like):
        return region_size(scene, like, own.scale if own else 1.0)
    if not (examples := _examples(like)):
        raise InputError("like holds no example. Give an image, an id, or a region X,Y,W,H.")
    sizes = sizes_of(catalog, [each.record for each in examples if each.record])
    outside = (decode(queries.image_of(catalog, each), 1) for each in examples if not (each.record or each.listed))
    size = common_size([*sizes, *(whole_size(each.width, each.height) for each in outside)])
    blank = (_is_blank_file(catalog, each) for each in examples[:_MOST_LOOKED_AT])
    return size and size._replace(keep_blank=size.keep_blank or any(blank))


def _is_blank_file(catalog: Catalog, example: Source) -> bool:
    if example.record and (example.record.region or example.record.is_tiled):
        return False
    with suppress(ImageError, NotFoundError):
        return is_blank(decode(queries.image_of(catalog, example), USUAL_AREA, catalog.settings.bands or None))
    return False


def _stored(
    catalog: Catalog, scene: Scene, tiling: Tiling, keep_blank: bool, grid: Grid, tiles: dict[Box, int]
) -> Stored:
    """What indexing has found already, if it cut tiles of the same size."""
    indexed = Tiling(grid.side, grid.scale)
    if (tiling.side, tiling.scale) != (grid.side, grid.scale) or (grid.choice.keep_blank and not keep_blank):
        return Stored()
    undescribed = catalog.undescribed(list(tiles.values()))
    blank = set(regions(scene.size, indexed)[: grid.done]) - set(tiles) - {box for box, _ in grid.failed}
    return Stored(
        {box: item for box, item in tiles.items() if item not in undescribed},
        () if keep_blank else blank,
        catalog.values,
    )
