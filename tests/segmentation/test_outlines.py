import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from matplotlib.path import Path
from scipy import ndimage

from pixkin.segmentation.outlines import polygons


def signed_area(ring):
    x, y = ring.T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9), fill=st.nothing()))
def test_polygons_hold_exactly_the_cells_and_no_ring_touches_itself(cells):
    centres = np.argwhere(np.ones_like(cells))[:, ::-1] + 0.5
    found, held = polygons(cells), np.zeros(cells.size, int)
    assert len(found) == ndimage.label(cells)[1]
    for outer, *holes in found:
        assert signed_area(outer) > 0 and all(signed_area(hole) < 0 for hole in holes)
        for ring in (outer, *holes):
            assert (ring[0] == ring[-1]).all() and len({*map(tuple, ring)}) == len(ring) - 1
            held += int(np.sign(signed_area(ring))) * Path(ring).contains_points(centres)
    assert (held == cells.ravel()).all()


def test_a_hole_that_meets_the_outside_at_a_corner_stays_a_hole():
    ((outer, hole),) = polygons(np.array([[1, 1, 0], [1, 0, 1], [1, 1, 1]], bool))
    assert (signed_area(outer), signed_area(hole)) == (8, -1)
