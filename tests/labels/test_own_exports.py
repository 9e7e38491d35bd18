"""Exported labels come back identical, and no other export passes for labels."""

import io
import os

import pytest
from helpers import picture
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import pixkin

NAMES = ["0.jpg", "a, b;c.jpg", 'say "x".jpg', "two\r\nlines.jpg", "back\\slash.jpg", "end.jpg ", "gone.jpg", "z/0.jpg"]
NAMES += [os.fsdecode(b"caf\xe9.jpg"), os.fsdecode(b"caf\xc9.jpg"), "café.jpg", "Café.jpg"]
ODD = ["Cat", "cat", "1.0", "1", "007", "nan", "NA", "#N/A", " =x", "'quoted", "'=x", "-", "---", '"', '["a"]', "0.jpg"]
ODD += ["label", "path", "a  b", "a b", "x;0.jpg", "sep=;", "\ufeffa", "≥5mm", "a\u2028b"]
LABELS = st.sampled_from(ODD) | st.text("aA1.0,;|\"' =#\\{é", min_size=1, max_size=5).filter(str.strip)


@pytest.fixture
def paths(collection, tmp_path):
    found = [tmp_path / "images" / name for name in NAMES]
    for seed, path in enumerate(found):
        path.parent.mkdir(parents=True, exist_ok=True)
        picture(seed).save(path, "JPEG")
    collection.index(tmp_path / "images")
    collection.label(dict.fromkeys(found, "x"), learn=False)
    (tmp_path / "images" / "gone.jpg").unlink()
    collection.index()
    return found


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize("streamed", [False, True])
@settings(suppress_health_check=list(HealthCheck))
@given(st.lists(st.none() | LABELS, min_size=len(NAMES), max_size=len(NAMES)).filter(any))
@example(ODD[: len(NAMES)])
@example(ODD[-len(NAMES) :])
def test_exported_labels_come_back_identical(collection, paths, tmp_path, format, streamed, labels):
    collection.label(dict(zip(paths, labels, strict=True)), learn=False)
    before, table = collection.labels(), tmp_path / f"labels.{format}"
    assert len(before) == sum(map(bool, labels))
    table.unlink(missing_ok=True)
    if streamed:
        collection.export("labels", stream := io.StringIO(newline=""), format=format)
        table.write_bytes(stream.getvalue().encode())
    else:
        collection.export("labels", table)
    collection.label(dict.fromkeys(paths), learn=False)
    collection.label_csv(table, learn=False)
    assert collection.labels() == before


@pytest.mark.parametrize(("end", "order"), [("\n", 1), ("\r\n", -1)])
def test_the_header_alone_does_not_make_an_export(collection, paths, tmp_path, end, order):
    collection.label(dict.fromkeys(paths), learn=False)
    rows = [f"{paths[0]},nan", f"{paths[7]},1.0"][::order]
    (tmp_path / "t.csv").write_bytes(end.join(["path,label", *rows, ""]).encode())
    collection.label_csv(tmp_path / "t.csv", learn=False)
    assert collection.labels() == {paths[7]: "1"}


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_other_exports_are_labels_only_if_the_column_is_named(indexed, samples, tmp_path, format):
    indexed.label({path: name for name in ("cat", "brick") for path in sorted((samples / name).iterdir())[:3]})
    before = indexed.labels()
    for what, options in {"predictions": {}, "tree": {}, "factors": {"factors": 1}}.items():
        indexed.export(what, table := tmp_path / f"{what}.{format}", **options)
        with pytest.raises(pixkin.PixkinError, match=r"not labels.*--label-column"):
            indexed.label_csv(table, learn=False)
    indexed.export("pictures", table := tmp_path / f"pictures.{format}")
    assert indexed.label_csv(table, learn=False).labelled == 6
    assert indexed.labels() == before
    assert indexed.label_csv(tmp_path / f"predictions.{format}", label_column="label", learn=False).labelled == 234
