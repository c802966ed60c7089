from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mottle
from mottle.evidence.painted.experts import KernelExpert
from mottle.evidence.painted.grid import diffused
from mottle.evidence.painted.strokes import Strokes

quick = settings(derandomize=True, max_examples=15, deadline=None)
shapes = st.lists(st.integers(1, 14), min_size=2, max_size=3).map(tuple)


@quick
@given(shapes)
def test_diffusion_matches_a_plain_recursion(shape):
    rng = np.random.default_rng(0)
    values, links = rng.normal(size=(2, *shape)), rng.random((len(shape), *shape), np.float32)
    expected = values.copy()
    for axis, side in enumerate(shape):
        lines, passing = np.moveaxis(expected, axis + 1, 0), np.moveaxis(links[axis], axis, 0)
        for x, other in [(x, x - 1) for x in range(1, side)] + [(x, x + 1) for x in reversed(range(side - 1))]:
            lines[x] += passing[min(x, other)] * (lines[other] - lines[x])
    assert diffused(values, links) == pytest.approx(expected, abs=1e-5)


def test_left_out_scores_are_those_of_a_fit_without_the_stroke():
    rng = np.random.default_rng(0)
    features, groups = rng.normal(size=(4, 18)) / 2, np.arange(18) // 3
    strokes = Strokes(0 * groups, np.zeros((2, 18)), groups % 2, groups, groups, *np.full((2, 18), 1 / 3), groups < 0)
    expert, left_out = KernelExpert.fit(features, strokes.targets, strokes)
    kept = groups != 2
    rest = Strokes(*(part[..., kept] for part in astuple(strokes)))
    refitted, _ = KernelExpert.fit(features[:, kept], rest.targets, rest)
    assert left_out[:, ~kept] == pytest.approx(refitted.scores(features[:, ~kept]), abs=1e-4)
    assert np.abs(left_out - expert.scores(features))[:, ~kept].max() > 0.05


def test_whole_strokes_are_left_out_together_unless_there_are_too_few():
    painted = np.zeros((200, 200), np.uint8)
    painted[[10, 60, 110], 10:190], painted[170, 10:190] = 1, 2
    strokes = Strokes.of([painted], 2)
    assert len(np.unique(strokes.groups[strokes.classes == 0])) == 3
    assert len(np.unique(strokes.groups[strokes.classes == 1])) > 5
    assert np.array_equal(painted[*strokes.pixels], strokes.classes + 1)


@quick
@given(shapes.filter(lambda shape: np.prod(shape) > 3), st.integers(0, 99))
def test_any_small_image_gets_labels_that_keep_its_paint(shape, seed):
    rng = np.random.default_rng(seed)
    strokes = np.zeros(shape, np.uint8)
    strokes.flat[rng.permutation(strokes.size)[:3]] = 7, 2, 7
    labels = mottle.Painter(rng.normal(size=shape)).paint(strokes)
    assert set(np.unique(labels)) == {2, 7}
    assert np.array_equal(labels[strokes > 0], strokes[strokes > 0])
