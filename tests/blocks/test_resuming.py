"""Runs that are killed, and clusters that lose workers."""

import errno
import itertools
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cores import SMALL, core
from distributed import Client, LocalCluster

import mottle
from mottle.blocks import blocks, scheduler
from mottle.blocks.workspace import RunFolder

BLOCKS = 12
KILLED = """
import os, sys, numpy as np, mottle
def progress(stage, done):
    if stage.startswith("Sampling") and done > 0.6:
        os._exit(9)
options = mottle.Options(sweeps=10, shading=0)
mottle.apply("model", "scan.npy",
    options=options, threads=1, memory=sys.argv[1], workspace="work", progress=progress)
"""


@pytest.fixture(scope="module")
def image():
    return core(seed=4, noise=30)[0]


@pytest.fixture(scope="module")
def model(image):
    options = mottle.Options(sweeps=10, blur=0, noise="white", smoothness=0.6)
    return mottle.segment(image[:30, :30, :30], 2, options=options, rng=0)


@pytest.fixture(scope="module")
def straight(model, image, tmp_path_factory):
    return run(model, image, tmp_path_factory.mktemp("work"))


@pytest.fixture
def sampled(monkeypatch):
    """The blocks that are sampled in this process."""
    seen, sample = [], blocks.BlockSampler._record
    monkeypatch.setattr(blocks.BlockSampler, "_record", lambda self, core: seen.append(core) or sample(self, core))
    return seen


def run(model, image, folder, **keywords):
    keywords = {"options": mottle.Options(sweeps=10, shading=0), "rng": 0, "threads": 1, "memory": SMALL} | keywords
    return mottle.apply(model, image, workspace=folder, **keywords)


def assert_same(first, second):
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    np.testing.assert_array_equal(first.labels, second.labels)
    assert first.to_pandas().equals(second.to_pandas())


def test_a_killed_run_resumes_from_its_finished_blocks(model, image, tmp_path, sampled):
    model.save(tmp_path / "model")
    np.save(tmp_path / "scan.npy", image)
    assert subprocess.run([sys.executable, "-c", KILLED, SMALL], cwd=tmp_path, check=False).returncode == 9
    finished = len(list(tmp_path.glob("work/*/block-*.npz")))
    resumed = run(model, tmp_path / "scan.npy", tmp_path / "work", rng=None, threads=2)
    assert 0 < finished < BLOCKS and len(sampled) == BLOCKS - finished
    assert_same(resumed, run(model, tmp_path / "scan.npy", tmp_path / "afresh", rng=resumed.settings["seed"]))


def test_blocks_of_other_inputs_or_settings_are_never_used(model, image, straight, sampled, monkeypatch):
    folder = straight.volume.stores.segmented.parents[1]
    assert_same(run(model, image, folder), straight)
    assert not sampled

    def stop(self, core):
        raise KeyError("sampling afresh")

    monkeypatch.setattr(blocks.BlockSampler, "_record", stop)
    changed, mask = image.copy(), np.ones(image.shape, bool)
    changed[50, 20, 20] += 0.5
    mask[50, 20, 20] = False
    for source, own, keywords in (
        (model, changed, {}),
        (model, image, {"mask": mask}),
        (model, image, {"rng": 1}),
        (model, image, {"spacing": 2}),
        (model, image, {"options": mottle.Options(sweeps=11, shading=0)}),
        ({**model.model, "weights": [0.61]}, image, {}),
    ):
        with pytest.raises(KeyError, match="afresh"):
            run(source, own, folder, **keywords)


def test_a_cluster_that_loses_a_worker_gives_the_same_result(model, image, straight, tmp_path, sampled):
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, local_directory=tmp_path / "dask", **addresses) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        (nanny,) = cluster.workers.values()
        killed = []

        def progress(stage, done):
            if stage.startswith("Sampling") and done > 0.3 and not killed:
                killed.append(nanny.pid)
                nanny.process.process.kill()

        result = run(model, image, tmp_path / "work", scheduler=cluster.scheduler_address, progress=progress)
        client.wait_for_workers(1)
        assert killed and killed[0] not in client.run(os.getpid).values()
    assert not sampled
    assert_same(result, straight)


def test_a_scheduler_that_does_not_answer_is_refused_before_any_work(model, image, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(mottle.InputError, match="No Dask scheduler answers"):
            run(model, image, tmp_path / "work", scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert not (tmp_path / "work").exists()


def test_a_worker_that_cannot_see_the_folder_says_so(straight):
    with pytest.raises(mottle.InputError, match="must share that folder"):
        RunFolder(Path(straight.volume.stores.segmented, "elsewhere")).check_visible()


@pytest.mark.parametrize(("code", "survives"), [(errno.EIO, True), (errno.ENOSPC, False)])
def test_a_block_is_done_again_after_a_passing_error(model, image, straight, tmp_path, monkeypatch, code, survives):
    finish, calls = RunFolder.finish, itertools.count()

    def flaky(self, block, arrays):
        if next(calls) in (1, 2):
            raise OSError(code, os.strerror(code))
        finish(self, block, arrays)

    monkeypatch.setattr(RunFolder, "finish", flaky)
    monkeypatch.setattr(scheduler, "_SECONDS_TO_RETRY", (0, 0))
    if survives:
        assert_same(run(model, image, tmp_path), straight)
    else:
        with pytest.raises(OSError, match="No space"):
            run(model, image, tmp_path)
