"""Draws for other tools, and trace plots. xarray and Matplotlib are slow to import, so they load on use."""

import os
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottle import __version__
from mottle.core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AXES = {2: (), 3: ("level",), 4: ("image", "level")}
_MOST_ROWS = 16
_MOST_POINTS = 2000


def require_xarray() -> None:
    """Refuse an export that the installed packages cannot make."""
    if not (find_spec("xarray") and find_spec("h5netcdf")):
        raise InputError('Export for ArviZ needs an extra. In the source folder, run: pip install ".[arviz]"')


def datatree(draws: Mapping[str, np.ndarray], seed: int) -> Any:
    """`draws`, each (chain, draw, ...), in ArviZ's layout. Images and levels are counted from 1."""
    require_xarray()
    import xarray

    posterior = xarray.Dataset(
        {name: (("chain", "draw", *_AXES[values.ndim]), values) for name, values in draws.items()},
        attrs={"inference_library": "mottle", "inference_library_version": __version__, "seed": str(seed)},
    )
    coordinates = {axis: np.arange(size) + (axis in _AXES[4]) for axis, size in posterior.sizes.items()}
    return xarray.DataTree.from_dict({"posterior": posterior.assign_coords(coordinates)})


def write_netcdf(tree: Any, path: str | os.PathLike[str], overwrite: bool) -> None:
    """The file appears whole or not at all."""
    path = Path(path)
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} already exists; choose another name, or give overwrite=True.")
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as private:
        draft = Path(private) / path.name
        tree.to_netcdf(draft, engine="h5netcdf")
        draft.replace(path)


def trace_figure(traces: Mapping[str, np.ndarray]) -> "Figure":
    """A row for each of the first (chain, draw) traces, with a colour a chain."""
    from matplotlib.figure import Figure

    names = list(traces)[:_MOST_ROWS]
    figure = Figure(figsize=(9, 0.5 + 1.4 * len(names)), layout="constrained")
    rows = figure.subplots(len(names), 2, sharey="row", squeeze=False, width_ratios=(5, 1))
    for (along, across), name in zip(rows, names, strict=True):
        shown = np.arange(0, traces[name].shape[1], -(-traces[name].shape[1] // _MOST_POINTS))
        edges = np.histogram_bin_edges(traces[name], 40)
        for chain in traces[name]:
            along.plot(shown, chain[shown], linewidth=0.5, alpha=0.7)
            across.stairs(np.histogram(chain, edges)[0], edges, orientation="horizontal")
        along.set(ylabel=name, xmargin=0)
        across.set_xticks([])
    rows[-1, 0].set_xlabel("Draw")
    return figure
