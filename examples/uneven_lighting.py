"""Pores under uneven illumination, which defeats a global threshold. Writes uneven_lighting.png."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

import mottle

rng = np.random.default_rng(0)
field = ndimage.gaussian_filter(rng.standard_normal((160, 160)), 3)
solid = field > np.quantile(field, 0.3)
image = rng.normal((100 + 60 * solid) * np.linspace(0.7, 1.3, 160), 15)

smoothed = ndimage.gaussian_filter(image, 1)
maps = {
    "Otsu's threshold": smoothed > threshold_otsu(smoothed),
    "mottle": mottle.segment(image, phases=2, rng=0).labels == 2,
}

figure, panels = plt.subplots(1, 3, figsize=(9, 3.25), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
panels[0].imshow(image, cmap="gray")
panels[0].set_title("Image")
for panel, (name, found) in zip(panels[1:], maps.items(), strict=True):
    panel.imshow(found, cmap="cividis")
    panel.set_title(f"{name}: {np.mean(found != solid):.1%} wrong")
figure.savefig("uneven_lighting.png", dpi=100)
