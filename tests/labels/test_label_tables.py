import pytest
from helpers import fill
from hypothesis import given
from hypothesis import strategies as st

import pixkin
from pixkin.text import from_cell, to_cell


@pytest.fixture
def read(collection, tmp_path):
    """Imports a table into a collection of a/1, a/2, b/1 and b/3, and returns the labels by short path."""
    top = tmp_path / "birds"
    fill(top / "a", [1, 2])
    fill(top / "b", [11, 3])[0].rename(top / "b" / "1.jpg")
    collection.index(top)

    def run(text, encoding="utf-8", **options):
        (tmp_path / "labels.csv").write_bytes(text.replace("TOP", str(top)).encode(encoding))
        collection.label_csv(tmp_path / "labels.csv", learn=False, **options)
        return {path.relative_to(top).as_posix(): name for path, name in collection.labels().items()}

    return run


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nTOP/a/1.jpg,héron\nTOP/b/3.jpg,gull\n",
        "a/1.jpg,héron\n3.jpg,gull",
        "\ufeffPATH;Label\r\nbirds/a/1.jpg;héron\r\n./birds/b/3.jpg;gull\r\n",
        "sep=;\nFile Name;Class;\n\na\\1.jpg ; héron ;\n;;\nb\\3.JPG;gull;\na/2.jpg;;\n",
        'Survey, spring\n,\nBy,Field team\nlabel,notes,image\nhéron,"tall, grey",a/1.jpg\ngull,,b/3.jpg\n',
        'Bild\tArt\rC:\\Users\\me\\birds\\a\\1.jpg\théron\r"D:\\b\\3.jpg"\tgull\r',
        "id,file,label\n1,a/1,héron\n2,3,gull\nid,file,label\n3,a/1.jpg,héron\n",
        "path|label\nfile://TOP/a/1.jpg|he\u0301ron\n/elsewhere/b/3.jpg|gull\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text) == {"a/1.jpg": "héron", "b/3.jpg": "gull"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_spreadsheets_encodings(read, encoding):
    assert read("path;label\na/1.jpg;héron\n", encoding) == {"a/1.jpg": "héron"}


def test_spellings_that_differ_in_case_are_one_class(read):
    assert set(read("a/1.jpg,gull\na/2.jpg,Gull\nb/3.jpg,gull\n").values()) == {"gull"}
    assert set(read("a/1.jpg,GULL\na/2.jpg,a\nb/3.jpg,A\n").values()) == {"gull", "a", "A"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\na/2.jpg,x\nnone.jpg,y\n", r"line 3 \(none.jpg\): no image"),
        ("none.jpg,y\na/2.jpg,x\n", r"line 1 \(none.jpg\): no image"),
        ("a/2.jpg,x\nc/3.jpg,y\n", r"line 2 \(c/3.jpg\): no image"),
        ("a/2.jpg,x\n1.jpg,y\n", r"line 2 .* could be .*a/1.jpg or .*b/1.jpg"),
        ("a/2.jpg,x\n2.jpg,y\n", r"line 1 .* line 2 .* labelled x and y"),
        ("path,label\na/2.jpg,gull, young\n", "more cells than the header"),
        ("file,size,colour\na/2.jpg,big,red\n", "--label-column from: size, colour"),
        ("a/2.jpg\nb/3.jpg\n", "No row"),
        ("", "is empty"),
        ("PK\3\4...", "workbook"),
    ],
)
def test_a_bad_table_names_the_cause_and_changes_nothing(read, collection, text, message):
    with pytest.raises(pixkin.PixkinError, match=message):
        read(text)
    assert not collection.labels()


def test_options_choose_a_column_and_skip_rows(read):
    text = "file,size,colour\na/2.jpg,big,red\nnone.jpg,big,blue\n"
    assert read(text, label_column="Colour", skip_bad_rows=True) == {"a/2.jpg": "red"}


@given(st.text("'=+-@ a\t", max_size=5))
def test_guarded_cells_are_no_formulas_and_come_back(text):
    assert not to_cell(text).lstrip().startswith(tuple("=+-@"))
    assert from_cell(to_cell(text)) == text
