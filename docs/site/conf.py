"""Sphinx's settings. The source folder is the clone's root, so links work as they do in the plain Markdown."""

import re

import mottle

project, release, copyright = "mottle", mottle.__version__, "The mottle developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md", "docs/site/api.rst"]
myst_heading_anchors = 4

default_role = "literal"
NOT_OURS = "Mapping,Collection,Iterable,Exception,BaseException,tuple,object"
autodoc_default_options = {"members": True, "member-order": "bysource", "inherited-members": NOT_OURS}
autodoc_typehints = "none"  # the docstrings give the types, with their shapes
napoleon_use_ivar = True

html_theme, html_title = "furo", f"mottle {release}"
html_extra_path = ["index.html"]
html_copy_source = False

GROUP_OR_PAGE = re.compile(r"^\| \*\*(.+?)\*\*|\[([^]]+)\]\(([\w/-]+)\.md\)", re.MULTILINE)
STAR = re.compile(r"(?<=[( ])\*(?=\w+[,)])")
SCRIPT = re.compile(r"^Script: \[.*?\]\((\S+\.py)\)$", re.MULTILINE)


def contents(readme):
    """The sidebar, from the README's table of pages."""
    groups = {}
    for group, title, page in GROUP_OR_PAGE.findall(readme.partition("## The manual")[2]):
        if group:
            pages = groups[group] = []
        else:
            pages.append(f"{title[0].upper()}{title[1:]} <{page}>")
    groups["Reference"].append("docs/site/api")
    return "".join(
        "\n".join(["", "```{toctree}", ":hidden:", f":caption: {group}", *pages, "```", ""])
        for group, pages in groups.items()
    )


def extend_page(app, name, source):
    if name == root_doc:
        source[0] += contents(source[0])
    source[0] = SCRIPT.sub(r"\g<0>\n\n```{literalinclude} \1\n```", source[0])


def escape_stars(app, kind, name, target, options, lines):
    """A shape such as (K, *shape) would otherwise begin an emphasis."""
    lines[:] = [line if line.lstrip().startswith((">>>", "...")) else STAR.sub(r"\\*", line) for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", escape_stars)
    app.connect("source-read", extend_page)
