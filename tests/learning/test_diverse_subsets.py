import numpy as np
import pytest

from pixkin.factors.projection import unit
from pixkin.learning import coverage
from pixkin.progress import silent


def test_a_subset_of_labelled_pictures_covers_the_classes(cli, indexed, samples):
    indexed.label_folders(samples, learn=False)
    assert indexed.suggest(12) == [] and "--diverse" in cli("suggest").stderr
    chosen = indexed.suggest(12, diverse=True)
    assert len(chosen) == 12 and len({path.parent for path in chosen}) >= 9
    assert cli("suggest", "-k", 12, "--diverse").stdout.splitlines() == list(map(str, chosen))
    assert len(set(indexed.suggest(10**6, diverse=True))) == 240
    assert [path.parent.name for path in indexed.suggest(5, label="cat")] == ["cat"] * 5
    assert indexed.suggest(5, diverse=True, name="nothing") == []


@pytest.mark.parametrize("count", [40, 333, 1000])
def test_a_choice_in_parts_has_any_size_and_reaches_the_rare_kinds(monkeypatch, count):
    monkeypatch.setattr(coverage, "MOST_CANDIDATES", 200)
    monkeypatch.setattr(coverage, "_PART", 128)
    rng = np.random.default_rng(0)
    kinds = np.repeat(np.arange(20), [95, 5] * 10)
    points = unit((rng.standard_normal((20, 48))[kinds] + 0.2 * rng.standard_normal((1000, 48))).astype(np.float32))
    chosen = coverage.choose_diverse(points, count, silent)
    assert len(set(chosen.tolist())) == count and len(set(kinds[chosen[:40]])) == 20
