import numpy as np
import pytest

from pixkin.factors.algebra import add_cross_product, rough_leading_eigen


def with_spectrum(values):
    """A matrix with these eigenvalues, of which only the lower triangle is filled in, and its eigenvectors."""
    vectors = np.linalg.qr(np.random.default_rng(1).standard_normal((len(values), len(values))))[0]
    return np.tril(vectors * values @ vectors.T).astype(np.float32), vectors


def test_rough_eigenvectors_are_orthonormal_and_the_first_half_is_nearly_exact():
    wanted = np.arange(1, 1301) ** -1.5  # about as the factors of photographs fall
    matrix, exact = with_spectrum(wanted)
    values, vectors = rough_leading_eigen(matrix, 256)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(256), atol=1e-4)
    np.testing.assert_allclose(values[:128], wanted[:128], rtol=0.03)
    np.testing.assert_allclose(values, wanted[:256], rtol=0.25)
    assert np.square(exact[:, :128].T @ vectors).sum(axis=1).min() > 0.97


@pytest.mark.parametrize("rank", [0, 3])
def test_a_matrix_of_low_rank_gives_its_own_eigenvalues_and_then_zeros(rank):
    wanted = np.r_[np.arange(rank, 0, -1), np.zeros(1300 - rank)]
    values, vectors = rough_leading_eigen(with_spectrum(wanted)[0], 256)
    np.testing.assert_allclose(values, wanted[:256], atol=1e-5)
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 300), (200, 128), (200, 129), (130, 385)])
def test_a_cross_product_is_added_to_the_lower_triangle(shape):
    table, total = np.random.default_rng(0).standard_normal(shape), np.ones((shape[1], shape[1]))
    add_cross_product(total, table)
    np.testing.assert_allclose(np.tril(total), np.tril(1 + np.einsum("ij,ik->jk", table, table)), atol=1e-10)
