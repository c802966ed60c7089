"""The three estimates of log Z against enumeration, each other, and known solutions."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from exact import all_labellings, log_prior
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, ndimage, special

from mottle import InputError, potts
from mottle.core.lattice import nearest_neighbours
from mottle.potts.clusters import ClusterChain
from mottle.potts.graph import Graph, with_free_edges
from mottle.potts.partition import cache, methods, standins

SMALL = st.sampled_from([(1, 1), (1, 6), (2, 4), (4, 2), (3, 3), (2, 2, 2), (2, 1, 3)])


def random_mask(shape, seed, share=0.8):
    mask = np.random.default_rng(seed).random(shape) < share
    mask.flat[0] = True
    return mask


@settings(derandomize=True, deadline=None, max_examples=40)
@given(SMALL, st.integers(2, 3), st.floats(-4, 12), st.integers(0, 99))
def test_exact_is_enumeration(shape, levels, beta, seed):
    mask = random_mask(shape, seed)
    pairs = log_prior(all_labellings(mask, levels), nearest_neighbours(len(shape)), [1])
    assert potts.log_partition(shape, levels, beta, method="exact", mask=mask) == pytest.approx(
        special.logsumexp(beta * pairs)
    )
    table = potts.partition_table(shape, levels, method="exact", mask=mask)
    assert table.log_z(abs(beta)) == pytest.approx(special.logsumexp(abs(beta) * pairs), abs=1e-4)
    assert table.mean_pairs(abs(beta)) == pytest.approx(special.softmax(abs(beta) * pairs) @ pairs, abs=1e-3)


@pytest.mark.parametrize(
    ("shape", "levels", "share"), [((16, 6), 3, 1), ((8, 2, 2), 5, 1), ((20, 7), 2, 0.7), ((200, 1), 4, 1)]
)
def test_integration_is_within_its_stated_error(shape, levels, share):
    mask, beta = random_mask(shape, 0, share), np.array([0.4, 0.8, 1.2, 2.0])
    exact = potts.partition_table(shape, levels, method="exact", mask=mask).log_z(beta)
    tables = [potts.partition_table(shape, levels, mask=mask, effort=0.05, rng=seed) for seed in range(1, 13)]
    scores = np.array([(table.log_z(beta) - exact) / table.error(beta) for table in tables])
    assert 0.5 < np.sqrt(np.mean(scores**2)) < 1.5
    assert np.abs(scores.mean(0)).max() < 4 / np.sqrt(len(tables))


def onsager(beta):
    """log Z a site of the infinite two-level lattice."""
    k = 2 * np.sinh(beta) / np.cosh(beta) ** 2
    rest = integrate.quad(lambda t: np.log((1 + np.sqrt(max(1 - (k * np.sin(t)) ** 2, 0))) / 2), 0, np.pi / 2)[0]
    return beta + np.log(2 * np.cosh(beta)) + rest / np.pi


def test_a_huge_two_level_lattice_follows_onsager():
    side, beta = 10**6, np.array([0.3, 0.7, np.log1p(np.sqrt(2)), 1.0, 1.5])
    table = potts.partition_table((side, side), 2, effort=0.2)
    right, wrong = (np.array([onsager(b) for b in beta * factor]) for factor in (1, 1.002))
    errors = table.error(beta) / side**2
    assert errors.max() < 3e-4
    assert np.max(np.abs(table.log_z(beta) / side**2 - right) / errors) < 4
    assert np.max(np.abs(table.log_z(beta) / side**2 - wrong) / errors) > 4


def test_a_first_order_transition_is_where_baxter_puts_it():
    """With ten levels the agreeing share jumps from 0.484 to 0.832, at log(1 + √10)."""
    side, critical = 10**6, np.log1p(np.sqrt(10))
    table = potts.partition_table((side, side), 10, effort=0.3)
    below, above = table.mean_pairs(critical + np.array([-0.008, 0.008])) / (2 * side**2)
    assert 0.45 < below < 0.49
    assert 0.82 < above < 0.87


@pytest.mark.parametrize("kind", ["disc", "speckled", "porous volume"])
def test_stand_ins_match_a_large_masked_lattice(kind):
    rng = np.random.default_rng(0)
    mask = {
        "disc": lambda: np.hypot(*(np.indices((260, 260)) - 130)) < 128,
        "speckled": lambda: random_mask((230, 230), 0, 0.85),
        "porous volume": lambda: ndimage.gaussian_filter(rng.standard_normal((44, 44, 44)), 2) > 0,
    }[kind]()
    graph, table = Graph.of(mask.shape, mask), potts.partition_table(mask.shape, 3, mask=mask, effort=0.1)
    assert max(ring.size for ring, _ in standins.stand_ins(graph)) < graph.sites
    assert table.log_z(0) == pytest.approx(graph.sites * np.log(3))
    for beta in 0.4, 1.4:
        chain = ClusterChain(with_free_edges(np.where(mask, 0, 255).astype(np.uint8), 255), 3, rng)
        assert table.mean_pairs(beta) == pytest.approx(chain.advance(beta, 300)[100:].mean(), abs=0.006 * graph.pairs)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([1, 2, 7, 28, 29, 150, 4000]), min_size=2, max_size=3))
def test_stand_ins_have_the_sites_and_pairs_of_a_box(shape):
    graph = Graph.of(shape)
    rings = standins.stand_ins(graph)
    assert sum(weight * ring.sum() for ring, weight in rings) == pytest.approx(graph.sites)
    assert sum(weight * standins.ring_pairs(ring) for ring, weight in rings) == pytest.approx(graph.pairs)
    assert all(weight > 0 and ring.sum() <= standins.MAX_SITES for ring, weight in rings)


@pytest.mark.parametrize(("shape", "beta"), [((5, 5), 0.9), ((3, 3, 2), 0.5), ((4, 6), -1.0)])
def test_the_mesh_is_right_on_a_small_lattice(shape, beta):
    mask = random_mask(shape, 1, 0.9)
    estimate = potts.log_partition(shape, 3, beta, method="mesh", mask=mask, effort=400)
    exact, near = (potts.log_partition(shape, 3, b, method="exact", mask=mask) for b in (beta, beta + 0.01))
    assert abs(estimate - exact) < 4 * estimate.error < abs(estimate - near)
    assert estimate.ess > 1000


def test_the_mesh_degenerates_on_the_papers_lattice():
    mesh = potts.log_partition((64, 64), 3, 1.2, method="mesh")
    assert mesh.ess < 3
    assert 400 < potts.log_partition((64, 64), 3, 1.2, effort=0.05) - mesh < 520
    assert pickle.loads(pickle.dumps(mesh)).ess == mesh.ess


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "exact"}, "too large"), ({"method": "mesh"}, "up to"), ({"effort": 1e9}, "effort")],
)
def test_a_job_past_its_limit_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        potts.log_partition((10**6, 10**6), 3, 1.0, **options)
    with pytest.raises(InputError, match=cause):
        potts.partition_table((10**6, 10**6), 3, **options)


class TestCache:
    @pytest.fixture(autouse=True)
    def empty(self, tmp_path, monkeypatch):
        monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))

    @staticmethod
    def table(**options):
        return np.array(list(vars(potts.partition_table((9, 9), **{"levels": 3, "effort": 0.01} | options)).values()))

    def test_a_second_call_reads_the_same_table(self, monkeypatch):
        cold = self.table(threads=2)
        monkeypatch.setattr(methods, "integrate", None)
        np.testing.assert_array_equal(self.table(), cold)

    def test_other_settings_get_other_tables(self):
        changes = {}, {"levels": 4}, {"effort": 0.02}, {"mask": random_mask((9, 9), 0)}, {"rng": 1}, {"method": "mesh"}
        assert len({self.table(**change)[1, 20] for change in changes}) == len(changes)

    @pytest.mark.parametrize(
        "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]]
    )
    def test_a_damaged_file_is_made_again(self, damage):
        cold = self.table()
        (path,) = cache.folder().iterdir()
        whole = path.read_bytes()
        path.write_bytes(damage(whole))
        np.testing.assert_array_equal(self.table(), cold)
        assert path.read_bytes() == whole

    def test_an_unwritable_folder_changes_nothing(self, tmp_path, monkeypatch):
        cold = self.table()
        (tmp_path / "file").touch()
        monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "file"))
        np.testing.assert_array_equal(self.table(), cold)

    def test_concurrent_runs_agree_and_leave_one_file(self):
        with ThreadPoolExecutor(4) as pool:
            tables = list(pool.map(lambda n: self.table(threads=n), [1, 2] * 4))
        np.testing.assert_array_equal(tables, tables[:1] * 8)
        assert len(list(cache.folder().iterdir())) == 1


def test_the_curvature_that_sets_betas_posterior_width_does_not_ripple():
    beta = np.linspace(0.3, 1.6, 131)
    exact = np.diff(potts.partition_table((16, 6), 3, method="exact").mean_pairs(beta))
    found = np.diff(potts.partition_table((16, 6), 3, effort=0.3, rng=1).mean_pairs(beta))
    assert np.abs(found / exact - 1).max() < 0.12
