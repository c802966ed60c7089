"""Each module here is a subcommand of its own name, and defines the function `command`.

All of them are imported for `--help`, so they import NumPy and the library inside `command`.
"""
