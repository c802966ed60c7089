"""The manual against the source, and against itself."""

import ast
import dataclasses
import json
import re
from pathlib import Path

import pytest
import typer

import mottle
from mottle.cli import build

ROOT = Path(__file__).parents[2]
DOCS = {path.name: path.read_text("utf-8") for path in sorted(ROOT.glob("docs/*.md"))}


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"\]\(.*?\)|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(path):
    return [link for link in re.findall(r"\]\((\S+?)\)", prose(path)) if "://" not in link]


def warning_codes():
    """The first argument of each `Notice`, or the first entries of the rows that a loop takes it from."""
    for path in ROOT.glob("src/mottle/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Call(func=ast.Name("Notice"), args=[ast.Constant(code), *_]):
                    yield code
                case ast.For(target=ast.Tuple([ast.Name("code"), *_]), iter=ast.Tuple(rows)):
                    yield from (row.elts[0].value for row in rows)


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_resolve(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_lists_every_page():
    assert {f"docs/{name}" for name in DOCS} <= set(links(ROOT / "README.md"))


def test_the_manual_explains_just_the_warnings_that_exist():
    first_cells = re.findall(r"^\| (`.*?) \|", DOCS["troubleshooting.md"].partition("## Warnings")[2], re.MULTILINE)
    assert set(re.findall(r"`(.*?)`", " ".join(first_cells))) == set(warning_codes())


def test_every_public_name_and_option_is_described():
    assert [name for name in mottle.__all__ if not re.search(rf"`mottle\.{name}\b", DOCS["python.md"])] == []
    assert [
        field.name for field in dataclasses.fields(mottle.Options) if f"`{field.name}=" not in DOCS["steering.md"]
    ] == []


def test_every_subcommand_and_every_option_of_segment_and_apply_is_described():
    subcommands = typer.main.get_command(build()).commands
    assert [name for name in subcommands if f"`mottle {name} " not in DOCS["command.md"]] == []
    described = set(re.findall(r"--[a-z-]+", DOCS["command.md"] + DOCS["steering.md"]))
    options = [opt for name in ("segment", "apply") for opt in subcommands[name].params if opt.opts[0][0] == "-"]
    assert [opt.name for opt in options if described.isdisjoint([*opt.opts, *opt.secondary_opts])] == []


def test_every_entry_of_a_stored_model_is_described():
    stored = json.loads((ROOT / "tests/files/format_1/model.json").read_text("utf-8"))
    assert [name for name in stored if f"`{name}`" not in DOCS["files.md"].partition("### model.json")[2]] == []
