import json
import signal
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import tifffile
from made_results import made_result
from PIL import Image as Pillow
from typer.testing import CliRunner

import mottle
from mottle.cli import build


def run(*words):
    return CliRunner().invoke(build(), [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def calls(monkeypatch):
    """Stands in for the sampler, and records what it was given."""
    seen = []

    def segment_jointly(images, **options):
        seen.append({"images": images, **options})
        options["progress"]("Sampling", 0.5)
        return [made_result(image) for image in images]

    monkeypatch.setitem(vars(mottle), "segment_jointly", segment_jointly)
    # Measuring compiles on a cold cache, and the line that says so is not what these tests are about.
    monkeypatch.setattr("mottle.cli.progress.on_compile", lambda announce: nullcontext())
    return seen


@pytest.fixture
def picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = np.random.default_rng(0).integers(0, 200, (20, 24), np.uint8)
    Pillow.fromarray(data).save("scan.png")
    return data


def test_help_imports_nothing_heavy():
    script = "import sys, mottle.cli as c; c.build(); print({'numpy', 'numba', 'rich'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
    assert "segment" in run("--help").stdout
    assert "--scribbles" in run("segment", "--help").stdout


def test_options_reach_the_library(picture, calls, tmp_path):
    tifffile.imwrite("mask.tif", picture > 20)
    tifffile.imwrite("paint.tif", (picture // 70).astype(np.int32))
    words = (
        "segment scan.png --phases 2 --mask mask.tif --scribbles paint.tif --spacing 2,0.5 --unit µm --threads 1 -o r"
    )
    outcome = run(*words.split())
    (call,) = calls
    assert (call["phases"], call["rng"], call["threads"]) == (2, 0, 1)
    assert (call["images"][0].spacing, call["images"][0].unit) == ((2, 0.5), "um")
    np.testing.assert_array_equal(call["mask"][0], picture > 20)
    np.testing.assert_array_equal(call["scribbles"][0], picture // 70)
    assert outcome.exit_code == 0
    assert "phase 2" in outcome.stdout
    assert outcome.stderr == "Warning: The chains have not converged.\n"
    assert (tmp_path / "r" / "scan_labels.tif").exists()


def test_quiet_keeps_only_the_warnings(picture, calls):
    outcome = run("segment", "scan.png", "--out", "r", "--quiet")
    assert (outcome.stdout, outcome.stderr) == ("", "Warning: The chains have not converged.\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("absent.png --out r", "no file or folder named absent.png"),
        ("scan.png --out r --spacing big", "--spacing must be numbers"),
        ("scan.png --out r --spacing 1,2,3", "one for each of the 2 axes"),
        ("scan.png --out r --spacing 1 --unit furlong", "furlong"),
        ("scan.png --out r --unit um", "--unit needs --spacing"),
        ("scan.png --out r --mask scan.png --mask scan.png", "not 2 times"),
        ("scan.png --out scan.png/r", "is a file"),
        ("scan.png --out full", "already holds scan_labels.tif"),
        ("scan.png --out full --overwrite --mask full/scan_labels.tif", "would replace the input"),
    ],
)
def test_bad_input_gets_one_sentence_before_any_sampling(picture, calls, tmp_path, words, cause):
    (tmp_path / "full").mkdir()
    tifffile.imwrite("full/scan_labels.tif", picture > 9)
    outcome = run("segment", *words.split())
    assert outcome.exit_code == 1
    assert cause in outcome.stderr
    assert outcome.stderr.count("\n") == 1
    assert not calls
    assert not (tmp_path / "r").exists()


def test_two_inputs_of_one_stem_keep_both_results(picture, calls, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        tifffile.imwrite(f"{folder}/scan.tif", picture)
    assert run("segment", "a/scan.tif", "b/scan.tif", "--out", "r").exit_code == 0
    summary = json.loads((tmp_path / "r" / "summary.json").read_text())
    assert [entry["files"]["labels"] for entry in summary["images"]] == ["a_scan_labels.tif", "b_scan_labels.tif"]


def test_info_shows_where_the_pixel_size_came_from(picture):
    header = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite("stack.tif", np.stack([picture] * 3), imagej=True, resolution=(2, 2), metadata=header)
    tifffile.imwrite("print.tif", picture, resolution=(72, 72))
    text = run("info", "stack.tif", "print.tif").stdout
    assert "3 x 20 x 24 (ZYX), a volume" in text
    assert "2 x 0.5 x 0.5 um, from the ImageJ header" in text
    assert "72 dpi is a print setting" in text


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_job_that_never_returns(picture, tmp_path):
    script = """
import signal, threading, mottle, mottle.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
def forever(*_, **__):
    threading.Thread(target=threading.Event().wait, daemon=False).start()
    print("sampling", flush=True)
    threading.Event().wait()
mottle.segment_jointly = forever
mottle.cli.main(mottle.cli.build())
"""
    line = [sys.executable, "-c", script, "segment", "scan.png", "--out", "r"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[1] == "Stopped.\n"
        finally:
            process.kill()
    assert process.returncode == 130
    assert not (tmp_path / "r").exists()
