"""Porosity against depth in a graded volume. Writes porosity_profile.png."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

import mottle

rng = np.random.default_rng(0)
field = ndimage.gaussian_filter(rng.standard_normal((48, 48, 48)), 2)
pores = field / field.std() < np.linspace(-1.3, 0, 48)[:, None, None]
volume = mottle.Image(rng.normal(160 - 80 * pores, 25), spacing=(2.0, 2.0, 2.0), unit="um")

result = mottle.segment(volume, phases=2, names=["pore", "solid"], rng=0)
profile = result.profile(axis=0)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.25), width_ratios=(1, 1.8), layout="constrained")
left.imshow(volume.data[:, 24], cmap="gray", extent=(0, 96, 96, 0))
left.set(title="A vertical slice", xlabel="µm", ylabel="Depth, µm")
right.fill_between(profile.position, 100 * profile.low[0], 100 * profile.high[0], alpha=0.4, label="95% interval")
right.plot(profile.position, 100 * pores.mean((1, 2)), "k.", markersize=4, label="Truth")
right.set(xlabel="Depth, µm", ylabel="Porosity, %")
right.legend()
figure.savefig("porosity_profile.png", dpi=100)
