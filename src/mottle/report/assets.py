"""The pages' templates, styles and scripts."""

import base64
import hashlib
from importlib import resources

import jinja2

from mottle import __version__

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mottle.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals["version"] = __version__


def embedded(styles: list[str], scripts: list[str]) -> dict[str, str]:
    """A page's style and script, with the hash by which its content security policy allows that script alone."""
    script = '"use strict";\n' + "\n".join(map(_text, scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"style": "\n".join(map(_text, styles)), "script": script, "script_hash": digest}


def _text(name: str) -> str:
    return resources.files("mottle.report").joinpath("templates", name).read_text(encoding="utf-8")
