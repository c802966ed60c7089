"""The one error that mottle raises on purpose."""


class InputError(ValueError):
    """A file, array or option was refused. The message is one plain sentence that names the cause."""
