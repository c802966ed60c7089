"""From checked images to a fitted model and its posterior."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import kmeans2

from mottle.engine import Chain, Plan, Summary, Target, Workers, parameters_of, priors_of, run
from mottle.errors import InputError
from mottle.image import Image
from mottle.lattice import neighbour_shells
from mottle.progress import Progress
from mottle.segmentation.pseudolikelihood import fit_prior, sample_neighbourhoods


def sample_phases(
    images: Sequence[Image],
    painted: Sequence[np.ndarray],
    phases: int,
    rng: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> tuple[Summary, np.ndarray, np.ndarray]:
    """The posterior, with the centre and scale of the units that it is in."""
    masks = [np.asarray(image.mask) for image in images]
    pixels = np.concatenate([image.channels[:, mask] for image, mask in zip(images, masks, strict=True)], axis=1)
    centre, scale = pixels.mean(1, dtype=float), pixels.std(1, dtype=float)
    if not scale.any():
        raise InputError("The image is constant, so there is nothing to segment.")
    scale[scale == 0] = 1
    data = [
        np.where(mask, ((image.channels.T - centre) / scale).T, 0).astype(np.float32)
        for image, mask in zip(images, masks, strict=True)
    ]
    ndim = masks[0].ndim
    smooth = [np.moveaxis(ndimage.gaussian_filter(x, 1, axes=range(1, ndim + 1)), 0, -1) for x in data]
    points = np.concatenate([rng.choice(x[mask], 10_000) for x, mask in zip(smooth, masks, strict=True)])
    low, high = np.quantile(points, [0.05, 0.95], axis=0)
    start = np.linspace(low, high, phases)
    levels = kmeans2(points, start, 20)[0]
    labels = [np.square(x[..., None, :] - levels).sum(-1).argmin(-1).astype(np.uint8) for x in smooth]

    shells = neighbour_shells(ndim, 10 if ndim == 2 else 6, images[0].spacing)
    parameters = parameters_of(len(images), np.eye(len(shells))[0], levels, 0.25)
    priors = priors_of(parameters, level_sd=10, noise="pooled", noise_scale=1e-4)
    target = Target(masks, shells, data=data, free=[own == 0 for own in painted])
    labels = [np.where(own > 0, own - 1, guess) for own, guess in zip(painted, labels, strict=True)]
    chain = Chain(target, labels, parameters, rng, priors)
    for _ in range(5):
        sample, own = sample_neighbourhoods(chain.labels, shells, phases, rng), chain.parameters
        own.weights[:], own.bias[:] = fit_prior(sample, own.weights, own.bias[0], 4)
        chain.advance(10)
    chains = [Chain(target, chain.labels, chain.parameters, stream, priors) for stream in rng.spawn(2)]
    return run(chains, Plan(warmup=50, draws=200, max_draws=600), workers, progress), centre, scale
