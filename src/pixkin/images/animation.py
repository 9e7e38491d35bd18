"""Choosing the frame that stands for an animation."""

from contextlib import suppress

from PIL import Image, ImageStat

_FLAT = 8  # a blank frame spans at most this many levels, which leaves room for the noise of lossy coding
# These bound the search, since a frame is decoded only by way of all those before it.
_MOST_FRAMES = 200
_MOST_PIXELS = 200_000_000


def skip_blank_start(image: Image.Image) -> None:
    """If this is an animation whose first frame is blank, go to the first frame that shows its picture well."""
    if not _is_blank(image.resize((16, 16), Image.Resampling.NEAREST)):  # settles nearly every file at no cost
        return
    contrasts = [0.0]
    with suppress(EOFError, OSError, SyntaxError, ValueError):  # the last frame, or a damaged one, ends the search
        if getattr(image, "is_animated", False) and _is_blank(image):
            for frame in range(1, min(_MOST_FRAMES, 2 + _MOST_PIXELS // (image.width * image.height))):
                image.seek(frame)
                contrasts.append(0 if _is_blank(image) else max(ImageStat.Stat(_visible(image)).stddev))
    # In a fade from black, the frames that follow the blank one are nearly as empty.
    chosen = next(frame for frame, contrast in enumerate(contrasts) if contrast >= 0.8 * max(contrasts))
    if chosen != image.tell():
        image.seek(0)  # an APNG can be rewound only to its start
        image.seek(chosen)
    image.load()


def _visible(image: Image.Image) -> Image.Image:
    """The image without the colours that lie under transparent pixels."""
    return image.convert("RGBA").convert("RGBa")


def _is_blank(image: Image.Image) -> bool:
    return all(high - low <= _FLAT for low, high in ImageStat.Stat(_visible(image)).extrema)
