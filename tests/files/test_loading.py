import json
import shutil
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from made_results import made_result

from mottle import Image, InputError, load, read_image
from mottle.measure.rehearsal import Rehearsal
from mottle.saving import save

RNG = np.random.default_rng(0)
VOLUME = RNG.integers(1, 4000, (3, 18, 20), np.uint16)


def nifti(folder):
    nibabel.Nifti1Image(VOLUME, np.diag([4.0, 1, 1, 1])).to_filename(folder / "t1.nii.gz")
    return read_image(folder / "t1.nii.gz")


def geotiff(folder):
    grid = rasterio.Affine(30, 0, 0, 0, -30, 0)
    with rasterio.open(folder / "tile.tif", "w", "GTiff", 20, 18, 3, "EPSG:32633", grid, "uint16") as file:
        file.write(VOLUME)
    return read_image(folder / "tile.tif")


IMAGES = {
    "masked": lambda _: Image(VOLUME[0], mask=VOLUME[1] > 400, name="=1+1"),
    "volume": lambda _: Image(VOLUME, spacing=(2, 0.1, 0.3), unit="um"),
    "one slice": lambda _: Image(VOLUME[:1]),
    "channels": lambda _: Image(np.moveaxis(VOLUME, 0, 2), channel_axis=2),
    "NIfTI": nifti,
    "GeoTIFF": geotiff,
}


@pytest.mark.parametrize("kind", IMAGES)
def test_a_result_reopens_whole_and_saves_again_the_same(tmp_path, kind):
    made = made_result(IMAGES[kind](tmp_path), 3)
    rehearsal = Rehearsal(
        made.draws[0], made.labels, made.probabilities, made.draws, made.image.mask, made.image.spacing
    )
    made = replace(made, rehearse=lambda: [rehearsal] * 2)
    made.save(tmp_path / "a")
    loaded = load(tmp_path / "a")
    for name in "labels", "probabilities", "draws", "mean", "variance":
        np.testing.assert_array_equal(getattr(loaded, name), getattr(made, name), strict=True)
    for name in "phases", "warnings", "model", "settings":
        assert getattr(loaded, name) == getattr(made, name)
    for name in "image", "fractions", "convergence", "interface", "material_fractions":
        np.testing.assert_equal(vars(getattr(loaded, name)), vars(getattr(made, name)))
    np.testing.assert_equal([vars(again) for again in loaded.rehearsals], [vars(rehearsal)] * 2)
    loaded.save(tmp_path / "b")
    for name in "summary.json", "model.json", "measurements.csv":
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_a_joint_run_gives_a_list_or_the_one_named(tmp_path):
    result = made_result()
    save([result, result], tmp_path)
    assert [each.image.name for each in load(tmp_path)] == ["image-1", "image-2"]
    assert load(tmp_path / "summary.json", "image-2").image.name == "image-2"
    assert "material_fraction" in json.loads((tmp_path / "summary.json").read_text())["pooled"]
    with pytest.raises(InputError, match="only image-1, image-2"):
        load(tmp_path, "other")


@pytest.fixture
def stored(tmp_path):
    """A result as the first release saved it. Every release must open it: add samples, and never rewrite this one."""
    return Path(shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "result"))


def test_format_1_opens(stored):
    result, summary = load(stored), json.loads((stored / "summary.json").read_text())["images"][0]
    assert (result.labels.shape, result.image.spacing, result.image.unit) == ((24, 28), (0.5, 0.5), "um")
    assert [phase.level[0] for phase in result.phases] == pytest.approx([80, 160], abs=3)
    assert np.mean((result.image.data > 120) == (result.labels == 2)) > 0.95
    assert result.probabilities.mean((1, 2)) == pytest.approx(summary["fractions"]["value"], abs=0.02)
    assert result.model["description"]
    assert result.interface.value[0, 1] == pytest.approx(summary["measurements"]["interface"]["value"][0][1], rel=0.1)


def test_summaries_still_have_every_entry_of_format_1(stored, tmp_path):
    def entries(value, path=""):
        if isinstance(value, dict):
            return {found for key in value for found in {f"{path}/{key}"} | entries(value[key], f"{path}/{key}")}
        return entries(value[0], path) if isinstance(value, list) and value else set()

    load(stored).save(tmp_path / "again")
    old, new = (json.loads((folder / "summary.json").read_text()) for folder in (stored, tmp_path / "again"))
    assert entries(old) <= entries(new)


@pytest.mark.parametrize(
    ("name", "harm", "cause"),
    [
        ("summary.json", Path.unlink, "no saved result"),
        ("summary.json", lambda path: path.write_text('{"format": 1, "images": [{}]}'), "damaged"),
        ("pores_draws.tif", Path.unlink, "pores_draws.tif"),
        ("pores_labels.tif", lambda path: tifffile.imwrite(path, np.ones((28, 24), np.uint8)), "changed or replaced"),
        ("pores_state.npz", lambda path: path.write_bytes(path.read_bytes()[:300]), "pores_state.npz is damaged"),
        ("pores_state.npz", lambda path: np.savez(path, data=np.array([{}])), "pores_state.npz is damaged"),
    ],
)
def test_a_damaged_result_is_refused(stored, name, harm, cause):
    harm(stored / name)
    with pytest.raises(InputError, match=cause):
        load(stored)


@pytest.mark.parametrize("shape", [(40, 1), (1, 40), (6, 7, 1), (6, 1, 1)])
@pytest.mark.parametrize("count", [2, 3])
def test_a_result_of_one_column_reopens(tmp_path, shape, count):
    made = made_result(shape, count)
    made.save(tmp_path)
    for name in "labels", "probabilities", "draws":
        np.testing.assert_array_equal(getattr(load(tmp_path), name), getattr(made, name))


@pytest.mark.parametrize(("unit", "in_map"), [("m", (0.1, 0.2)), (None, None)])
def test_a_tiny_pixel_is_saved_and_reopened(tmp_path, unit, in_map):
    made_result(Image(VOLUME[0], spacing=(1e-10, 2e-10), unit=unit)).save(tmp_path)
    assert (load(tmp_path).image.spacing, load(tmp_path).image.unit) == ((1e-10, 2e-10), unit)
    assert read_image(tmp_path / "image_labels.tif").spacing == (in_map and pytest.approx(in_map))


def test_a_map_that_lists_only_its_first_plane_reopens(tmp_path, monkeypatch):
    """Beyond 4 GB, tifffile and ImageJ write every stack so, and the draws are a BigTIFF."""
    imwrite = tifffile.imwrite
    monkeypatch.setattr(tifffile, "imwrite", lambda *a, **k: imwrite(*a, truncate="compression" not in k, **k))
    monkeypatch.setattr("mottle.io.maps.tiff._MOST_CLASSIC_BYTES", 0)
    made = made_result(Image(VOLUME), 3)
    made.save(tmp_path)
    with tifffile.TiffFile(tmp_path / "image_probabilities.tif") as file:
        assert len(file.pages) == 1
    np.testing.assert_array_equal(load(tmp_path).probabilities, made.probabilities)
    np.testing.assert_array_equal(load(tmp_path).draws, made.draws)


@pytest.mark.parametrize("kind", ["NIfTI", "GeoTIFF"])
def test_measured_maps_lie_on_the_input(tmp_path, kind):
    made = made_result(IMAGES[kind](tmp_path))
    made.save(tmp_path / "out", maps="particle_shapes,thickness")
    for name, values in ("particle_shapes", made.particle_map()), ("thickness", made.thickness_map()):
        (path,) = (tmp_path / "out").glob(f"*_{name}.*")
        np.testing.assert_array_equal(read_image(path).data, values)


def test_a_result_saved_without_its_maps_says_so(tmp_path):
    made_result().save(tmp_path, maps="labels,mean")
    assert {path.name for path in tmp_path.glob("image_*")} == {"image_labels.tif", "image_mean.tif"}
    with pytest.raises(InputError, match="saved without draws, probabilities, state"):
        load(tmp_path)
