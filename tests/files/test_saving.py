import errno
import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from made_results import made_result

from mottle import Image, InputError, read_image, saving
from mottle.io.maps import label_colours
from mottle.saving import maps, package
from mottle.saving.names import output_names


def noise(shape, **options):
    return Image(np.random.default_rng(1).integers(0, 200, shape, np.uint8), **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("shape", "count"), [((9, 8), 2), ((9, 8), 3), ((3, 9, 8), 3), ((9, 8, 3), 4), ((4, 9, 4), 2)])
def test_maps_hold_the_result_and_are_never_colour(tmp_path, shape, count):
    result = made_result(shape, count)
    result.save(tmp_path)
    with tifffile.TiffFile(tmp_path / "image_labels.tif") as file:
        assert file.series[0].axes == "ZYX"[-len(shape) :]
        np.testing.assert_array_equal(file.asarray(), result.labels)
        np.testing.assert_array_equal(file.pages[0].colormap.T >> 8, label_colours())
    np.testing.assert_array_equal(read_image(tmp_path / "image_probabilities.tif").channels, result.probabilities)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "image_mean.tif"), result.mean, rtol=1e-6)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "image_variance.tif"), result.variance, rtol=1e-6)


@pytest.mark.parametrize(("spacing", "unit"), [((2, 0.5, 0.25), "um"), ((40, 3.3, 3.3), "nm"), ((4, 1, 1), None)])
def test_maps_keep_the_calibration(tmp_path, spacing, unit):
    made_result(noise((5, 9, 8), spacing=spacing, unit=unit)).save(tmp_path)
    for kind in "labels", "probabilities", "mean", "variance":
        image = read_image(tmp_path / f"image_{kind}.tif")
        assert (image.spacing, image.unit) == (pytest.approx(spacing), unit)


def test_the_mean_of_a_colour_volume_has_its_channels(tmp_path):
    result = made_result(noise((4, 9, 8, 3), channel_axis=3))
    result.save(tmp_path)
    np.testing.assert_allclose(read_image(tmp_path / "image_mean.tif").channels, np.moveaxis(result.mean, 3, 0), 1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-9, 0), (1e-30, 0)])
def test_the_mean_keeps_its_contrast_on_any_scale(tmp_path, scale, offset):
    result = made_result(Image(noise((9, 8)).data * float(scale) + offset))
    result.save(tmp_path)
    np.testing.assert_allclose(read_image(tmp_path / "image_mean.tif").data, result.mean, rtol=0, atol=0.01 * scale)
    np.testing.assert_allclose(read_image(tmp_path / "image_variance.tif").data, result.variance, rtol=1e-5)


def test_summary_is_strict_json_and_counts_what_was_left_out(tmp_path):
    data = noise((9, 8)).data.astype(float)
    data[0] = np.nan
    result = made_result(Image(data))
    result.save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert summary["format"] == 1
    assert summary["images"][0]["convergence"]["rhat"] is None
    assert summary["images"][0]["pixels"] == {"used": 64, "left_out": 8}
    assert json.loads((tmp_path / "model.json").read_text()) == {"format": 1, **result.model}


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    made_result().save(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="already holds"):
        made_result(count=3).save(tmp_path)
    assert contents(tmp_path) == before
    made_result(count=3).save(tmp_path, overwrite=True)
    assert tifffile.imread(tmp_path / "image_labels.tif").max() == 3
    assert contents(tmp_path).keys() == before.keys() == {"notes.txt", *output_names([noise((2, 2))])}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_while_writing_changes_nothing(tmp_path, monkeypatch, failure):
    made_result().save(tmp_path)
    before = contents(tmp_path)

    def fail(*_):
        raise failure

    monkeypatch.setattr(package, "write_json", fail)
    for folder in tmp_path, tmp_path / "new" / "deeper":
        with pytest.raises(type(failure)):
            made_result(count=3).save(folder, overwrite=True)
        assert contents(tmp_path) == before


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("9216 requested and 5812 written")

    monkeypatch.setattr(maps, "write_map", fail)
    with pytest.raises(OSError, match=r"Nothing was saved.*disk may be full"):
        made_result().save(tmp_path)


@pytest.mark.parametrize("step", [0, 3, 19])
def test_a_failure_while_moving_restores_the_old_result(tmp_path, monkeypatch, step):
    made_result().save(tmp_path)
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(100))

    def interrupted(start, end):
        rename(start, end)
        if next(calls) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        made_result(count=3).save(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("aA-12/.", max_size=3), min_size=1, max_size=6))
def test_names_become_distinct_file_names(names):
    files = output_names([Image(np.zeros((2, 2)), name=name) for name in names])
    assert len({name.casefold() for name in files}) == len(files)
    assert all(Path(name).name == name for name in files)


def test_results_of_different_runs_are_refused(tmp_path):
    with pytest.raises(InputError, match="different runs"):
        saving.save([made_result(), replace(made_result(), model={})], tmp_path)


def test_writing_the_maps_of_a_volume_copies_none_of_them(tmp_path):
    result = made_result((128, 64, 64))
    tracemalloc.start()
    maps.ImageFiles.of(result, ["labels", "probabilities", "mean", "variance"]).write(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.probabilities.nbytes / 4


@pytest.mark.parametrize("letter", ["a", "顕"])
def test_long_names_are_shortened_and_stay_apart(letter):
    files = output_names([Image(np.zeros((2, 2)), name=f"{letter * 300}{end}") for end in (1, 2)], whole=False)
    assert len(set(files)) == len(files) and any("2_segmented" in name for name in files)
    deepest = max(len(f".mottle-clear-12345678/new/{name}/labels/phases/0/0/100/100/100") for name in files)
    assert deepest <= 160 and max(len(name.encode()) for name in files) < 255
