import shutil
from itertools import count
from pathlib import Path

import pytest
from made_results import made_result

import mottle
from mottle.io import read_json
from mottle.io.transaction import SEAL, check_vacant, recover, staged

NAMES = SEAL, "a.tif", "b.ome.zarr/0"


def write(folder, text):
    with staged(folder, overwrite=True) as stage:
        for name in NAMES:
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)


def as_killed(monkeypatch, folder, job):
    """Copies of the folder before and after each rename, as a kill there would leave it."""
    rename, copies = Path.rename, []

    def watched(start, end):
        copies.append(shutil.copytree(folder, folder.with_name(f"kill-{len(copies)}")))
        rename(start, end)
        copies.append(shutil.copytree(folder, folder.with_name(f"kill-{len(copies)}")))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", watched)
        job()
    return copies


def test_a_kill_at_any_moment_leaves_the_old_files_or_the_new(tmp_path, monkeypatch):
    write(tmp_path / "out", "old")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    seen = []
    for folder in as_killed(monkeypatch, tmp_path / "out", lambda: write(tmp_path / "out", "new")):
        if not (folder / SEAL).exists():
            with pytest.raises(mottle.InputError, match="already holds"):
                check_vacant(folder, [SEAL], overwrite=False)
        (text,) = {(folder / name).read_text() for name in NAMES}
        assert (folder / "notes.txt").read_text() == "mine"
        seen.append(text)
    assert (seen[0], seen[-1]) == ("old", "new")


def test_a_result_loads_after_a_kill(tmp_path, monkeypatch):
    made_result().save(tmp_path / "out")
    copies = as_killed(
        monkeypatch, tmp_path / "out", lambda: made_result(count=3).save(tmp_path / "out", overwrite=True)
    )
    broken = [folder for folder in copies if not (folder / SEAL).exists()]
    assert read_json(broken[len(broken) // 2] / "model.json", newest=2)
    assert {len(mottle.load(folder).phases) for folder in broken[::5]} == {3}


@pytest.mark.parametrize("step", range(8))
def test_a_reader_that_overtakes_the_writer_loses_nothing(tmp_path, monkeypatch, step):
    write(tmp_path, "old")
    rename, calls = Path.rename, count()

    def overtaken(start, end):
        if next(calls) == step:
            recover(tmp_path)
        rename(start, end)

    monkeypatch.setattr(Path, "rename", overtaken)
    write(tmp_path, "new")
    assert {(tmp_path / name).read_text() for name in NAMES} == {"new"}
    assert not list(tmp_path.glob(".*"))
