"""`dinov2`: the class token of Meta's DINOv2-small, from the makers' own weights."""

from pathlib import Path
from typing import Any

from pixkin.descriptors.hub import HubFile, Release
from pixkin.descriptors.published import USUAL_SIZE, WEIGHTS, PublishedModel
from pixkin.errors import InputError


class Dinov2(PublishedModel):
    """DINOv2-small, with 384 values.

    `size` is the input's side, a multiple of 14. `precision` is "int8" or "float"; a GPU takes only "float".
    `weights` is a folder that holds model.safetensors. By default that file is downloaded once from the hub.
    `crop` is as for `OnnxModel`: by default the whole picture is seen.
    """

    release = Release(
        "dinov2",
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        {WEIGHTS: HubFile(88_249_960, "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1")},
    )
    usual_width, last_bias, graph_version = 384, "layernorm.bias", 1

    def __init__(
        self,
        size: int = USUAL_SIZE,
        precision: str | None = None,
        weights: str | None = None,
        device: str = "cpu",
        crop: float | None = None,
    ) -> None:
        super().__init__(precision, weights, device, size=size, crop=crop)
        if self.size % 14 or self.size < 28:
            raise InputError(f"dinov2's size is a multiple of 14 from 28 up, such as 140 or 224, not {size}.")

    def image_graph(self, graph: Any, weights: Any, folder: Path) -> Any:
        """Add the network to a `transformer.Graph`, and return its output."""
        from pixkin.descriptors.transformer import dinov2

        return dinov2(graph, weights, self.size)
