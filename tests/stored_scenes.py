"""The generated images behind tests/stored, each with its true labels.

The release of each format wrote its samples, by running this file on its folder. Never write them again:
add samples for a later format beside them.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

_ALWAYS = "single", "joint", "painted", "uneven", "texture", "texture-gmrf", "blocks"
KINDS = {"format_1": (*_ALWAYS, "faint"), "format_2": (*_ALWAYS, "uneven-painted")}


def field(rng, shape, scale):
    values = ndimage.gaussian_filter(rng.standard_normal(shape), scale)
    return (values - values.mean()) / values.std()


def scene(kind, seed):
    """An image of the kind, and its labels from 1."""
    rng, kind = np.random.default_rng(seed), kind.removesuffix("-painted")
    if kind.startswith("texture"):
        truth = 1 + (field(rng, (112, 112), 24) > 0)
        return np.choose(truth - 1, [field(rng, truth.shape, s) for s in ((0.3, 1.5), (1.5, 0.3))]), truth
    if kind == "faint":
        truth = 1 + (field(rng, (160, 160), 12) > -0.2)
        return (truth + rng.normal(0, 3, truth.shape)).astype(np.float32), truth
    if kind in ("joint", "painted"):
        truth = 1 + np.argmax([field(rng, (56, 64), 4) for _ in range(3)], axis=0)
        image = ndimage.gaussian_filter(60.0 * truth, 0.8) + rng.normal(0, 10, truth.shape)
        # The painted phase 4 has two grey levels, with the other phase's between them.
        return image.round().astype(np.uint8), truth if kind == "joint" else np.array([0, 4, 1, 4])[truth]
    shape = {"single": (56, 64), "uneven": (112, 112), "blocks": (12, 64, 100)}[kind]
    truth = 1 + (field(rng, shape, 5 if kind != "single" else 3) > -0.5)
    image = ndimage.gaussian_filter(80.0 * truth, 0.8)
    if kind == "uneven":
        image += 14 * field(rng, shape, 3) * (truth == 2) + rng.normal(0, 3, shape)
    else:
        image += rng.normal(0, 12, shape)
    return image.clip(1, 254).round().astype(np.uint8), truth


def strokes(truth, step):
    """Rows of the labels, clear of their borders."""
    clear = ndimage.minimum_filter(truth, 5) == ndimage.maximum_filter(truth, 5)
    return truth * clear * (np.arange(len(truth)) % step < step // 4)[:, None]


def results(kind):
    import mottle

    image, truth = scene(kind, 0)
    image = mottle.Image(image, spacing=(0.5,) * truth.ndim, unit="um", name=kind)
    if kind == "joint":
        return mottle.segment_jointly(
            [image, scene(kind, 1)[0]], 3, names=["pore", "clay", "grain"], spacing=0.5, rng=0
        )
    if kind == "painted":
        return [mottle.segment(image, scribbles=strokes(truth, 8), rng=0)]
    if kind == "uneven-painted":
        return [mottle.segment(image, scribbles=strokes(truth, 16), rng=0)]
    if kind.startswith("texture"):
        method = "gmrf" if kind.endswith("gmrf") else "rich"
        return [mottle.segment_texture(image, scribbles=strokes(truth, 40), method=method, rng=0)]
    if kind == "blocks":
        return [mottle.segment(image, 2, memory="10MB", options=mottle.Options(sweeps=12), rng=0)]
    return [mottle.segment(image, 2, rng=0)]


if __name__ == "__main__":
    from mottle.saving import save

    for kind in sys.argv[2:] or KINDS[Path(sys.argv[1]).name]:
        with tempfile.TemporaryDirectory() as folder:
            save(results(kind), folder)
            Path(folder, "report.html").unlink()
            shutil.make_archive(str(Path(sys.argv[1], kind)), "zip", folder)
