"""One self-contained HTML page for an evaluation."""

import base64
import io
import os
from pathlib import Path

import jinja2
from PIL import Image

from pixkin.drawing.saving import own_target, write_output
from pixkin.drawing.sheets import short_name, thumbnails
from pixkin.evaluation.plots import plots
from pixkin.evaluation.scores import Measurements
from pixkin.evaluation.summary import tables
from pixkin.text import counted, printable

_MARK = b'<meta name="generator" content="pixkin">'
_NO_REPORT = "is not one of pixkin's reports"


def report_target(path: str | os.PathLike[str]) -> Path:
    """The absolute path, if a report may be written there."""
    return own_target(path, _is_report, _NO_REPORT)


def write_report(result: Measurements, path: str | os.PathLike[str]) -> Path:
    """Write the tables, plots and worst mistakes as one page, and return its absolute path."""
    target = report_target(path)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if isinstance(value, str | Path) else value,
    )
    pages.filters["counted"] = counted
    pictures = thumbnails([mistake.path for mistake in result.mistakes], 200)
    page = pages.get_template("report.html").render(
        result=result,
        tables=tables(result),
        plots=[(title, caption, _embedded(picture, "png")) for title, caption, picture in plots(result)],
        mistakes=[
            (m, short_name(m.path), _embedded(p, "jpeg")) for m, p in zip(result.mistakes, pictures, strict=True)
        ],
    )
    return write_output(target, page.encode(), _is_report, _NO_REPORT)


def _is_report(head: bytes) -> bool:
    return _MARK in head


def _embedded(picture: Image.Image, kind: str) -> str:
    picture.save(buffer := io.BytesIO(), kind)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
