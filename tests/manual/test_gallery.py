"""The gallery, its scripts and the manual's pictures."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import mottle

ROOT = Path(__file__).parents[2]


def test_the_gallery_shows_every_script_and_a_script_draws_every_picture():
    scripts = {path.stem for path in ROOT.glob("examples/*.py")}
    shown = set(re.findall(r"^Script: .*/(\w+)\.py\)$", (ROOT / "docs/gallery.md").read_text("utf-8"), re.MULTILINE))
    assert shown == scripts - {"samples"}
    assert {path.stem for path in ROOT.glob("docs/pictures/*")} <= scripts


@pytest.mark.parametrize("name", ["phase_map", "uneven_lighting", "porosity_profile"])
def test_a_quick_script_draws_its_picture(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "examples" / f"{name}.py")
    plt.close("all")
    assert plt.imread(f"{name}.png").shape == plt.imread(ROOT / "docs" / "pictures" / f"{name}.png").shape


def test_the_citation_names_this_version():
    assert f"\nversion: {mottle.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
