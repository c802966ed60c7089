"""Carry the uncertainty of a segmentation on to another tool: here a small solver for diffusion through the pores.

With a folder on the command line, the draws are also written there for a program outside Python.
"""

import sys

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

import mottle


def relative_diffusivity(labels):
    """The steady flux from top to bottom, over that of open space. Phase 1 conducts; the solid hardly does."""
    conductance = np.where(labels == 1, 1, 1e-4)
    rows, columns = labels.shape
    down = sparse.kron(sparse.eye(rows - 1, rows, 1) - sparse.eye(rows - 1, rows), sparse.eye(columns))
    across = sparse.kron(sparse.eye(rows), sparse.eye(columns - 1, columns, 1) - sparse.eye(columns - 1, columns))
    difference = sparse.vstack([down, across])
    links = 2 / (abs(difference) @ (1 / conductance.ravel()))
    inlet, outlet = np.zeros((2, rows, columns))
    inlet[0], outlet[-1] = 2 * conductance[0], 2 * conductance[-1]
    system = difference.T @ sparse.diags(links) @ difference + sparse.diags((inlet + outlet).ravel())
    return outlet.ravel() @ spsolve(system.tocsc(), inlet.ravel()) * rows / columns


rng = np.random.default_rng(0)
field = ndimage.gaussian_filter(rng.standard_normal((128, 128)), 3)
truth = 1 + (field > np.quantile(field, 0.7))
result = mottle.segment(truth + rng.normal(0, 0.5, truth.shape), phases=2, rng=0)

found = result.measure(relative_diffusivity)
print(f"Relative diffusivity: {found.value:.3f} ({found.low:.3f} to {found.high:.3f})")
print(f"Of the true structure: {relative_diffusivity(truth):.3f}")

if len(sys.argv) > 1:
    print("Wrote", *result.export_draws(sys.argv[1]), sep="\n  ")
