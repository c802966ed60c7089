"""Write a noisy, blurred picture of three phases, grains.png, into the folder named on the command line."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

rng = np.random.default_rng(0)
phases = ndimage.gaussian_filter(rng.standard_normal((3, 384, 384)), (0, 6, 6)).argmax(0)
grey = ndimage.gaussian_filter(68.0 + 60 * phases, 1) + rng.normal(0, 20, phases.shape)

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
Image.fromarray(grey.clip(0, 255).astype(np.uint8)).save(folder / "grains.png")
print("True fractions:", np.round(np.bincount(phases.ravel()) / phases.size, 4))
