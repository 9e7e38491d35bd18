"""`forget` says "would" only before it asks, and its undo says what does not come back."""

from helpers import picture


def test_forgetting_missing_files_and_taking_that_back(collection, tmp_path, cli):
    (folder := tmp_path / "photos").mkdir()
    for seed in range(3):
        picture(seed).save(folder / f"{seed}.png")
    collection.index(folder)
    collection.label({folder / "0.png": "kept"})
    for seed in range(2):
        (folder / f"{seed}.png").unlink()
    collection.index()
    assert "This would forget 2 files" in cli("forget", "--missing", "--dry-run").output
    told = cli("forget", "--missing", "--yes").output
    assert "Forgot 2 files" in told and "would" not in told
    assert "only those with labels" in cli("undo").output
    assert collection.info().missing == 1
