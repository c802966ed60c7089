"""Segment a blurred, noisy image of three phases. Writes phase_map.png."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

import mottle

rng = np.random.default_rng(0)
truth = ndimage.gaussian_filter(rng.standard_normal((3, 160, 160)), (0, 5, 5)).argmax(0)
image = rng.normal(ndimage.gaussian_filter(68.0 + 60 * truth, 1), 20)

result = mottle.segment(image, phases=3, rng=0)
print(result)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(9, 3.25), layout="constrained")
left.imshow(image, cmap="gray")
middle.imshow(result.labels, cmap="cividis")
right.imshow(1 - result.probabilities.max(0), cmap="magma")
for panel, title in (left, "Image"), (middle, "Phases"), (right, "Chance that the label is wrong"):
    panel.set(title=title, xticks=[], yticks=[])
figure.savefig("phase_map.png", dpi=100)
