"""Tables as programs write them, on files whose names are numbers, so that any number could pass for one."""

import json

import pytest
from helpers import fill

import pixkin
from pixkin.labels import table_layout, table_text, tables

MEANT = {"30": "bus", "31": "bus", "70": "horse"}


@pytest.fixture
def read(collection, tmp_path):
    """Imports a table, and returns the labels by the files' stems. The report is left in `read.report`."""
    fill(tmp_path / "my pics", [0, 1, 2, 3, 30, 31, 32, 70])
    collection.index(tmp_path / "my pics")

    def run(text, saved_as="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(saved_as))
        run.report = collection.label_csv(tmp_path / "t.csv", learn=False, **options)
        return {path.stem: name for path, name in collection.labels().items()}

    return run


TABLES = {
    "pandas": ",name,label\n0,30.jpg,bus\n1,31.jpg,bus\n2,70.jpg,horse\n",
    "pandas, ids": ",name,species\n0,30,bus\n1,31,bus\n2,70,horse\n",
    "pandas, twice": ",Unnamed: 0,name,species\n0,3,30,bus\n1,1,31,bus\n2,0,70,horse\n",
    "pandas, unnamed columns": ",0,1\n0,30.jpg,bus\n1,31.jpg,bus\n2,70.jpg,horse\n",
    "pandas, unnamed, no index": "0,1\n30.jpg,bus\n31.jpg,bus\n70.jpg,horse\n",
    "pandas, series": ",0\n30.jpg,bus\n31.jpg,bus\n70.jpg,horse\n",
    "pandas, ids as floats": "id,label\n30.0,bus\n31.0,bus\n32.0,\n70.0,horse\n",
    "R, write.csv": '"","name","kind"\n"1","30.jpg","bus"\n"2","31.jpg","bus"\n"3","70.jpg","horse"\n"4","32.jpg",NA\n',
    "R, write.table": '"file" "label"\n"1" "30.jpg" "bus"\n"2" "31.jpg" "bus"\n"3" "70.jpg" "horse"\n',
    "R, ids": '"file"\t"label"\n"1"\t30\t"bus"\n"2"\t31\t"bus"\n"3"\t70\t"horse"\n',
    "R, files as row names": '"label";"score"\n"30.jpg";"bus";0,1\n"31.jpg";"bus";0,2\n"70.jpg";"horse";0,3\n',
    "Excel, German": "sep=;\r\nBild;Klasse\r\n30.jpg;bus\r\n31.jpg;Bus\r\n32.jpg;#NV\r\n70.jpg;horse\r\n;\r\n",
    "Excel, any separator": "sep=:\r\n30.jpg:bus\r\n31.jpg:bus\r\n70.jpg:horse\r\n",
    "Label Studio": "annotation_id,annotator,choice,id,image,lead_time\n1,1,bus,1,/data/upload/1/0a1b2c3d-30.jpg,2.0\n"
    "2,1,bus,2,/data/local-files/?d=my%20pics/31.jpg,3.1\n3,1,horse,3,https://example.org/70.jpg?v=1,1.2\n",
    "Kaggle": "id,image_id,breed\n1,30,bus\n2,31,bus\n3,70,horse\n",
    "list": "my pics/30.jpg bus\nmy pics/31.jpg  bus \n70.jpg horse\n",
    "name and path": "name,where,label\n30.jpg,my pics/30.jpg,bus\n31.jpg,my pics/31.jpg,bus\n70.jpg,70.jpg,horse\n",
    "Markdown": "| file | label |\n|---|---|\n| 30.jpg | bus |\n| 31.jpg | bus |\n| 70.jpg | horse |\n",
    "notes of two lines": 'file,label,note\n30.jpg,bus,"red,\nold"\n31.jpg,bus,\n70.jpg,horse,\n',
    "JSON Lines": '{"id": 0, "file": "30.jpg", "label": "bus"}\n{"label": ["bus"], "file": 31}\n\n'
    '{"file": "32.jpg", "label": NaN}\n{"file": "1.jpg", "label": null}\n{"file": "70.jpg", "label": "horse"}',
}


@pytest.mark.parametrize("writer", TABLES)
def test_a_table_gives_what_its_writer_meant(read, writer):
    assert read(TABLES[writer]) == MEANT


@pytest.mark.parametrize(
    "text",
    [
        "0,30.jpg\n0,31.jpg\n1,70.jpg\n",
        "30.jpg 0\n31.jpg 0\n70.jpg 1\n",
        "label,name\n0,30\n0,31\n1,70\n",
        "file,label\n30,0.0\n31,0\n32,nan\n70,1.000000000000000000e+00\n",
        "file,species,remarks\n30,0.00E+00,\n31,\uff10,old\n70,1e+0,\n",
        '// by hand\n{"file": 30, "label": 0}\n{"file": 31, "label": 0.0}\n{"file": 70, "label": 1}\n',
        "30.jpg;0,0\n31.jpg;0,0\n70.jpg;1,0\n",
    ],
)
def test_numbers_as_labels(read, text):
    assert read(text) == {"30": "0", "31": "0", "70": "1"}


def test_only_whole_numbers_are_respelled(read):
    labels = ["007", "7", "1.10", "1.1", "1.000", "2.0"]
    assert (
        list(read("".join(f"{n}.jpg;{x}\n" for n, x in zip([0, 1, 2, 3, 30, 31], labels, strict=True))).values())
        == labels
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,name,label\n1,30,bus\n2,31,bus\n3,70,horse\n", "could be id or name"),
        ("0,30\n1,70\n", "could be 1 or 2"),
        (",name,label\n0,a.jpg,bus\n1,b.jpg,bus\n", "No row"),
        (",name,label\n0,a,bus\n1,b,bus\n", "seems to number the rows"),
        (",name\n0,30.jpg\n1,31.jpg\n", "no labels"),
        ("left,right,label\n30.jpg,31.jpg,same\n", "could be left or right"),
        ('file,label\n30.jpg,bus\n31.jpg,"bus\n70.jpg,horse\n', "line 3 .* quote"),
        ('file\tlabel\n30.jpg\tbus\n31.jpg\t"\n32.jpg\t"\n70.jpg\thorse\n', "(?s)line 3 .* quote.*line 4 .* quote"),
        ('file,label\n30.jpg,bus\n31.jpg,""""\n', "line 3 .* ditto"),
        (
            "file,label\n30.jpg,bus\n1.jpg,bus\n31.jpg;bus\n70.jpg horse\n",
            "(?s)line 4 .* separated.*line 5 .* separated",
        ),
        ("31.jpg;bus\n30.jpg,bus\n1.jpg,bus\n", "line 1 .* separated"),
        ("Bild;Klasse\n9999;cow\n30;bus\n", r"line 2 \(9999\): no image"),
        ("none,bus\n30,bus\n", r"line 1 \(none\): no image"),
        ("file,label\n30.jpg,bus\n,horse\n", "line 3 .* no image"),
        ('file,label\n30.jpg,"[""bus"", ""red""]"\n', "line 2 .* list"),
        ('{"file": "30.jpg", "label": "bus"}\n{"file": "31.jpg", "la\n', "line 2 .* JSON"),
        ('[\n {"file": "30.jpg", "label": "bus"}\n]', "is JSON"),
        ("30.jpg red bus\n70.jpg horse\n", "put quotes around"),
        (f"file,label\n30.jpg,bus\n31.jpg,{'x' * 200_000}\n", "line 3 .* more than 131,072"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_unclear_is_refused_with_the_cause(read, collection, text, message):
    with pytest.raises(pixkin.PixkinError, match=message):
        read(text)
    assert not collection.labels()


def test_every_row_is_imported_or_named(read):
    text = 'Survey\nfile,label\n30.jpg,bus\n1.jpg,"bus\n31.jpg,bus\n2.jpg,#N/A\n3.jpg\n0.jpg;bus\n70.jpg,horse\n'
    assert read(text, skip_bad_rows=True) == MEANT
    assert [each[:6] for each in read.report.skipped] == ["line 4", "line 8"]
    assert read.report.notes == [
        "Taken for a title or a header: line 1.",
        "Passed over 2 rows with no label: lines 6, 7. These count as no label: #N/A.",
    ]


def test_a_class_that_the_collection_has_is_not_a_missing_value(read, collection, tmp_path):
    collection.label({tmp_path / "my pics" / "0.jpg": "NA", tmp_path / "my pics" / "1.jpg": "1.0"}, learn=False)
    assert read("30.jpg,NA\n31.jpg,1\n") == {"0": "NA", "1": "1.0", "30": "NA", "31": "1.0"}


@pytest.mark.parametrize("label", ["≥5mm", "µ", "Ã©", "バス", "ж"])
@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_never_a_guess(read, label, saved_as):
    assert read(f"30.jpg,{label}\n", saved_as) == {"30": label}
    assert not read.report.notes


@pytest.mark.parametrize(("label", "encoding"), [("автобус", "cp1251"), ("バス", "shift_jis"), ("koń", "cp1250")])
def test_a_guessed_encoding_shows_the_labels_and_names_the_option(read, label, encoding):
    garbled = read(f"30.jpg,{label}\n", encoding)["30"]
    assert garbled in read.report.notes[0] and "--encoding" in read.report.notes[0]
    assert read(f"30.jpg,{label}\n", encoding, encoding=encoding) == {"30": label}


@pytest.mark.parametrize(
    ("saved_as", "encoding", "message"),
    [
        ("utf-8", "klingon", "no encoding called klingon"),
        ("utf-8", "hex", "no encoding called hex"),
        ("shift_jis", "utf-8", "not text in utf-8"),
        ("shift_jis", None, "--encoding"),
        ("utf-16-le", None, "--encoding"),
    ],
)
def test_a_wrong_encoding_is_named(read, saved_as, encoding, message):
    with pytest.raises(pixkin.PixkinError, match=message):
        read("30.jpg,バー\n", saved_as, encoding=encoding)


def test_a_table_past_the_limit_is_refused_by_its_size(collection, read, tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(table_text.LARGEST_BYTES + 1)
    with pytest.raises(pixkin.PixkinError, match="limit of 250 MB"):
        collection.label_csv(tmp_path / "huge.csv")


def test_a_long_table_of_which_the_collection_holds_the_end(read, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_PROBLEMS", 5)
    monkeypatch.setattr(table_layout, "_FIRST_LINES", 10)
    rows = [{"id": f"other{n}", "label": "cow"} for n in range(50)] + [{"id": k, "label": x} for k, x in MEANT.items()]
    for text in ("".join(f"{each['id']},{each['label']}\n" for each in rows), "\n".join(map(json.dumps, rows))):
        assert read(text, skip_bad_rows=True) == MEANT
        assert read.report.skipped[0].startswith("50 rows are bad") and len(read.report.skipped) == 6
