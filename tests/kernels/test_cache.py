import os
import shutil
import subprocess
import sys

import pytest

from mottle.kernels import jit

CALLER = """
from jit import kernel
from other import number

@kernel
def answer():
    return number()
"""
PROGRAM = "import caller; print(caller.answer(), sum(caller.answer.stats.cache_hits.values()))"


@pytest.fixture
def folder(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)
    set_number(tmp_path, 1)
    return tmp_path


def set_number(folder, number):
    (folder / "other.py").write_text(f"from jit import helper\n@helper\ndef number():\n    return {number}\n")


def answer_and_cache_hits(folder, **environment):
    environment = {**os.environ, "NUMBA_CACHE_DIR": "", **environment}
    return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], cwd=folder, env=environment).split()


def test_a_change_in_another_file_is_not_hidden_by_the_cache(folder):
    assert answer_and_cache_hits(folder) == [b"1", b"0"]
    assert answer_and_cache_hits(folder) == [b"1", b"1"]
    set_number(folder, 22)
    assert answer_and_cache_hits(folder) == [b"22", b"0"]


def test_kernels_run_where_nothing_is_writable(folder):
    # A file in the place of a folder stops even root.
    blocked = folder / "__pycache__"
    blocked.touch()
    assert answer_and_cache_hits(folder, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == [b"1", b"0"]
    assert not list(folder.rglob("*.nbi"))
