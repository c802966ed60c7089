"""The optional parts of an installation."""

from importlib.util import find_spec

from mottle.core.errors import InputError


def require_extra(reason: str, *modules: str, extra: str = "volumes") -> None:
    """Refuse, for `reason`, unless these modules of an extra are installed. None of them is imported."""
    if not all(map(find_spec, modules)):
        raise InputError(f'{reason}. In the folder of mottle\'s source, run: pip install ".[{extra}]"')
