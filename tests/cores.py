"""Small scans of rock cores, and budgets that cut them into blocks."""

import numpy as np
from scipy import ndimage

import mottle

SMALL = "50MB"  # leaves room for blocks of 32³ only
QUICK = mottle.Options(sweeps=12, blur=0, noise="white", smoothness=0.6)


def core(shape=(96, 64, 64), seed=0, noise=22, bowl=0.0):
    """30% pores at 80 in a solid at 160, with beam hardening, and the true labels."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.standard_normal(shape), 2.5)
    truth = (1 + (field > np.quantile(field, 0.3))).astype(np.uint8)
    hardening = 1 + bowl * (radius(shape) ** 2 - 0.6)
    return (80 * truth * hardening + rng.normal(0, noise, shape)).astype(np.float32), truth


def radius(shape):
    across = np.ix_(*(np.linspace(-1, 1, size) for size in shape[1:]))
    return np.broadcast_to(np.hypot(*across), shape)


def in_blocks(image, folder, phases=2, **keywords):
    keywords = {"options": QUICK, "rng": 0, "threads": 1, "memory": SMALL, "workspace": folder} | keywords
    return mottle.segment(image, phases, **keywords)
