"""Generated images with the flaws of real ones: uneven phases, rims, relief, stray matter and shading."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, optimize

from benchmarks.support import specimens as made

IGNORED = 255
CLAY = "Rock with clay"  # a kind that has flaws of its own


@dataclass(frozen=True)
class Micrograph:
    """`truth` counts from 0 by rising grey, and is `IGNORED` under stray matter."""

    image: np.ndarray
    truth: np.ndarray
    fractions: np.ndarray
    kind: str

    @property
    def channel_axis(self):
        return -1 if self.image.ndim > self.truth.ndim else None

    def error(self, labels):
        return float(np.mean((labels != self.truth + 1)[self.truth != IGNORED]))

    def numbered_as(self, labels, fractions):
        """With the phases in the order of a result that found some absent, and so put those last."""
        count, known = len(fractions), (self.truth != IGNORED) & (labels > 0)
        if np.all(fractions):
            return self
        table = np.bincount(self.truth[known] * count + labels[known] - 1, minlength=count**2).reshape(count, count)
        rows = np.full(IGNORED + 1, IGNORED)
        rows[:count] = optimize.linear_sum_assignment(-table)[1]
        return replace(self, truth=rows[self.truth], fractions=self.fractions[np.argsort(rows[:count])])


def touching_discs(rng, shape, size):
    """A packing of round particles, phase 1, with thin gaps between them."""
    _, distance, _ = made._nearest(rng, shape, 4 * size, 2)
    return ((distance[0] < rng.uniform(2.2, 3.5) * size) & (distance[1] - distance[0] > 0.15 * size)).astype(int)


def films(rng, shape, size):
    """Pores, a solid, and a thin film of a third phase on part of its surface."""
    solid = made.foam(rng, shape, size, rng.uniform(0.3, 0.5))
    film = (ndimage.distance_transform_edt(1 - solid) < 0.5 * size) & (made.wavy(rng, shape, 1.5 * size) > 0)
    structure = np.where(solid, 1, 2 * film)
    return np.array([0, 2, 1])[structure] if rng.random() < 0.5 else structure


def _particles(rng, shape, size):
    structure = made.spheres(rng, shape, size)
    regions, count = ndimage.label(structure)
    return np.append(False, rng.random(count) < rng.uniform(0.3, 1.2))[regions].astype(int)


def _two_sizes(rng, shape, size):
    return made.foam(rng, shape, 1.5 * size, rng.uniform(0.2, 0.5)) & made.foam(rng, shape, size / 2.5, 0.04)


def _rock(rng, shape, size):
    solid = made.foam(rng, shape, size, rng.uniform(0.08, 0.3))
    structure = solid * (1 + made.foam(rng, shape, 1.3 * size, rng.choice([0.1, 0.2, 0.8, 0.95])))
    return (
        structure if rng.random() < 0.6 else np.where(made.foam(rng, shape, size, rng.uniform(0.9, 0.99)), 3, structure)
    )


def _clay_rock(rng, shape, size):
    """Pores; a clay or binder that fills some of them and frays the solid; the solid; and often a dense mineral."""
    solid, porosity = made.wavy(rng, shape, size) + 0.4 * made.wavy(rng, shape, size / 3), rng.uniform(0.1, 0.3)
    clay = made.foam(rng, shape, size, rng.uniform(0.55, 0.8)) * (solid < np.quantile(solid, 1.5 * porosity))
    structure = np.where(clay, 1, 2 * (solid > np.quantile(solid, porosity)))
    return np.where(made.foam(rng, shape, size, rng.uniform(0.94, 0.995)) * (rng.random() < 0.7), 3, structure)


STRUCTURES = {
    "Rounded": lambda r, shape, size: made.blobs(r, shape, size, r.choice([2, 3, 3, 4, 8, 12])),
    "Pores": lambda r, shape, size: made.foam(r, shape, size, r.uniform(0.05, 0.5)),
    "Rare pores": lambda r, shape, size: made.foam(r, shape, size, 10 ** r.uniform(-2.3, -1.3)),
    "Two sizes": _two_sizes,
    "Rock": _rock,
    "Polygons": lambda r, shape, size: made.polygons(r, shape, size, r.integers(2, 5)),
    "Spheres": lambda r, shape, size: made.spheres(r, shape, size, r.integers(2, 4)),
    "Particles": _particles,
    "Touching discs": touching_discs,
    "Cracks": made.cracks,
    "Fibres": made.fibres,
    "Films": films,
}


def ideal(rng, kind, shape):
    """Even phases under a blur and noise. Feature size, blur, noise and shading are all drawn at random."""
    blur, flat = rng.choice([0, 0, 0.5, 0.8, 1.2, 1.8]), len(shape) == 2
    fine = 3 if flat and blur and shape[0] < 500 else 1
    size = rng.uniform(3, 6 if flat else 4) * fine * max(blur, 1)
    structure = _with_every_phase(rng, kind, tuple(fine * n for n in shape), size)
    noise_kind = rng.choice(["white", "white", "grainy", "poisson", "ct" if flat else "white"])
    most = 0.55 if noise_kind == "white" else 0.3
    noise = rng.uniform(0.08, most) * (1 if kind == "Rare pores" or rng.random() < 0.85 else rng.uniform(1.5, 4))
    found = made.picture(structure, rng, noise, fine=fine, blur=blur, kind=noise_kind, shading=rng.choice([0, 0, 0.12]))
    return Micrograph(found.image, found.truth, found.fractions, kind)


def flawed(rng, kind, shape, coloured=False):
    """With a few flaws, each of a random strength. The truth is drawn a little off, as a person's outline is."""
    blur = rng.choice([0.6, 0.8, 1, 1.5, 2.5, 3.5, 4.5] if len(shape) == 2 and kind != CLAY else [0.6, 0.8, 1])
    size = max(2.5 * 2 ** rng.uniform(0, 2.2 if len(shape) == 2 else 0.6), rng.uniform(1.1, 3) * blur)
    truth = _with_every_phase(rng, kind, shape, size)
    classes = truth.max() + 1
    truth = classes - 1 - truth if rng.random() < 0.4 and kind != CLAY else truth
    levels = np.cumsum(np.append(0, rng.uniform(0.7, 1.5, classes - 1)))
    levels[3:] += rng.uniform(0, 3) if kind == CLAY else 0
    clean = levels[truth] + 0.04 * made.wavy(rng, shape, 2 * blur) * rng.uniform(0.3, 2)
    for flaw in rng.choice(_FLAWS, rng.integers(1, 4) - (kind == CLAY), replace=False):
        clean = clean + flaw(rng, truth, size)
    clean = clean + (_minerals(rng, truth, size) if kind == CLAY else 0)
    clean = clean + _pore_backs(*rng.spawn(1), truth, size, blur)
    # Beside a phase that is itself a few specks, nothing tells which specks are foreign.
    foreign = _inclusions(rng, shape, levels[-1]) * (
        rng.random() < 0.3 and np.bincount(truth.ravel()).min() > 0.05 * truth.size
    )
    image = ndimage.gaussian_filter(np.where(foreign, foreign, clean), blur)
    if rng.random() < 0.3:
        image = (image + 1.5) * (1 + rng.uniform(0.03, 0.2) * made.wavy(rng, shape, max(shape) / 3)) - 1.5
    grain = rng.choice([0.3, 0.6, 0.9, blur])
    noise = min(2 ** rng.uniform(-4.3, 0.3), 0.09 * size / max(grain, 0.5)) / (
        1 + (kind in ("Rare pores", "Cracks", "Films"))
    )
    image = image + noise * made.wavy(rng, shape, grain)
    if rng.random() < 0.2:  # the contrast was turned up
        image = image.clip(-rng.uniform(0, 0.8), levels[-1] + rng.uniform(0, 0.8))
    image = image[..., None] + _tints(rng, truth, size, blur, noise) if coloured else image
    truth = np.where(foreign, IGNORED, _outlined(rng, truth, blur))
    if rng.random() < 0.12:  # a label or a scale bar
        window = tuple(
            slice(at, at + rng.integers(3, n // 7))
            for at, n in zip(rng.integers(np.multiply(shape, 0.8)), shape, strict=True)
        )
        image[window], truth[window] = levels[-1] * 2 ** rng.uniform(1.2, 6) + 4 * noise, IGNORED
    known = truth[truth != IGNORED]
    return Micrograph(image.astype(np.float32), truth, np.bincount(known, minlength=classes) / known.size, kind)


def _inclusions(rng, shape, span):
    """The grey of a few pits, specks of dust or foreign grains, which are no phase; 0 elsewhere."""
    grey, places = np.zeros(shape), np.indices(shape).T
    count, share, bright = rng.integers(1, 5), 10 ** rng.uniform(-3, -1.55), rng.random() < 0.5
    radius = (share * grey.size / count / np.pi) ** (1 / len(shape))
    beyond, outline = span * 2 ** rng.uniform(-0.5, 2.3), 1 + 0.2 * made.wavy(rng, shape, radius / 2)
    for centre in rng.uniform(0, shape, (count, len(shape))):
        distance = np.linalg.norm(places - centre, axis=-1).T * outline / radius
        if rng.random() < 0.4:  # its edge charges up
            grey[distance < 1.35] = span + beyond / 2
        grey[distance < 1] = span + beyond if bright else -beyond
    return grey


def _tints(rng, truth, size, blur, noise):
    """Colour that leaves the mean grey as it is: each phase has a hue, and the grains of one may differ in it."""
    count, _, nearest = made._nearest(rng, truth.shape, 4 * size)
    hues = rng.normal(0, rng.uniform(0.05, 0.5), (truth.max() + 1, 3))[truth]
    grains = np.multiply.outer(rng.uniform(-1, 1, count)[nearest[0]] * _one_phase(rng, truth), rng.normal(0, 0.5, 3))
    hues = ndimage.gaussian_filter(hues + grains * (rng.random() < 0.5), blur, axes=range(truth.ndim))
    hues += rng.uniform(0.2, 1) * noise * rng.standard_normal(hues.shape)
    return hues - hues.mean(-1, keepdims=True)


def _outlined(rng, truth, blur):
    """As a person draws it: a little off, and more often round the foot of an object's blurred edge than halfway up."""
    classes = truth.max() + 1
    near = np.array([ndimage.gaussian_filter(np.float32(truth == k), max(blur, 1)) for k in range(classes)])
    lean, objects = rng.normal(0, 0.1, classes), min(0, classes - 1, key=lambda k: np.sum(truth == k))
    lean[objects] += rng.uniform(0, 0.7) * (truth.ndim == 2 and rng.random() < 0.6)
    wobble = 0.1 * np.array([made.wavy(rng, truth.shape, 2) for _ in near]).clip(-1.5, 1.5)
    drawn = np.argmax(np.where(near > 0.02, (near.T + lean).T + wobble, -1), axis=0)
    return (
        drawn if np.bincount(drawn.ravel(), minlength=classes).min() > np.bincount(truth.ravel()).min() / 2 else truth
    )


def _with_every_phase(rng, kind, shape, size):
    while True:
        structure = {**STRUCTURES, CLAY: _clay_rock}[kind](rng, shape, size)
        if structure.max() and np.bincount(structure.ravel()).min() > 0.003 * structure.size:
            return structure
        size *= 0.9


def _one_phase(rng, truth):
    return truth == rng.integers(truth.max() + 1)


def _rarer_end(truth):
    """The darkest or the brightest phase, whichever there is less of, and the sign of a step toward the others."""
    dark, bright = truth == 0, truth == truth.max()
    return (dark, 1) if dark.sum() < bright.sum() else (bright, -1)


def _grains(rng, truth, size):
    count, _, nearest = made._nearest(rng, truth.shape, 4 * size)
    return rng.uniform(0.05, 0.18) * rng.standard_normal(count)[nearest[0]] * _one_phase(rng, truth)


def _minerals(rng, truth, size):
    """The solid is several minerals that differ a little in grey, and the clay is a fine mix of it and pores."""
    count, _, nearest = made._nearest(rng, truth.shape, 4 * size)
    greys = rng.uniform(0.2, 0.7) * rng.uniform(0.5, 1.2, count) * (rng.random(count) < rng.uniform(0.05, 0.35))
    return greys[nearest[0]] * (truth == 2) + rng.uniform(0.1, 0.6) * made.wavy(rng, truth.shape, 1.2) * (truth == 1)


def _depths(rng, truth, size):
    """Each pore or particle has a contrast of its own, as when some are shallow."""
    members, sign = _rarer_end(truth)
    return sign * members * rng.uniform(0.1, 0.3) * made.wavy(rng, truth.shape, size).clip(-2.5, 2)


def _fine_porosity(rng, truth, size):
    """Parts of the commoner end phase hold detail finer than the blur, which takes their grey toward the next."""
    _, sign = _rarer_end(truth)
    share = made.wavy(rng, truth.shape, size * rng.uniform(0.5, 2)) + rng.uniform(-0.7, 0.5)
    return -sign * rng.uniform(0.25, 0.5) * np.tanh(share.clip(0) * 1.5) * (truth == (sign > 0) * truth.max())


def _pore_backs(rng, truth, size, blur):
    """In some sections, the wall behind each pore shows through. The cut's edge stays sharp, and may cast a shadow."""
    if rng.random() > 0.3 or blur > 1.5 or np.mean(truth == 0) > 0.5:
        return 0
    nearness = np.tanh((made.wavy(rng, truth.shape, size * rng.uniform(0.4, 1.2)) + rng.uniform(0, 1)).clip(0))
    shadow = rng.uniform(0, 0.8) * np.exp(-ndimage.distance_transform_edt(truth == 0) / 3)
    return rng.uniform(0.4, 0.8) * nearness * (1 - shadow) * (truth == 0)


def _patches(rng, truth, size):
    return rng.uniform(0.05, 0.2) * made.wavy(rng, truth.shape, size * rng.uniform(0.7, 4))


def _mottling(rng, truth, size):
    spots = made.wavy(rng, truth.shape, rng.uniform(1, 3))
    return rng.uniform(0.1, 0.35) * (spots if rng.random() < 0.5 else spots**3 / 4) * _one_phase(rng, truth)


def _rims(rng, truth, size):
    """Both sides of an edge overshoot, as after etching, or with phase contrast."""
    steps = truth.astype(np.float32)
    return rng.uniform(0.5, 3) / truth.max() * (steps - ndimage.gaussian_filter(steps, rng.uniform(1.5, max(size, 2))))


def _glow(rng, truth, size):
    """More electrons escape near an edge, such as that of a pore."""
    depth = ndimage.distance_transform_edt(truth >= rng.choice([1, truth.max()]))
    return rng.uniform(0.5, 2.6) * (depth > 0) * np.exp((1 - depth) / rng.uniform(1.2, 4))


def _domes(rng, truth, size):
    """Particles whose contrast grows with their thickness."""
    members, sign = _rarer_end(truth)
    depth = ndimage.distance_transform_edt(members)
    return -sign * members * rng.uniform(0.4, 1.1) * (np.sqrt(depth / np.quantile(depth[members], 0.95)) - 0.7)


def _relief(rng, truth, size):
    width = rng.uniform(1, max(size / 2, 1.5))
    slope = np.gradient(ndimage.gaussian_filter(truth / truth.max(), width), axis=rng.integers(truth.ndim))
    return rng.uniform(0.6, 2) * width * slope


def _streaks(rng, truth, size):
    return rng.uniform(0.04, 0.14) * made.wavy(rng, truth.shape, rng.permutation([25] + [1.2] * (truth.ndim - 1)))


def _boundaries(rng, truth, size):
    """The etched boundaries of one phase's grains."""
    _, distance, _ = made._nearest(rng, truth.shape, size * rng.uniform(4, 12), 2)
    return rng.choice([-1, -1, 1]) * rng.uniform(0.3, 1) * (distance[1] - distance[0] < 1.5) * _one_phase(rng, truth)


def _dense_grains(rng, truth, size):
    """Part of the brightest phase is a far brighter mineral."""
    share = min(10 ** rng.uniform(-2.2, -1), 0.7 * np.mean(truth != truth.max()))
    return rng.uniform(0.8, 2.5) * made.foam(rng, truth.shape, 2 * size, 1 - share) * (truth == truth.max())


_FLAWS = [
    _grains,
    _depths,
    _fine_porosity,
    _fine_porosity,
    _fine_porosity,
    _patches,
    _mottling,
    _rims,
    _glow,
    _glow,
    _glow,
    _domes,
    _relief,
    _streaks,
    _boundaries,
    _dense_grains,
    _dense_grains,
]


def uneven(rng, kind, shape):
    """An ideal image, but that its grey wanders gently from place to place."""
    found = ideal(rng, kind, shape)
    return replace(found, image=found.image + rng.uniform(0.02, 0.14) * made.wavy(rng, shape, rng.uniform(3, 10)))


IDEAL, FLAWED, UNEVEN = range(3)


def draw(seed, quality, growth=1, kind=None):
    """One of any kind, mostly of two phases, and now and then a volume or in colour. `growth` scales its pixels."""
    rng, flaws = np.random.default_rng([seed, quality]), quality == FLAWED
    shape = (44,) * 3 if rng.random() < 0.08 else (int(rng.choice([128, 176, 256] if flaws else [128, 176])),) * 2
    shape = tuple(round(side * growth ** (1 / len(shape))) for side in shape)
    kind = kind or str(rng.choice(list(STRUCTURES)))
    if flaws:
        return flawed(rng, kind, shape, len(shape) == 2 and rng.random() < 0.1)
    return (ideal if quality == IDEAL else uneven)(rng, kind, shape)
