"""Structures with known phases, and pictures of them. Phase k, counted from 0, has grey level k."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal, spatial
from skimage import transform


@dataclass(frozen=True)
class Specimen:
    image: np.ndarray
    truth: np.ndarray
    fractions: np.ndarray

    def error(self, labels):
        """The share of pixels that `labels`, counted from 1, gets wrong."""
        return float(np.mean(labels != self.truth + 1))


def wavy(rng, shape, size):
    field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), size, mode="wrap")
    return (field - field.mean()) / field.std()


def blobs(rng, shape, size, phases=3):
    """Rounded phases of equal share, each touching all the others."""
    return np.argmax([wavy(rng, shape, size) for _ in range(phases)], axis=0)


def foam(rng, shape, size, share=0.3):
    """Rounded pores, phase 0, in a solid."""
    field = wavy(rng, shape, size)
    return (field > np.quantile(field, share)).astype(int)


def _nearest(rng, shape, size, count=1):
    centres = rng.uniform(0, shape, (int(np.prod(np.divide(shape, size))) + 2, len(shape)))
    found = spatial.KDTree(centres).query(np.indices(shape).reshape(len(shape), -1).T, count)
    return len(centres), *(np.reshape(part.T, (count, *shape)) for part in found)


def polygons(rng, shape, size, phases=3):
    """Grains with flat sides and sharp corners."""
    cells, _, nearest = _nearest(rng, shape, 4 * size)
    return rng.permutation(np.arange(cells) % phases)[nearest[0]]


def spheres(rng, shape, size, phases=2):
    """Particles of many sizes in a matrix of phase 0."""
    cells, distance, nearest = _nearest(rng, shape, 5 * size)
    radii, kinds = size * rng.uniform(0.7, 2.4, cells), rng.integers(1, phases, cells)
    return np.where(distance[0] < radii[nearest[0]], kinds[nearest[0]], 0)


def cracks(rng, shape, size):
    """A network of thin cracks, phase 0."""
    _, distance, _ = _nearest(rng, shape, 10 * size, 2)
    return (distance[1] - distance[0] > 0.6 * size).astype(int)


def fibres(rng, shape, size):
    """Straight fibres, phase 1, in all directions."""
    structure, points = np.zeros(shape, bool), np.indices(shape, np.float32).reshape(len(shape), -1).T
    while structure.mean() < 0.25:
        direction, relative = rng.standard_normal(len(shape)), points - rng.uniform(0, shape).astype(np.float32)
        along = relative @ (direction / np.linalg.norm(direction))
        structure |= (np.einsum("ij,ij->i", relative, relative) - along**2 < (0.6 * size) ** 2).reshape(shape)
    return structure.astype(int)


def spread_light(image, width, shape):
    """Blur with a Gaussian, a disc or a long-tailed point spread of about one width."""
    if shape == "gaussian":
        return ndimage.gaussian_filter(image, width)
    reach = int(5 * width)
    radius = np.linalg.norm(np.indices((2 * reach + 1,) * image.ndim) - reach, axis=0) / width
    spread = radius <= 2 if shape == "disc" else (1 + radius**2 / 2.5) ** -2.5
    return signal.fftconvolve(np.pad(image, reach, "symmetric"), spread / spread.sum(), "valid")


def reconstruction_noise(rng, side):
    """What filtered back-projection makes of white noise in the projections, at unit variance."""
    noise = transform.iradon(
        rng.standard_normal((3 * side // 2, side)), circle=False, output_size=side, filter_name="hann"
    )
    return noise / noise.std()


def reconstructed(structure, rng, noise):
    """Filtered back-projection of noisy projections of a square structure, with about `noise` in the result."""
    side = len(structure)
    projections = transform.radon(
        structure.astype(float), np.linspace(0, 180, 3 * side // 2, endpoint=False), circle=False
    )
    clean, grain = (
        transform.iradon(sinogram, circle=False, output_size=side, filter_name="hann")
        for sinogram in (projections, rng.standard_normal(projections.shape))
    )
    image = clean + noise / grain.std() * grain
    return Specimen(image.astype(np.float32), structure, np.bincount(structure.ravel()) / structure.size)


def picture(structure, rng, noise, *, fine=1, blur=0, spread="gaussian", kind="white", grain=0.8, shading=0):
    """Photograph a structure that has `fine` cells to a pixel. Noise is "white", "grainy", "poisson" or "ct"."""
    clean = spread_light(structure.astype(np.float32), np.multiply(blur, fine), spread)
    clean = transform.downscale_local_mean(clean, fine)
    radius = np.linalg.norm(np.meshgrid(*(np.linspace(-0.8, 1, n) for n in clean.shape), indexing="ij"), axis=0)
    clean = (clean + 1.5) * (1 + shading * (radius**2 - 0.5)) - 1.5
    if kind == "poisson":
        image = rng.poisson((np.maximum(clean, 0) + 0.3) / noise**2) * noise**2 - 0.3
    elif kind == "ct":
        image = clean + noise * reconstruction_noise(rng, len(clean))
    elif kind == "grainy":
        image = clean + noise * (0.9 * wavy(rng, clean.shape, grain) + 0.44 * rng.standard_normal(clean.shape))
    else:
        image = clean + noise * rng.standard_normal(clean.shape)
    truth = structure[(slice(fine // 2, None, fine),) * structure.ndim]
    return Specimen(image.astype(np.float32), truth, np.bincount(structure.ravel()) / structure.size)
