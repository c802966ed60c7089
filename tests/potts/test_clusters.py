"""Swendsen-Wang against enumeration and against Onsager and Yang's solution."""

from itertools import pairwise

import numpy as np
import pytest
from exact import all_labellings, log_prior, marginals, worst_z_score
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from mottle import InputError, potts
from mottle.core.lattice import nearest_neighbours
from mottle.engine import Chain, Target, parameters_of
from mottle.kernels.clusters import link, paint, stitch
from mottle.potts.clusters import ClusterChain, move_clusters
from mottle.potts.graph import with_free_edges

HOLED = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], bool)


@pytest.mark.parametrize("mask", [np.ones((3, 3), bool), HOLED, np.ones((2, 2, 2), bool)])
def test_agreeing_pairs_have_their_exact_distribution(mask):
    pairs = log_prior(all_labellings(mask, 3), nearest_neighbours(mask.ndim), [1]).astype(int)
    chain = ClusterChain(with_free_edges(np.where(mask, 0, 255).astype(np.uint8), 255), 3, np.random.default_rng(0))
    batches = [np.bincount(chain.advance(0.9, 2000).astype(int), minlength=pairs.max() + 1) / 2000 for _ in range(40)]

    def exact(beta):
        return np.bincount(pairs, np.exp(beta * pairs)) / np.exp(beta * pairs).sum()

    assert worst_z_score(batches, exact(0.9)) < 4 < worst_z_score(batches, exact(0.94))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(2, 13), min_size=2, max_size=3), st.floats(0.3, 2.5), st.integers(0, 99), st.integers(1, 3))
def test_clusters_are_the_connected_parts_of_the_bonds(shape, beta, seed, pieces):
    """On a ring that wraps round on every axis, cut into slabs as threads would cut it."""
    rng = np.random.default_rng(seed)
    ring = ClusterChain(rng.choice([0, 0, 0, 0, 1, 255], shape).astype(np.uint8), 32, rng).ring
    front, size = ring.front, ring.size
    ring.labels[front - ring.strides[-1] : front] = ring.labels[front + size - ring.strides[-1] : front + size]
    cuts = np.unique(np.linspace(front // 64, ring.labels.size // 64, pieces + 1).astype(int) * 64).tolist()
    for stage in (lambda *slab: link(ring, beta, 0, *slab)), (lambda *slab: stitch(ring, *slab)):
        for slab in pairwise(cuts):
            stage(*slab)
    fresh = ring.fresh[front : front + size].copy()
    for slab in list(pairwise(cuts))[::-1]:
        paint(ring, *slab)

    axis, site = np.nonzero(np.unpackbits(ring.bonds.view(np.uint8), axis=1, bitorder="little")[:, front:])
    bonds = sparse.coo_array((np.ones(site.size), (site, (site - ring.strides[axis]) % size)), shape=(size, size))
    parts = sparse.csgraph.connected_components(bonds, directed=False)[1]
    roots = np.unique(parts, return_index=True)[1]
    assert np.array_equal(ring.labels[front : front + size], fresh[roots[parts]])


def test_the_move_alone_samples_the_posterior():
    rng, mask = np.random.default_rng(1), np.array([[1, 1, 1], [1, 1, 0]], bool)
    image, levels, variances = rng.normal(1, 1, mask.shape), np.arange(3.0), np.array([0.5, 1.5, 3.0])
    target = Target([mask], nearest_neighbours(2), data=[image[None]])
    chain = Chain(
        target, [np.zeros(mask.shape, np.uint8)], parameters_of(1, 1.1, levels[:, None], variances[:, None]), rng
    )
    visits = [(move_clusters(chain, [image]), chain.labels[0] == levels[:, None, None])[1] for _ in range(6000)]
    batches = np.reshape(visits, (30, -1, 3, *mask.shape)).mean(1)

    states = all_labellings(mask, 3)
    fit = -((image - levels[states]) ** 2 / variances[states] + np.log(variances[states]))[:, mask].sum(1) / 2
    right, wrong = (marginals(states, fit + log_prior(states, nearest_neighbours(2), [b]), 3) for b in (1.1, 0.6))
    assert worst_z_score(batches, right) < 4 < worst_z_score(batches, wrong)


@pytest.mark.parametrize("method", ["swendsen-wang", "gibbs"])
def test_two_levels_have_the_known_spontaneous_magnetisation(method):
    fields = [potts.simulate((160, 160), 2, 1.0, sweeps=60, method=method, rng=seed) for seed in range(12)]
    seen = [abs(2 * field[15:-15, 15:-15].mean() - 1) for field in fields]
    right, wrong = ((1 - np.sinh(beta) ** -4) ** (1 / 8) for beta in (1.0, 1.04))
    assert worst_z_score(seen, right) < 4 < worst_z_score(seen, wrong)


@pytest.mark.parametrize("shape", [(500, 420), (50, 60, 70)])
def test_threads_do_not_change_a_field(shape):
    mask = np.random.default_rng(0).random(shape) < 0.95
    one, three = (potts.simulate(shape, 3, 1.0, sweeps=5, mask=mask, threads=n, rng=2) for n in (1, 3))
    assert np.array_equal(one, three)
    assert np.array_equal(one == 255, ~mask)
    assert not np.array_equal(one, potts.simulate(shape, 3, 1.0, sweeps=5, mask=mask, rng=3))


def test_gibbs_takes_a_negative_beta():
    field = potts.simulate((32, 32), 3, -3, method="gibbs", rng=0)
    assert np.mean(field[1:] == field[:-1]) < 0.1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"beta": -1}, "beta"),
        ({"beta": np.nan}, "beta"),
        ({"shape": (5,)}, "2 or 3 sides"),
        ({"shape": (0, 5)}, "side"),
        ({"shape": (10**5, 10**5, 10**5)}, "limit"),
        ({"levels": 1}, "levels"),
        ({"mask": np.ones((4, 5))}, r"\(4, 5\)"),
        ({"mask": np.zeros((5, 5))}, "no site"),
        ({"method": "wolff"}, "method"),
    ],
)
def test_refusals_name_their_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        potts.simulate(**{"shape": (5, 5), "levels": 3, "beta": 1.0} | change)
