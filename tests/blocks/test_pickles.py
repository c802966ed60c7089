"""Results that cross from one process to another."""

import os
import pickle
import subprocess
import sys

import handmade
import numpy as np
import pytest

import mottle
from mottle.report.table import measurement_rows

POOL = """
import multiprocessing, numpy as np, mottle
from concurrent.futures import ProcessPoolExecutor

def work():
    image = np.random.default_rng(0).normal(np.indices((12, 64, 100))[2] // 50, 0.1)
    options = mottle.Options(sweeps=8, blur=0, noise="white", smoothness=0.6, shading=0)
    result = mottle.segment(image, 2, options=options, memory="10MB", rng=0, threads=1)
    result.quantities(), result.mean
    return result

if __name__ == "__main__":
    with ProcessPoolExecutor(1, multiprocessing.get_context(METHOD)) as pool:
        result = pool.submit(work).result()
    print(result.whole, *result.labels[5, 5, [10, 90]].compute(), round(float(result.mean[5, 5, 90].compute())))
"""


@pytest.mark.parametrize("method", ["spawn"] + ["fork"] * (sys.platform == "linux"))
def test_a_result_in_a_temporary_folder_outlives_its_worker_and_leaves_nothing(tmp_path, method):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "pool.py").write_text(POOL.replace("METHOD", repr(method)))
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    run = subprocess.run([sys.executable, "pool.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.split() == ["False", "1", "2", "1"], run.stderr
    assert not any((tmp_path / "scratch").glob("mottle-*"))


def test_a_loaded_result_is_pickled_with_what_it_has_measured(tmp_path):
    labels = handmade.grains(0, (40, 40), 2)
    handmade.result(labels, rough=0.1, rehearse=lambda: [handmade.rehearsal(labels, labels)]).save(tmp_path)
    result = mottle.load(tmp_path)
    rows = measurement_rows([result])
    copy = pickle.loads(pickle.dumps(result))
    assert copy.subject.found.keys() == result.subject.found.keys()
    assert measurement_rows([copy]) == rows
    np.testing.assert_array_equal(copy.rehearsals[0].truth, labels)
