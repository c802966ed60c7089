"""Refit the constants of mottle/evidence/texture/doubt.py: `python -m benchmarks.fits.texture_doubt`.

The mosaics are as unkind as real ones. Their textures are not Gaussian, resemble one another, and drift across the
image; some regions are thinner than a cell.
"""

import numpy as np
from scipy import ndimage, optimize, special, stats

import mottle
from benchmarks.support.specimens import blobs
from benchmarks.textures import composed, generated
from mottle.core.pyramid import interpolated
from mottle.core.validation import as_image
from mottle.engine import Workers
from mottle.evidence.protocol import Tile
from mottle.pipeline.sampler import sample_labels

MOSAICS, PIXELS = 96, 1500


def smooth(rng, shape, scale):
    field = ndimage.gaussian_filter(rng.standard_normal(shape), scale, mode="wrap")
    return (field - field.mean()) / field.std()


def pattern(rng, shape, traits):
    """Band-passed noise, cut into spots. The traits set its wavelength, direction, elongation, cut, mean and gain."""
    down, across = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
    band = np.exp(-(np.log(np.hypot(down, across) * 9 * np.exp(0.5 * traits[0]) + 1e-9) ** 2))
    band *= np.exp(traits[2] * np.cos(2 * np.arctan2(down, across) + traits[1]))
    field = np.fft.ifft2(np.fft.fft2(rng.standard_normal(shape)) * band).real
    spots = np.tanh(2 * (field / field.std() - traits[3]))
    return 0.3 * traits[4] + np.exp(0.3 * traits[5]) * (spots - spots.mean()) / spots.std()


def drifting(rng, shape):
    family, difference, drift = rng.normal(size=6), rng.uniform(0.4, 1.2), rng.uniform(0, 0.6)
    textures = []
    for _ in range(rng.integers(2, 6)):
        traits, turn = family + difference * rng.normal(size=6), special.expit(3 * smooth(rng, shape, 30)) * np.pi / 2
        first, second = (pattern(rng, shape, traits + drift * rng.normal(size=6)) for _ in range(2))
        textures.append(np.cos(turn) * first + np.sin(turn) * second + 0.3 * rng.standard_normal(shape))
    mosaic = composed(rng, textures, rng.uniform(14, 40), fields=True)
    if rng.random() < 0.4:
        laths = (blobs(rng, shape, 12, 2) == 0) & (np.abs(smooth(rng, shape, 12)) < 0.2) & (mosaic.paint == 0)
        mosaic.truth[laths], mosaic.image[laths] = 0, textures[0][laths]
    return mosaic


def case(rng, number):
    """A run's clues and true classes at some pixels, its traits, and the errors of its fractions."""
    if number % 4:
        mosaic = drifting(rng, (int(rng.choice([192, 256, 384])),) * 2)
    else:
        mosaic = generated(rng, (256, 256), 3, 25) if number % 16 else generated(rng, (48, 48, 48), 2, 9)
    given, method = "number" if number % 3 == 0 else "paint", "gmrf" if number % 5 == 0 else "rich"
    result = mottle.segment_texture(mosaic.image, **mosaic.options(given), method=method, rng=0, threads=1)
    evidence, truth = result.model.evidence, mosaic.truth_for(result.labels, given) - 1
    seen = evidence.observe(Tile.whole(as_image(mosaic.image), mosaic.paint if given == "paint" else None), rng)
    visits = sample_labels([seen], len(evidence.owners), mottle.Options(chains=2), rng, Workers())[0].probabilities
    pixels, cells, traits = seen.doubt.regressors(visits)
    clues = np.concatenate([pixels[None], interpolated(cells, seen.doubt.cell, truth.shape)])
    chosen, rows = rng.integers(truth.size, size=PIXELS), truth.ravel() == evidence.owners[:, None]
    errors = visits.reshape(len(visits), -1).mean(1) - rows.mean(1)
    return clues.reshape(5, len(visits), -1)[..., chosen], rows[:, chosen], traits, errors


def log_probabilities(coefficients, clues, traits):
    return special.log_softmax(np.tensordot(np.exp(traits @ coefficients), clues, 1), 0)


def run():
    rng = np.random.default_rng(0)
    cases = [found for number in range(MOSAICS) if (found := case(rng, number))[1].any(0).all()]

    def loss(flat):
        total, slope = 0.02 * flat @ flat, 0.04 * flat.reshape(4, 5)
        for clues, rows, traits, _ in cases:
            logs = log_probabilities(flat.reshape(4, 5), clues, traits)
            total -= logs[rows].mean()
            pull = ((np.exp(logs) - rows) * clues).sum(1).mean(1) * np.exp(traits @ flat.reshape(4, 5))
            slope += np.outer(traits, pull)
        return total, slope.ravel()

    coefficients = optimize.minimize(loss, np.zeros(20), jac=True, method="L-BFGS-B").x.reshape(4, 5)
    chances = [np.exp(log_probabilities(coefficients, clues, traits)) for clues, _, traits, _ in cases]
    doubts = [(p * (1 - p)).mean(1) for p in chances]

    def misfit(logs):
        sds = np.concatenate([np.polyval(np.exp(logs[::-1]), doubt.sum()) * doubt for doubt in doubts]) + 1e-3
        return -stats.t(6, scale=sds).logpdf(np.concatenate([errors for *_, errors in cases])).sum()

    print("_COEFFICIENTS =", coefficients.round(2).tolist())
    print("_REACH =", np.exp(optimize.minimize(misfit, np.zeros(2)).x).round(2).tolist())


if __name__ == "__main__":
    run()
