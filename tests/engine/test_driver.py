import tracemalloc

import exact
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mottle.core.lattice import nearest_neighbours, neighbour_shells
from mottle.engine import Chain, Plan, Target, Workers, parameters_of, priors_of, run
from mottle.engine.convergence import convergence_notices, diagnose
from mottle.engine.counts import Conditionals, Visits
from mottle.engine.layout import Layout
from mottle.kernels.records import OUTSIDE


def chains_on(shapes, count, coupled=False, smoothness=((), (), ())):
    rng = np.random.default_rng(1)
    data = [rng.normal(1, 1, (1, *shape)) for shape in shapes]
    stencil = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 10
    masks = [np.ones(shape, bool) for shape in shapes]
    target = Target(masks, nearest_neighbours(2), data=data, support=stencil > 0 if coupled else None)
    start = parameters_of(len(shapes), 0.6, [[0], [1], [2]])
    drawn = priors_of(start, level_mean=start.levels, level_sd=0.1, noise="by phase", smoothness=smoothness)
    labels = [np.ones(shape, np.uint8) for shape in shapes]
    chains = [Chain(target, labels, start, stream, None if coupled else drawn) for stream in rng.spawn(count)]
    for chain in chains if coupled else ():
        exact.couple(chain, stencil, [x - 1 for x in data])
    return chains


@pytest.mark.parametrize("coupled", [False, True])
@pytest.mark.parametrize("count", [1, 2])
def test_threads_do_not_change_a_bit(count, coupled):
    def warm_up(chain):
        chain.find_calm(0.95 * (chain.steps < 2))

    summaries = []
    for threads in 1, 2, 5:
        with Workers(threads) as workers:
            plan = Plan(2, 8, move=warm_up, counter=Conditionals if coupled else Visits)
            chains = chains_on([(900, 800), (31, 17)], count, coupled)
            summaries.append(run(chains, plan, workers))
            assert 0 < chains[0].state.resting.mean() < 1
    for other in summaries[1:]:
        for found, expected in zip(
            other.trace + tuple(other.probabilities),
            summaries[0].trace + tuple(summaries[0].probabilities),
            strict=True,
        ):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("counter", [Visits, Conditionals])
def test_no_counter_wraps(counter):
    chains = chains_on([(4, 4)], 1)
    chains[0].parameters.bias[0, 1] = 50
    summary = run(chains, Plan(0, 70_000, counter=counter), Workers())
    np.testing.assert_array_equal(summary.probabilities[0][1], 1)


def test_conditionals_keep_small_chances_and_respect_what_is_fixed_or_forbidden():
    rng = np.random.default_rng(0)
    mask, free, start = rng.random((200, 200)) < 0.9, rng.random((200, 200)) < 0.9, rng.integers(4, size=(200, 200))
    field = np.broadcast_to(np.array([-np.inf, -8, 0, -np.inf])[:, None, None], (4, 200, 200))
    target = Target([mask], nearest_neighbours(2), field=[field], free=[free])
    chain = Chain(target, [start], parameters_of(1, 0, np.zeros((4, 0))), rng)
    (found,) = run([chain], Plan(0, 10, counter=Conditionals), Workers()).probabilities
    np.testing.assert_allclose(found.sum(0), mask, atol=1e-6)
    np.testing.assert_allclose(found[:, mask & free].mean(1, float), [0, 3.35e-4, 1 - 3.35e-4, 0], rtol=0.03)
    np.testing.assert_array_equal(found[:, mask & ~free], np.eye(4)[:, start[mask & ~free]])


def test_a_fork_shares_nothing_that_changes():
    (chain,), (alone,) = chains_on([(40, 50)], 1, coupled=True), chains_on([(40, 50)], 1, coupled=True)
    fork = chain.fork(np.random.default_rng(5))
    for one in fork, chain, alone:
        one.advance(4)
    np.testing.assert_array_equal(chain.labels, alone.labels)
    assert np.mean(fork.labels[0] != chain.labels[0]) > 0.1


def test_memory_does_not_grow_with_the_draws():
    def peak(draws):
        chains = chains_on([(400, 400)], 2)
        tracemalloc.start()
        run(chains, Plan(0, draws), Workers())
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(10)
    assert peak(900) < 1.15 * peak(300)


def test_summaries_agree_with_each_other():
    summary = run(chains_on([(20, 30), (9, 9)], 2), Plan(10, 300), Workers())
    for image, probabilities in enumerate(summary.probabilities):
        np.testing.assert_allclose(probabilities.mean((1, 2)), summary.fractions[:, :, image].mean((0, 1)), rtol=1e-5)
        last = np.bincount(summary.draws[image][-1].ravel(), minlength=4)[1:]
        np.testing.assert_array_equal(last, summary.trace.sizes[-1, -1, image])


def test_agreeing_pairs_are_counted_over_all_images():
    (chain,) = chains_on([(20, 30), (150, 250)], 1, smoothness=[[0, 2], [0, 8e4], [3e4, 5e4]])
    counted = chain.advance(3).agreeing[-1]
    assert counted == sum(exact.log_prior(own[None], nearest_neighbours(2), [1])[0] for own in chain.labels)


def test_a_run_stops_once_it_has_converged_and_says_if_it_has_not():
    settled = run(chains_on([(8, 8)], 4), Plan(100, 20, 100_000), Workers()).convergence
    assert settled.converged and 20 < settled.draws < 5000 and not convergence_notices(settled)
    cut_short = run(chains_on([(8, 8)], 2), Plan(0, 10, 15), Workers()).convergence
    assert cut_short.draws == 15 and convergence_notices(cut_short)[0].code == "not-converged"


def test_chains_that_differ_pass_only_within_the_tolerance():
    trace = np.random.default_rng(0).normal([[0], [1]], 0.1, (2, 500))
    assert not diagnose({"x": trace}, {"x": 0.5}).converged
    assert diagnose({"x": trace}, {"x": 2}).converged


def test_the_nearest_neighbour_model_needs_two_colours():
    assert (
        Layout([(512, 512)], nearest_neighbours(2)).colours == Layout([(9, 9, 9)], nearest_neighbours(3)).colours == 2
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.data(), st.integers(2, 3), st.integers(1, 10))
def test_a_layout_finds_every_neighbour_and_keeps_them_out_of_one_vector(data, ndim, reach):
    shapes = data.draw(st.lists(st.tuples(*[st.integers(1, 12)] * ndim), min_size=1, max_size=3))
    shells = neighbour_shells(ndim, reach)
    layout = Layout(shapes, shells)
    images = [np.random.default_rng(0).integers(200, size=shape) for shape in shapes]
    packed, sites = layout.pack(images, np.uint8, OUTSIDE), layout.sites([np.ones(shape, bool) for shape in shapes])
    addresses = layout.unpack(np.arange(layout.size))
    offsets = [sign * np.array(offset) for shell in shells for offset in shell for sign in (1, -1)]
    for index, (image, address) in enumerate(zip(images, addresses, strict=True)):
        np.testing.assert_array_equal(packed[address], image)
        padded = np.pad(image, 3, constant_values=OUTSIDE)
        for n, offset in enumerate(offsets):
            other = address + sites.shifts[index, address // layout.slots, n]
            window = tuple(slice(3 + step, 3 + step + size) for step, size in zip(offset, image.shape, strict=True))
            np.testing.assert_array_equal(packed[other], padded[window])
            assert (other // 64 != address // 64).all()
