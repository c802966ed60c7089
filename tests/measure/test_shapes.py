"""The table of particles."""

from dataclasses import fields

import handmade
import numpy as np
import pytest
from scipy import ndimage
from skimage import draw, measure

import mottle
from mottle.measure.regions import pieces
from mottle.measure.regions.table import particle_table
from mottle.measure.subject import Subject, Totals


def exact(labels, **fields):
    return handmade.result(labels, draws=np.uint8(labels)[None], **fields)


@pytest.mark.parametrize(("shape", "spacing"), [((90, 100), (1.0, 1.0)), ((24, 40, 44), (2.0, 1.0, 0.5))])
def test_the_columns_agree_with_scikit_image(shape, spacing):
    labels = 1 + (handmade.smooth_field(np.random.default_rng(0), shape, 3) > 1)
    result = exact(labels, image={"spacing": spacing})
    table, numbers = result.particle_table(2), result.particle_map()
    theirs = measure.regionprops(numbers * (labels == 2), spacing=spacing)
    assert [one.label for one in theirs] == table["number"].tolist() and len(theirs) > 5
    large = table["diameter"] > 8
    for ours, name, tolerance in (
        ("diameter", "equivalent_diameter_area", 1e-9),
        ("major_axis", "axis_major_length", 0.03),
        ("feret_max", "feret_diameter_max", 0.03),
    ):
        wanted = [getattr(one, name) for one, kept in zip(theirs, large, strict=True) if kept]
        np.testing.assert_allclose(table[ours][large], wanted, rtol=tolerance)
    np.testing.assert_allclose(table["x"], [one.centroid[-1] + spacing[-1] / 2 for one in theirs])


def test_an_ellipse_has_its_shape_in_physical_units():
    y, x = (np.indices((60, 200)) + 0.5) * np.array([1.0, 0.5])[:, None, None]
    turn = np.radians(30)
    along, across = (x - 50) * np.cos(turn) - (y - 30) * np.sin(turn), (x - 50) * np.sin(turn) + (y - 30) * np.cos(turn)
    labels = 1 + ((np.hypot(along / 30, across / 10) < 1) | (np.hypot(x - 90, y) < 8))
    table = exact(labels, image={"spacing": (1.0, 0.5)}).particle_table(2)
    wanted = {
        "x": 50,
        "y": 30,
        "feret_max": 60,
        "feret_min": 20.5,
        "major_axis": 60,
        "minor_axis": 20,
        "aspect_ratio": 3,
    }
    wanted |= {"orientation": 30, "perimeter": 133.65, "circularity": 0.663, "nearest_neighbour": np.hypot(40, 26.6)}
    assert {name: table[name][1] for name in wanted} == pytest.approx(wanted, rel=0.025)
    assert table["touches_edge"].tolist() == [True, False]


def test_a_ball_is_spherical_and_a_rod_points_along_its_axis():
    z, y, x = np.indices((30, 30, 60))
    ball, rod = np.hypot(np.hypot(z - 14, y - 15), x - 14) < 10, (np.hypot(z - 9, x - 45) < 4) & (abs(y - 15) < 13)
    table = exact(1 + (ball | rod)).particle_table(2)
    assert table["sphericity"][0] > 0.98 > 0.85 > table["sphericity"][1]
    assert [abs(table[f"orientation_{axis}"][1]) for axis in "xyz"] == pytest.approx([0, 1, 0], abs=1e-6)


@pytest.mark.parametrize("radius", [4, 7, 15])
def test_touching_discs_are_split_and_ellipses_are_not(radius):
    rng, labels = np.random.default_rng(radius), np.ones((8 * radius * 2, 8 * radius * 5), np.uint8)
    for column in range(5):
        centre, turn = radius * np.array([4, 4 + 8 * column]) + rng.random(2), rng.uniform(0, np.pi)
        for side in -1, 1:
            labels[draw.disk(centre + side * 0.87 * radius * np.array([np.sin(turn), np.cos(turn)]), radius)] = 2
        labels[draw.ellipse(centre[0] + 8 * radius, centre[1], 3 * radius, radius, rotation=turn)] = 2
    result = exact(labels)
    assert (result.particles.count.value[1], result.split_particles.count.value[1]) == (10, 15)
    table = result.particle_table(2, split=True)
    assert table["diameter"][table["y"] < 8 * radius] == pytest.approx([1.95 * radius] * 10, rel=0.08)


def test_gaps_that_only_the_grey_values_show_split_a_close_packing():
    y, x = np.indices((300, 300)) / 3
    offset = np.floor(y / 6.4) % 2 * 3.7
    fine = (np.hypot(y % 6.4 - 3.2, (x + offset) % 7.4 - 3.7) < 3.3) & (y < 64)
    grey = 50 + 50 * ndimage.gaussian_filter(1.0 * fine, 1.5)[1::3, 1::3]
    labels, noise = 1 + (y < 64)[1::3, 1::3], np.random.default_rng(0).normal(0, 2, grey.shape)
    labels[grey < np.quantile(grey[:60], 0.03)] = 1  # the few holes that the labels kept
    found = [
        exact(labels, image={"data": data + noise}).split_particles.count.value[1] for data in (grey, 50.0 * labels)
    ]
    assert found[0] == pytest.approx(140, rel=0.15) and found[1] < 100


def test_a_particle_is_as_real_as_its_draws_and_the_rehearsals_say():
    labels = np.ones((30, 30), np.uint8)
    labels[3:12, 3:12] = labels[20:23, 20:23] = 2
    without = np.where(np.indices(labels.shape)[0] > 15, 1, labels).astype(np.uint8)
    draws = np.array([labels] * 6 + [without] * 2)
    assert handmade.result(labels, draws=draws).particle_table(2)["probability"].tolist() == [1, 0.75]
    warned = handmade.result(labels, draws=draws, rehearse=lambda: [handmade.rehearsal(without, labels)] * 2)
    assert warned.particle_table(2)["probability"] == pytest.approx([1, 0.375])


def test_an_absent_phase_has_an_empty_table_and_an_unknown_one_is_refused():
    result = handmade.result(np.ones((9, 9), np.uint8), values=(1, 2))
    assert len(result.particle_table(2, split=True)["diameter"]) == 0
    with pytest.raises(mottle.InputError, match=r"labels are \[1, 2\]"):
        result.particle_table(3)


@pytest.mark.parametrize("masked", [False, True])
def test_a_table_from_blocks_is_that_of_the_whole(masked, monkeypatch):
    monkeypatch.setattr(pieces, "_BLOCK_SIDE", 12)
    labels = np.where(handmade.smooth_field(np.random.default_rng(0), (37, 30, 41), 1.5) > 1, 2, 5).astype(np.uint8)
    if masked:
        labels[:14, :17], labels[..., :3] = 0, 0
    whole = handmade.result(labels, values=(2, 5), rough=0.3, image={"spacing": (2.0, 1.0, 0.5)}).subject
    stored = Totals(sums={}, **{field.name: getattr(whole, field.name) for field in fields(Subject) if field.init})
    wanted, found = particle_table(whole), particle_table(stored)
    assert len(wanted["x"]) > 20 and list(found) == list(wanted)
    ours, theirs = (np.lexsort([table[axis].round(6) for axis in "xyz"]) for table in (found, wanted))
    for name in wanted.keys() - {"number", "orientation_x", "orientation_y", "orientation_z"}:
        # In blocks, two particles of one phase have no boundary where they touch at a corner.
        tolerance = 0.04 if name in ("surface_area", "sphericity") else 1e-4
        np.testing.assert_allclose(found[name][ours], wanted[name][theirs], rtol=tolerance, err_msg=name)
