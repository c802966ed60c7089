"""The labels of least Potts energy, from which refits and chains start."""

import numpy as np

from mottle.core.lattice import pair_slices
from mottle.kernels.texture import pass_messages

MAX_PASSES = 60
# Passes stop when fewer than this share of all the labels change.
_SETTLED = 1e-3


def best_labels(
    costs: np.ndarray, betas: np.ndarray, inside: np.ndarray, free: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """`labels`, with new ones at the `free` sites.

    A site pays its entry of `costs`, (K, *shape), and betas[axis] for each neighbour `inside` with another label.
    """
    sites = np.flatnonzero(free)
    unary = np.ascontiguousarray(costs.reshape(len(costs), -1)[:, sites].T, np.float32)
    # Free sites are numbered from 0, those outside are -1, and a fixed label k is -2 - k.
    codes = np.where(inside, -2 - labels.astype(np.int32), np.int32(-1))
    codes.ravel()[sites] = np.arange(len(sites))
    beside = _beside(codes, sites)
    for way, axis in np.ndindex(beside.shape[1:]):
        bound = np.flatnonzero(beside[:, way, axis] < -1)
        unary[bound, -2 - beside[bound, way, axis]] -= betas[axis]
    messages = np.zeros((len(sites), free.ndim, len(costs)), np.float32)
    work, found = np.empty((2, len(costs)), np.float32), np.zeros(len(sites), np.uint8)
    settled = _SETTLED * np.count_nonzero(inside)
    for done in range(MAX_PASSES):
        changed = pass_messages(unary, beside, betas.astype(np.float32), messages, work, found)
        if done and changed <= settled:
            break
    labels = np.array(labels, np.uint8, order="C")
    labels.ravel()[sites] = found
    return labels


def contacts(labels: np.ndarray, inside: np.ndarray, classes: int) -> np.ndarray:
    """How many pairs of nearest neighbours join each two classes: (axis, K, K), symmetric."""
    counts = []
    for offset in np.eye(labels.ndim, dtype=int).tolist():
        first, second = pair_slices(offset)
        pairs = (labels[first].astype(np.intp) * classes + labels[second])[inside[first] & inside[second]]
        table = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
        counts.append(table + table.T)
    return np.array(counts)


def _beside(codes: np.ndarray, sites: np.ndarray) -> np.ndarray:
    padded = np.pad(codes, 1, constant_values=-1)
    places = np.ravel_multi_index(tuple(i + 1 for i in np.unravel_index(sites, codes.shape)), padded.shape)
    strides = np.cumprod((1, *padded.shape[:0:-1]))[::-1]
    return padded.ravel()[places[:, None, None] + np.array([strides, -strides])]
