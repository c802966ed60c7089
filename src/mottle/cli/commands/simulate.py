"""`mottle simulate`."""

from mottle.cli.commands._potts_options import Recipe
from mottle.cli.options import RunOptions


def command(run: RunOptions, recipe: Recipe) -> None:
    """Write noisy images of Potts fields, with their true labels."""
    from mottle.cli.commands._simulate_run import simulate_files

    simulate_files(recipe, run)
