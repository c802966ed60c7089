import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import mottle
from mottle.blocks import budget
from mottle.cli import build
from mottle.io import extras, lazy, limits


def unreadable(*shape):
    def fetch(window):
        raise AssertionError("A voxel was read.")

    return lazy.LazyArray(shape, np.dtype(np.uint16), fetch, shape)


HUGE = unreadable(4000, 4000, 4000)


@pytest.mark.parametrize(
    ("text", "count"),
    [("2GB", 2 * 10**9), ("1.5 GiB", 3 * 2**29), ("800m", 8 * 10**8), (10**9, 10**9), (2e9, 2 * 10**9)],
)
def test_sizes(text, count, monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 10**10)
    assert limits.memory_budget(text) == count
    assert limits.memory_budget("1TB") == 10**10


@pytest.mark.parametrize("text", ["lots", "2", "-1GB", "", True, "nan", "2 GB please"])
def test_unclear_sizes_are_refused(text):
    with pytest.raises(mottle.InputError, match="memory must be a size"):
        mottle.segment(np.eye(9), memory=text)


def test_the_estimate_decides_and_threads_keep_within_the_budget(monkeypatch):
    for module in limits, budget:
        monkeypatch.setattr(module, "available_memory", lambda: 8 * 10**9)

    def choice(side, memory):
        return budget.choose([mottle.Image(unreadable(side, side, side))], 40, memory, False, None)

    assert choice(500, None) is None and choice(300, "2GB") is None
    assert choice(600, None).shape == choice(500, "2GB").shape == (128, 128, 256)
    assert choice(500, "800MB").shape == (128,) * 3
    assert choice(500, "500MB").side == 64
    assert choice(500, "2GB").at_once(140**3, 64) == 7


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda: mottle.segment_jointly([HUGE, HUGE], 3), r"about 5\.38 TB .* Several images"),
        (lambda: mottle.segment(unreadable(10**6, 10**6), 3), r"about 42 TB .* Only a volume"),
        (lambda: mottle.segment(HUGE, 3, scribbles=HUGE), r"about 2\.69 TB .* Scribbles"),
        (lambda: mottle.segment(HUGE, 3, memory="2MB"), "the budget is 2 MB. Even in the smallest blocks"),
        (lambda: mottle.segment_texture(HUGE, 3), r"texture needs about [\d.]+ TB"),
        (lambda: mottle.segment(HUGE, 3, mask=unreadable(9, 9, 9)), "The mask has shape"),
        (lambda: mottle.segment(HUGE, 99), "phases must be"),
        (lambda: mottle.segment(HUGE, 3, spacing=(1, 2)), "spacing must be"),
        (lambda: mottle.segment(HUGE, 3, scheduler=8786), "scheduler must be"),
    ],
)
def test_refusals_come_before_any_voxel_is_read(job, cause):
    with pytest.raises(mottle.InputError, match=cause):
        job()


def test_a_missing_extra_is_named_with_the_estimate(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(mottle.InputError, match=r'about 2\.69 TB .* pip install "\.\[volumes\]"'):
        mottle.segment(HUGE, 3)


def test_an_empty_mask_leaves_nothing_behind(tmp_path):
    with pytest.raises(mottle.InputError, match="leaves no pixel"):
        mottle.segment(np.ones((99,) * 3), 2, mask=np.zeros((99,) * 3), memory="50MB", workspace=tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())


def test_the_command_stops_reading_images_that_will_not_fit(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((400, 400), np.uint8))
    paths = [str(tmp_path / "a.npy")] * 99 + [str(tmp_path / "never-opened.npy")]
    outcome = CliRunner().invoke(build(), ["segment", *paths, "--memory", "50MB", "--out", str(tmp_path / "r")])
    assert outcome.exit_code == 1 and "about 1.08 GB" in outcome.stderr


def test_a_run_that_fits_imports_neither_dask_nor_zarr(tmp_path):
    code = """
import sys, numpy as np
from mottle.cli import build
np.save("a.npy", np.random.default_rng(0).normal(np.indices((12, 12, 12))[0] > 5, 0.1))
build()(["segment", "a.npy", "--phases", "2", "--memory", "1GB", "--sweeps", "9", "-qo", "r"], standalone_mode=False)
print(*{"dask", "zarr", "distributed"} & set(sys.modules), end="")
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "" and (tmp_path / "r" / "a_labels.tif").exists()
