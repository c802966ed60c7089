"""The examples in the manual and the docstrings, run in a folder of the manual's sample images."""

import doctest
import re
import runpy
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from mottle.cli import build
from mottle.potts.partition.cache import VARIABLE

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Its examples need gigabytes of voxels and a cluster, so they are only parsed. tests/blocks runs small ones.
TOO_LARGE = ROOT / "docs" / "volumes.md"
MODULES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("src/mottle/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    runpy.run_path(ROOT / "examples" / "samples.py")["main"](folder)
    shutil.copy(folder / "grains.tif", folder / "micrograph.tif")
    return folder


@pytest.fixture(autouse=True)
def among_samples(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "example"))
    monkeypatch.setenv(VARIABLE, str(samples.parent / "tables"))


def commands(block):
    """The arguments of each call of mottle. Other lines install things or start other programs."""
    for line in block.splitlines():
        if line.startswith("mottle "):
            yield [
                argument for word in shlex.split(line, comments=True, posix=False)[1:] for argument in expanded(word)
            ]


def expanded(word):
    """A word as the shell passes it on."""
    return sorted(map(str, Path().glob(word))) if "*" in word and word[0] not in "'\"" else shlex.split(word)


def run_examples(text, name):
    names = {}
    for language, block in BLOCK.findall(text):
        if language == "python":
            exec(compile(block, name, "exec"), names)
        for arguments in commands(block) if language == "sh" else ():
            outcome = CliRunner().invoke(build(), arguments, catch_exceptions=False)
            assert outcome.exit_code == 0, f"{arguments}: {outcome.output}"


@pytest.mark.parametrize("page", [page for page in PAGES if page != TOO_LARGE], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page):
    run_examples(page.read_text("utf-8"), page.name)


def test_a_broken_example_is_noticed():
    with pytest.raises(AssertionError, match="colours"):
        run_examples("```sh\nmottle segment grains.tif --colours 3 --out result\n```", "page")
    with pytest.raises(AttributeError):
        run_examples("```python\nimport mottle\nmottle.threshold\n```", "page")


def test_the_examples_for_large_volumes_parse():
    subcommands = typer.main.get_command(build()).commands
    for language, block in BLOCK.findall(TOO_LARGE.read_text("utf-8")):
        if language == "python":
            compile(block, TOO_LARGE.name, "exec")
        for name, *arguments in commands(block) if language == "sh" else ():
            subcommands[name].make_context(name, arguments)


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    outcome = doctest.testmod(import_module(name))
    assert outcome.attempted and not outcome.failed
