"""Other segmenters. Their labels count from 1."""

import numpy as np
from maxflow import fastmin
from scipy import ndimage
from skimage import restoration


def graph_cut(image, levels, variance, beta):
    """Alpha expansion by PyMaxflow."""
    unary = np.square(np.subtract.outer(image, np.asarray(levels, float))) / (2 * variance)
    return 1 + fastmin.aexpansion_grid(unary, beta - beta * np.identity(len(levels)))


def without_trend(specimen):
    """The image less the quadratic that best explains what the true phases leave."""
    image, axes = (
        specimen.image,
        np.indices(specimen.image.shape).reshape(specimen.image.ndim, -1) / len(specimen.image),
    )
    phases = np.identity(len(specimen.fractions))[specimen.truth.ravel()]
    terms = np.column_stack([*axes, *np.square(axes)])
    slopes = np.linalg.lstsq(np.hstack([terms, phases]), image.ravel())[0][: terms.shape[1]]
    return image - (terms @ slopes).reshape(image.shape)


def tuned_error(specimen):
    """The least error of thresholds after Gaussian or total-variation filters, and of graph cuts, given the truth."""
    image, truth = without_trend(specimen), specimen.truth
    levels = ndimage.mean(image, truth, range(len(specimen.fractions)))
    filtered = [ndimage.gaussian_filter(image, width) for width in (0, 0.6, 1, 1.4, 2)]
    filtered += [restoration.denoise_tv_chambolle(image, weight) for weight in (0.15, 0.3, 0.6, 1.1)]
    candidates = [1 + np.searchsorted(np.convolve(levels, [0.5, 0.5], "valid"), smooth) for smooth in filtered]
    candidates += [graph_cut(image, levels, np.var(image - levels[truth]), beta) for beta in (0.5, 1, 1.5, 2.3)]
    return min(map(specimen.error, candidates))
