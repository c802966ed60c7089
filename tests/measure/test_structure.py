"""Thickness, transport, junctions, orientation, topology and meshes, against exact answers."""

import csv
import itertools
import json

import handmade
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

import mottle
from mottle.measure import distance
from mottle.measure.mesh import closed_mesh
from mottle.measure.metrics.euler import characteristics
from mottle.measure.metrics.tortuosity import efficiency
from mottle.report.table import measurement_rows

SHAPES = [((30, 140), (1.0, 1.0)), ((30, 40), (0.7, 0.3)), ((12, 14, 16), (1.0,) * 3), ((9, 14, 16), (2.5, 1.0, 1.2))]


def exact(labels, spacing=None):
    return handmade.result(labels, draws=np.uint8(labels)[None], image={"spacing": spacing})


def foam(shape, scale=2.5, level=0.2, seed=0):
    return np.uint8(1 + (handmade.smooth_field(np.random.default_rng(seed), shape, scale) > level))


@pytest.mark.parametrize(("shape", "spacing"), SHAPES)
def test_local_thickness_is_that_of_painting_every_ball(shape, spacing):
    labels = foam(shape)
    labels[..., 3] = 0
    radii, wanted = ndimage.distance_transform_edt(labels != 2, spacing), np.zeros(shape)
    for centre in np.argwhere(labels == 1):
        squares = sum(
            ((at - c) * s) ** 2 for at, c, s in zip(np.indices(shape, sparse=True), centre, spacing, strict=True)
        )
        wanted = np.maximum(wanted, 2 * radii[*centre] * (squares < radii[*centre] ** 2 - 1e-6))
    np.testing.assert_allclose(exact(labels, spacing).thickness_map()[labels == 1], wanted[labels == 1], rtol=1e-5)


def test_thinning_out_large_balls_changes_little(monkeypatch):
    grid = handmade.grid(foam((400, 400), 25))
    thinned = distance.local_thickness(grid, 0)
    monkeypatch.setattr(distance, "_CUBES_IN_RADIUS", 1000)
    assert 0.995 < thinned.sum() / distance.local_thickness(grid, 0).sum() < 1


def test_layers_have_their_thickness_and_a_film_is_not_resolved():
    labels = np.tile(np.repeat([1, 2, 3, 2], [12, 6, 1, 6]), (40, 4))
    result = exact(np.roll(labels, -6, 1), (1.0, 1.0))
    assert result.thickness.value[:2] == pytest.approx([12, 6])
    assert result.thickness.resolved.tolist() == [True, True, False]
    curve = result.thickness_distribution.cumulative
    assert curve.value[0, curve.position < 12].max() == 0 and curve.value[0, curve.position > 12].min() == 1
    notes = {(row.measurement, row.label): row.note for row in measurement_rows([result.with_measurements("all")])}
    assert (notes["thickness", 1], notes["thickness", 3]) == (None, "not resolved")


@pytest.mark.parametrize(("shape", "spacing"), [((120, 90), (1.0, 0.5)), ((18, 30, 26), (4.0, 1.0, 1.0))])
def test_the_multigrid_gives_the_flux_of_a_direct_solver(shape, spacing):
    inside, cell = foam(shape, 1.5, 0.5 if len(shape) == 2 else -0.1) == 1, np.prod(spacing)
    index = np.arange(inside.size).reshape(shape)
    links = sparse.csr_array((inside.size,) * 2)
    for axis, step in enumerate(spacing):
        both = np.delete(inside, 0, axis) & np.delete(inside, -1, axis)
        pairs = np.delete(index, 0, axis)[both], np.delete(index, -1, axis)[both]
        links += sparse.csr_array((np.full(both.sum(), cell / step**2), pairs), links.shape)
    links += links.T
    for axis, step in enumerate(spacing):
        inlet, outlet = (
            2 * cell / step**2 * (inside & (np.indices(shape)[axis] == n)).ravel() for n in (0, shape[axis] - 1)
        )
        flux = outlet @ spsolve((sparse.diags_array(links.sum(1) + inlet + outlet + 1e-12) - links).tocsc(), inlet)
        wanted = flux * (shape[axis] * step) ** 2 / (inside.sum() * cell)
        assert 0.05 < efficiency(handmade.grid(2 - inside, spacing), 0, axis) == pytest.approx(wanted, rel=5e-4)


def test_straight_channels_are_not_tortuous_and_walls_are_endlessly_so():
    result = exact(np.tile(np.repeat([1, 2], [5, 15]), (30, 2)))
    assert (result.tortuosity(1, 0).value, result.effective_diffusivity(1, 0).value) == pytest.approx((1, 0.25))
    assert (result.tortuosity(1, 1).value, result.effective_diffusivity(1, -1).value) == (np.inf, 0)


@pytest.mark.parametrize(("tilt", "spacing"), [((0, 0), (1, 1, 1)), ((0.5, 0.3), (1, 1, 1)), ((0.4, 0.2), (2, 1, 1))])
def test_a_straight_triple_line_has_its_length(tilt, spacing):
    z, y, x = (np.indices((40 // spacing[0], 60, 60)).T * spacing).T - np.reshape([20.1, 30.2, 29.7], (3, 1, 1, 1))
    wedges = 1 + ((np.arctan2(y - tilt[0] * z, x - tilt[1] * z) + np.pi) * 1.5 / np.pi).astype(int) % 3
    result = exact(wedges, spacing)
    assert result.triple_boundary(3, 1, 2).value == pytest.approx(40 * np.linalg.norm([1, *tilt]), rel=0.06)
    assert exact(wedges[7]).triple_boundary(1, 2, 3).value == pytest.approx(1, rel=0.04)
    with pytest.raises(mottle.InputError, match="three different"):
        result.triple_boundary(1, 1, 2)


@pytest.mark.parametrize(("direction", "spacing"), [((1, 2, 2), (1, 1, 1)), ((2, 1, 0), (2, 1, 1)), ((1, 3), (1, 1))])
def test_parallel_fibres_have_the_tensor_of_their_direction(direction, spacing):
    along = np.divide(direction, np.linalg.norm(direction))
    points = np.indices([60 // step for step in spacing]).T * spacing + 0.3
    across = points @ np.linalg.svd([along])[2][1:].T
    found = exact(1 + (np.linalg.norm(across % 13 - 6.5, axis=-1) < 4).T, spacing).orientation_tensor
    np.testing.assert_allclose(found.value[1], np.outer(along, along), atol=0.025)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=3, max_side=6), elements=st.integers(0, 2), fill=st.nothing())
)
def test_the_euler_characteristic_is_pixels_less_pairs_plus_squares_less_cubes(labels):
    wanted = np.zeros(2)
    for row, joined in itertools.product(range(2), np.ndindex((2,) * labels.ndim)):
        cells = labels == row + 1
        for axis in np.flatnonzero(joined):
            cells = np.delete(cells, 0, axis) & np.delete(cells, -1, axis)
        wanted[row] += (-1) ** sum(joined) * cells.sum()
    assert characteristics(handmade.grid(labels, phases=2)).tolist() == wanted.tolist()


def test_a_mesh_is_closed_faces_outwards_and_keeps_thin_parts():
    inside = foam((20, 24, 28), 2) == 1
    inside[10, 12] = True
    vertices, triangles = closed_mesh(inside, (2.0, 1.0, 0.5))
    edges = np.stack([triangles, np.roll(triangles, 1, 1)], -1).reshape(-1, 2).tolist()
    assert sorted(edges) == sorted(edge[::-1] for edge in edges) and len(set(map(tuple, edges))) == len(edges)
    assert np.linalg.det(vertices[triangles].astype(float)).sum() / 6 == pytest.approx(inside.sum(), rel=0.03)
    np.testing.assert_allclose([vertices.min(0), vertices.max(0)], [[0, 0, 0], [14, 24, 40]], atol=1e-4)


def test_meshes_are_written_over_nothing_unasked(tmp_path):
    result = exact(foam((10, 12, 14)))
    vertices, triangles = closed_mesh(result.labels == 1, (1, 1, 1))
    for name in "a.stl", "a.ply":
        result.export_mesh(tmp_path / name, 1)
    assert (tmp_path / "a.stl").stat().st_size == 84 + 50 * len(triangles)
    assert len((tmp_path / "a.ply").read_bytes().partition(b"end_header\n")[2]) == 12 * len(vertices) + 13 * len(
        triangles
    )
    for source, name, cause in (
        (result, "a.stl", "already holds"),
        (result, "a.txt", "stl"),
        (exact(foam((9, 9))), "b.stl", "3D"),
    ):
        with pytest.raises(mottle.InputError, match=cause):
            source.export_mesh(tmp_path / name, 1)


def test_everything_is_saved_when_asked_for(tmp_path):
    labels = handmade.grains(0, (14, 18, 20), 3, 2.5)
    result = handmade.result(labels, rough=0.02, image={"spacing": (2.0, 1.0, 1.0), "unit": "um"})
    stages = set()
    result.save(tmp_path, measurements="all", maps="all", progress=lambda stage, done: stages.add(stage))
    assert {"Measuring thickness", "Measuring tortuosity"} <= stages
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "image_thickness.tif"), result.thickness_map())
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "image_split_particles.tif"), result.particle_map(True))
    rows = list(csv.DictReader((tmp_path / "image_particle_shapes.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == result.particle_map().max() and (tmp_path / "image_mesh_3.stl").exists()
    entries = json.loads((tmp_path / "summary.json").read_text())["images"][0]["measurements"]
    assert (entries["triple_boundary"]["unit"], entries["thickness"]["unit"]) == ("um", "um")
    assert "triple_boundary_1_2_3" in (tmp_path / "images.csv").read_text("utf-8-sig")
    others = [
        handmade.result(
            handmade.grains(n, (14, 18, 20), 3, 2.5), image=vars(result.image) | {"mask": None, "data": labels + n}
        )
        for n in (1, 2)
    ]
    compared = mottle.compare([mottle.load(tmp_path), others[0]], others, measurements="all")
    assert compared.measurement("triple_boundary_density").quantity.unit == "1/um^2"


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=3, max_side=5), elements=st.integers(0, 3)).filter(np.any),
    st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_any_labels_give_every_measurement_with_ordered_limits(labels, rehearsed):
    rehearse = (lambda: [handmade.rehearsal(labels[::-1], labels, (1, 2, 3))]) if rehearsed else None
    result = handmade.result(labels, values=(1, 2, 3), rough=0.3, reach=0.01, rehearse=rehearse).with_measurements(
        "all"
    )
    other = handmade.result(np.maximum(labels, 1), values=(1, 2, 3), image={"data": -1.0 * labels}).with_measurements(
        "all"
    )
    for row in measurement_rows([result, other]):
        if row.value is not None and row.measurement != "extra_area":
            assert row.low <= row.value <= row.high, row
    assert len(result.particle_table(1, split=True)["number"]) <= labels.size
