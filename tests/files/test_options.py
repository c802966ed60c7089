import sys

import numpy as np
import pytest
import tifffile

from mottle import InputError
from mottle.cli import build, main
from mottle.cli.options import lengths
from mottle.io import cgroup, limits


@pytest.mark.parametrize(
    ("text", "meant"),
    [("2.5", [2.5]), ("2x5", [2, 5]), ("2, 5", [2, 5]), ("2,0.5", [2, 0.5]), ("4,1,1", [4, 1, 1]), ("1e-9", [1e-9])],
)
def test_lengths(text, meant):
    assert list(lengths(text, "--spacing")) == meant


@pytest.mark.parametrize(
    ("text", "offer"), [("2,5", r"2\.5 .* 2x5"), ("0,35", r"0\.35"), ("2,5x3", r"2\.5x3"), ("4,95e-8", r"4\.95e-8")]
)
def test_a_comma_that_may_be_a_decimal_mark_is_refused(text, offer):
    with pytest.raises(InputError, match=offer):
        lengths(text, "--spacing")


def test_a_pattern_outlasts_the_expansion_of_arguments_on_windows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in "a_rec1", "a_rec2", "a_raw1", "a_raw2":
        tifffile.imwrite(f"{name}.tif", np.eye(4, dtype=np.uint8))

    def as_on_windows(**options):
        words = [str(found) for word in sys.argv[1:] for found in ("*" in word and list(tmp_path.glob(word))) or [word]]
        build()(words, **options)

    monkeypatch.setattr(sys, "argv", ["mottle", "info", ".", "--select", "*_rec*"])
    with pytest.raises(SystemExit, match="0"):
        main(as_on_windows)
    assert "a_rec1.tif to a_rec2.tif" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/slurm/job_7/step_0",
            {
                "slurm/job_7/memory.max": "5000000",
                "slurm/job_7/memory.stat": "anon 1500000\nfile 3000000\nshmem 500000",
                "slurm/job_7/step_0/memory.max": "max",
                "slurm/job_8/memory.max": "1",
            },
        ),
        ("0::/run.scope", {"run.scope/memory.high": "3000000", "run.scope/memory.stat": "anon 0\nshmem 0"}),
        (
            "5:cpu,cpuacct:/other\n4:memory:/job_7",
            {
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "memory/job_7/memory.limit_in_bytes": "4000000",
                "memory/job_7/memory.stat": "total_rss 1000000\ntotal_shmem 0",
            },
        ),
        ("0::/not/mounted/here", {"memory.max": "3000000", "memory.stat": "anon 0\nshmem 0"}),
    ],
    ids=["Slurm", "systemd", "version 1", "container"],
)
def test_the_limit_of_the_jobs_control_group_counts(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroup, "_MOUNT", tmp_path)
    monkeypatch.setattr(cgroup, "_MEMBERSHIP", tmp_path / "membership")
    assert limits.available_memory() == 3_000_000
