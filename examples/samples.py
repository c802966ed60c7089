"""Write the generated images that the manual uses into the folder named on the command line."""

import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import data


def photograph(levels, rng, noise=20):
    """What a microscope records of a map of grey levels: blur, noise and eight bits."""
    grey = ndimage.gaussian_filter(levels.astype(float), 1) + rng.normal(0, noise, levels.shape)
    return grey.round().clip(0, 255).astype(np.uint8)


def solid(shape, porosity, size, rng):
    field = ndimage.gaussian_filter(rng.standard_normal(shape), size)
    return field > np.quantile(field, porosity)


def save(path, pixels, micrometres=0.5):
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / micrometres,) * 2, metadata={"unit": "um"})


def grains(folder, rng):
    """Three phases, with a mask and with a painted dab in the thickest part of each."""
    phases = ndimage.gaussian_filter(rng.standard_normal((3, 256, 256)), (0, 5, 5)).argmax(0)
    save(folder / "grains.tif", photograph(68 + 60 * phases, rng))
    mask = np.hypot(*np.indices(phases.shape) - 127.5) < 120
    strokes = np.zeros(phases.shape, np.uint8)
    for phase in range(3):
        depth = ndimage.distance_transform_edt((phases == phase) & mask)
        strokes[depth > 0.7 * depth.max()] = phase + 1
    Image.fromarray(strokes).save(folder / "strokes.png")
    Image.fromarray(mask).save(folder / "mask.png")
    return np.bincount(phases.ravel()) / phases.size


def fields(folder, rng):
    """Three fields each of two porous specimens."""
    for name, porosity in ("green", 0.3), ("sintered", 0.15):
        for number in 1, 2, 3:
            levels = 80 + 80 * solid((96, 96), porosity + rng.normal(0, 0.02), 3, rng)
            save(folder / f"{name}-{number}.tif", photograph(levels, rng, 15))


def core(folder, rng):
    """A small scan with 25% pores, as 16-bit slices and as a raw file."""
    volume = 200 * photograph(80 + 80 * solid((24, 40, 40), 0.25, 3, rng), rng, 12).astype("<u2")
    volume.tofile(folder / "core.raw")
    (folder / "slices").mkdir(exist_ok=True)
    for number, pixels in enumerate(volume, 1):
        save(folder / "slices" / f"slice{number}.tif", pixels, 2.5)


def textures(folder):
    """Two of scikit-image's photographs side by side, with a stroke on each."""
    Image.fromarray(np.hstack([data.brick()[:192, :96], data.gravel()[:192, :96]])).save(folder / "paving.png")
    strokes = np.zeros((192, 192), np.uint8)
    strokes[30:160, 40:56], strokes[30:160, 136:152] = 1, 2
    Image.fromarray(strokes).save(folder / "paving-strokes.png")


def main(folder):
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    print("The true fractions of grains.tif are", ", ".join(f"{share:.1%}" for share in grains(folder, rng)))
    fields(folder, rng)
    core(folder, rng)
    textures(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
