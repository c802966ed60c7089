import runpy
from pathlib import Path

import pytest


def test_the_example_redoes_section_4(tmp_path, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "mcmillan_berliner.py")["main"](tmp_path)
    rows = [[cell.strip() for cell in line.split("|")] for line in capsys.readouterr().out.splitlines()[2:]]
    found = {(row[1], row[2]): float(row[3]) for row in rows}
    for count in "3", "1":
        assert found[count, "mesh"] == pytest.approx(found[count, "the paper"], abs=0.04)
        assert found[count, "integration"] == pytest.approx(0.535, abs=0.01)
    assert len(list(tmp_path.glob("figure-*.png"))) == 4
