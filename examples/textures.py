"""Three photographed textures of one mean and variance, told apart without examples. Writes textures.png."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from skimage import data

import mottle

rng = np.random.default_rng(1)
regions = ndimage.gaussian_filter(rng.normal(size=(3, 512, 512)), (0, 50, 50)).argmax(0)
image = np.choose(
    regions, [(photo - photo.mean()) / photo.std() for photo in (data.brick(), data.grass(), data.gravel())]
)

result = mottle.segment_texture(image, classes=3, rng=0)
print(result)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
left.imshow(image, cmap="gray", vmin=-3, vmax=3)
middle.imshow(result.labels, cmap="Set2", vmin=1, vmax=8)
for k in range(3):
    middle.contour(regions == k, [0.5], colors="black", linewidths=0.6)
figure.colorbar(right.imshow(1 - result.probabilities.max(0), cmap="magma", vmin=0, vmax=0.6))
for panel, title in (left, "Image"), (middle, "Labels, and the true borders"), (right, "Chance of a wrong label"):
    panel.set(title=title, xticks=[], yticks=[])
figure.savefig("textures.png", dpi=90)
