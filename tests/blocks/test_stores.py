"""What the command writes for a volume in blocks."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from cores import SMALL, core, radius
from typer.testing import CliRunner

import mottle
from mottle.blocks import ngff
from mottle.cli import build
from mottle.report.volume_views import views_of

OPTIONS = f"--phases 2 --memory {SMALL} --sweeps 10 --blur 0 --noise white --smoothness 0.6 --threads 1"


def run(words):
    return CliRunner().invoke(build(), words.split(), catch_exceptions=False)


@pytest.fixture(scope="module", autouse=True)
def several_levels():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ngff, "_COARSEST", 10**4)
        yield


@pytest.fixture(scope="module")
def saved(tmp_path_factory, several_levels):
    folder = tmp_path_factory.mktemp("run")
    image, truth = core((97, 64, 66))
    (folder / "core").mkdir()
    for index, plane in enumerate(image):
        tifffile.imwrite(folder / "core" / f"s{index}.tif", plane.astype(float))
    tifffile.imwrite(folder / "mask.tif", 255 * (radius(image.shape) < 1).astype(np.uint8), compression="zlib")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        outcome = run(f"segment core --mask mask.tif --spacing 4,2,2 --unit um --names pore,<b>rock {OPTIONS} -o out")
    assert outcome.exit_code == 0, outcome.stderr
    return folder / "out", image, truth * (radius(image.shape) < 1), outcome


def test_the_folder_holds_the_result_and_nothing_else(saved):
    out, _, _, outcome = saved
    stores = {"core_segmented.ome.zarr", "core_probabilities.ome.zarr", "core_state.npz"}
    shared = {"summary.json", "model.json", "measurements.csv", "images.csv", "report.html"}
    assert {path.name for path in out.iterdir()} == stores | shared
    assert "97 x 64 x 66 voxels" in outcome.stdout and "segmented in blocks" in outcome.stderr
    with (out / "measurements.csv").open(encoding="utf-8-sig") as stream:
        measured = {row["measurement"] for row in csv.DictReader(stream)}
    assert {"fraction", "material_fraction", "interface", "mean_chord_length", "profile"} <= measured
    assert "particle_count" in measured and "two_point" not in measured
    page = (out / "report.html").read_text()
    assert "Specific surface" in page and "Two-point" not in page and "<b>rock" not in page


def test_the_stores_hold_the_voxels_at_every_level(saved):
    out, image, truth, _ = saved
    volume, chances = (
        zarr.open_group(out / f"core_{kind}.ome.zarr", mode="r") for kind in ("segmented", "probabilities")
    )
    labels = volume["labels/phases"]
    np.testing.assert_array_equal(volume["0"][0], image)
    assert np.mean(labels["0"][0] != truth) < 0.01
    np.testing.assert_array_equal(labels["0"][0], (chances["0"][:].argmax(0) + 1) * (truth > 0))
    for group in volume, labels, chances:
        (pyramid,) = group.attrs["multiscales"]
        assert [own["coordinateTransformations"][0]["scale"] for own in pyramid["datasets"]] == [
            [1, 4 * n, 2 * n, 2 * n] for n in (1, 2, 4)
        ]
        assert [axis.get("unit") for axis in pyramid["axes"]] == [None, *["micrometer"] * 3]
        np.testing.assert_array_equal(group["2"][:], group["0"][:, ::4, ::4, ::4])
    assert volume["labels"].attrs["labels"] == ["phases"]


def test_the_stores_follow_the_ngff_schemas(saved):
    pytest.importorskip("jsonschema")
    from ngff_zarr import validate

    for store, models in (
        ("core_segmented.ome.zarr", ["image"]),
        ("core_probabilities.ome.zarr", ["image"]),
        ("core_segmented.ome.zarr/labels/phases", ["image", "label"]),
    ):
        for model in models:
            validate(json.loads((saved[0] / store / ".zattrs").read_text()), "0.4", model, strict=True)


def test_the_stores_pass_the_validator_of_ome_zarr_models(saved):
    from ome_zarr_models.v04 import Image, ImageLabel

    for store, model in ("segmented.ome.zarr", Image), ("probabilities.ome.zarr", Image):
        model.from_zarr(zarr.open_group(saved[0] / f"core_{store}", mode="r"))
    labels = ImageLabel.from_zarr(zarr.open_group(saved[0] / "core_segmented.ome.zarr/labels/phases", mode="r"))
    assert [colour.label_value for colour in labels.attributes.image_label.colors] == [0, 1, 2]


def test_another_reader_and_our_own_open_the_stores(saved):
    from ngff_zarr import from_ngff_zarr

    out, image, _, _ = saved
    other = from_ngff_zarr(str(out / "core_segmented.ome.zarr")).images[0]
    assert (tuple(other.dims), other.scale["z"]) == (tuple("czyx"), 4)
    np.testing.assert_array_equal(other.data[0], image)
    own = mottle.read_image(out / "core_segmented.ome.zarr")
    assert (own.name, own.spacing, own.unit, own.shape) == ("core_segmented", (4, 2, 2), "um", image.shape)


def test_a_loaded_result_measures_and_saves_as_the_first(saved, tmp_path):
    out = saved[0]
    loaded = mottle.load(out)
    loaded.save(tmp_path)
    for name in "summary.json", "measurements.csv", "report.html":
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes()
    assert not mottle.compare(loaded, mottle.load(tmp_path)).differs.any()
    assert "pore" in loaded._repr_html_() and "pore" in repr(loaded)
    with pytest.raises(mottle.InputError, match="already holds"):
        loaded.save(tmp_path)
    loaded.save(tmp_path, overwrite=True)
    np.testing.assert_array_equal(mottle.load(tmp_path).labels, loaded.labels)


def test_what_the_first_release_stored_still_opens():
    slab = mottle.load(Path(__file__).parent / "format_1")
    np.testing.assert_array_equal(slab.labels[:, 5, 5], [2] * 16 + [1] * 48)
    np.testing.assert_allclose(slab.profile(0, 4).value[1], [1, 0, 0, 0])
    assert slab.material_fractions.value == pytest.approx([0.75, 0.25])
    assert slab.interface.value[0, 1] == pytest.approx(64**2, rel=0.01)
    assert "slab" in slab._repr_html_()


def test_a_slice_is_shown_from_the_level_that_has_it(saved):
    loaded = mottle.load(saved[0])
    for index, step in (41, 1), (41, 4), (40, 4), (len(loaded.labels) - 1, 1):
        rows = views_of(loaded).plane(0, index, step).rows
        np.testing.assert_array_equal(rows, loaded.labels[index, ::step, ::step])


def test_a_store_that_holds_an_input_is_not_replaced(saved, monkeypatch):
    monkeypatch.chdir(saved[0].parent)
    outcome = run(f"segment core --mask out/core_segmented.ome.zarr/labels/phases {OPTIONS} -o out --overwrite")
    assert outcome.exit_code == 1 and "would replace the input" in outcome.stderr


def test_a_run_leaves_the_finished_blocks_of_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = Path("out/mottle-unfinished/mottle-run-0123/block-0-0-0.npz")
    other.parent.mkdir(parents=True)
    other.touch()
    np.save("slab.npy", core((12, 64, 100))[0])
    assert run(f"segment slab.npy {OPTIONS.replace(SMALL, '10MB')} -o out").exit_code == 0
    assert Path("out/slab_segmented.ome.zarr").exists()
    assert list(other.parents[1].rglob("*")) == [other.parent, other]
