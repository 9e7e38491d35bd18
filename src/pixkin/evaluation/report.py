"""One self-contained HTML page for an evaluation."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image

from pixkin.drawing.saving import own_target
from pixkin.drawing.sheets import short_name, thumbnails
from pixkin.evaluation.plots import plots
from pixkin.evaluation.scores import Evaluation
from pixkin.evaluation.summary import tables
from pixkin.text import printable

_MARK = b'<meta name="generator" content="pixkin">'


def report_target(path: str | Path) -> Path:
    """The absolute path, if a report may be written there."""
    return own_target(path, lambda head: _MARK in head, "is not one of pixkin's reports")


def write_report(result: Evaluation, path: str | Path) -> Path:
    target = report_target(path)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        finalize=lambda value: printable(value) if isinstance(value, str | Path) else value,
    )
    pictures = thumbnails([mistake.path for mistake in result.mistakes], 200)
    page = pages.get_template("report.html").render(
        result=result,
        tables=tables(result),
        plots=[(title, caption, _embedded(picture, "png")) for title, caption, picture in plots(result)],
        mistakes=[
            (m, short_name(m.path), _embedded(p, "jpeg")) for m, p in zip(result.mistakes, pictures, strict=True)
        ],
    )
    target.write_text(page, "utf-8")
    return target


def _embedded(picture: Image.Image, kind: str) -> str:
    picture.save(buffer := io.BytesIO(), kind)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
