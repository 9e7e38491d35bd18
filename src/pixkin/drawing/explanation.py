"""A picture of why two images are alike or apart."""

import textwrap

from PIL import Image

from pixkin.drawing.sheets import short_name, thumbnails
from pixkin.drawing.style import COLOURS, figure, rendered
from pixkin.images.inputs import ImageLike
from pixkin.results import Explanation, Share
from pixkin.text import printable


def explanation_picture(first: ImageLike, second: ImageLike, found: Explanation) -> Image.Image:
    """Both images, each theme's share of their similarity, and the attributes that they share or do not."""
    with figure(12, 6.2) as drawn:
        drawn.suptitle(textwrap.fill(found.summary, 140), x=0.01, ha="left", fontsize=12)
        top, bottom = drawn.subplots(2, 3, height_ratios=(2, 1), width_ratios=(1, 1, 1))
        for axes, image, picture in zip(top[::2], (first, second), thumbnails([first, second], 480), strict=True):
            axes.imshow(picture)
            axes.set_title(printable(short_name(image))[-50:], fontsize=9)
            axes.axis("off")
        themes = found.themes[::-1]
        shares = [each.share for each in themes]
        bars = top[1].barh([each.name for each in themes], shares, color=[COLOURS[share < 0] for share in shares])
        top[1].bar_label(bars, fmt="%+.2f", padding=3, fontsize=8)
        top[1].set(title=f"Shares of the similarity, {found.similarity:.2f}", xticks=[])
        top[1].margins(x=0.25)
        top[1].spines[:].set_visible(False)
        lists = (
            ("Only this has much", found.only_first),
            ("Both have much", found.shared),
            ("Only this has much", found.only_second),
        )
        for axes, (title, entries) in zip(bottom, lists, strict=True):
            axes.set_title(title)
            axes.text(0, 0.97, _bulleted(entries), va="top", fontsize=8.5, linespacing=1.4, in_layout=False)
            axes.axis("off")
        return rendered(drawn)


def _bulleted(entries: list[Share]) -> str:
    lines = [textwrap.fill(each.name, 52, initial_indent="• ", subsequent_indent="   ") for each in entries]
    return "\n".join(lines) or "nothing that stands out"
