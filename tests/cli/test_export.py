import csv
import io

from helpers import fill


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_the_tree_is_exported_with_the_branches_and_names_that_it_shows(cli, samples, tmp_path):
    cli("index", samples / "cat", samples / "brick")
    cli("label", "wall", samples / "brick")
    shown = {f"b{each['code']}": each for each in cli("tree", "--clusters", 3, "--json")[1:]}
    table = rows(cli("export", "tree", "--clusters", 3))
    assert [(row["path"], row["code"]) for row in table] == [tuple(row.values()) for row in rows(cli("export", "tree"))]
    assert {row["name"] for row in table} == {"wall", ""}
    for code, branch in shown.items():
        members = [row for row in table if row["branch"] == code]
        assert len(members) == branch["size"] and {row["title"] for row in members} == {branch["title"]}
        assert all(row["code"].startswith(code) and row["name"] == (branch["name"] or "") for row in members)
    assert {row["branch"] for row in rows(cli("export", "tree", "--clusters", 1))} == {"b"}
    assert "only for" in cli("export", "labels", "--clusters", 3, status=1).stderr
    cli("export", "tree", tmp_path / "tree.csv", "--clusters", 3)
    assert "not labels" in cli("label", "--csv", tmp_path / "tree.csv", status=1).stderr


def test_a_split_names_once_a_file_that_it_could_not_compare(cli, tmp_path):
    paths = fill(tmp_path / "set", range(4))
    (gone := tmp_path / "set" / "copy.jpg").write_bytes(paths[0].read_bytes())
    cli("index", tmp_path / "set")
    gone.unlink()
    paths[0].unlink()
    result = cli("export", "split")
    assert "2 files could not be compared" in result.stderr and "pixkin index" in result.stderr
    assert result.stderr.count(str(gone)) == result.stderr.count(str(paths[0])) == 1
    assert "Skipped" not in result.stderr and len(rows(result)) == 5
