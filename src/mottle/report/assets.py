"""The pages' templates, styles and scripts."""

import base64
import hashlib
from functools import cache
from importlib import resources

import jinja2

from mottle import __version__


def embedded(styles: list[str], scripts: list[str]) -> dict[str, str]:
    """A page's style and script, with the hash by which its content security policy allows that script alone."""
    script = '"use strict";\n' + "\n".join(map(_text, scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"style": "\n".join(map(_text, styles)), "script": script, "script_hash": digest}


def template(name: str) -> jinja2.Template:
    return _environment().get_template(name, globals={"version": __version__})


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FunctionLoader(_text),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _text(name: str) -> str:
    return resources.files("mottle.report").joinpath("templates", name).read_text(encoding="utf-8")
