"""The Pillow plugin for JPEG XL, made to work with Pillow 13. It needs the extra `formats`."""

from typing import Any

from PIL import ImageFile
from pillow_jxl.JpegXLImagePlugin import JXLImageFile


class JpegXlFile(JXLImageFile):  # type: ignore[misc]
    """pillow-jxl-plugin 1.3.8 lists its tiles as plain tuples, and Pillow 13 takes only named ones."""

    tile: list[Any]

    def load_prepare(self) -> None:
        self.tile = [ImageFile._Tile(*each) for each in self.tile]
        super().load_prepare()
