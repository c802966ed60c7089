"""An audit by points corrects a map that misses some pores. Writes point_audit.png."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

import mottle

rng = np.random.default_rng(0)
field = ndimage.gaussian_filter(rng.standard_normal((192, 192)), 3)
pores, count = ndimage.label(field < np.quantile(field, 0.25))
grey = np.append(160.0, rng.choice([60, 135], count, p=[0.7, 0.3]))  # a shallow pore shows its back wall
image = rng.normal(ndimage.gaussian_filter(grey[pores], 0.8), 12)
truth = np.where(pores, 1, 2)

result = mottle.segment(image, phases=2, names=["pore", "solid"], rng=0)
audit, history = result.audit(rng=0), []
for _ in range(12):
    points = audit.ask(25)
    audit.tell(truth[tuple(points.T)])  # here the truth answers; in earnest, you do
    history.append((audit.answered, 100 * audit.fractions.low[0], 100 * audit.fractions.high[0]))
print(audit)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(9, 3), width_ratios=(1, 1, 1.4), layout="constrained")
for panel, title, values in (left, "Image", image), (middle, "Map", result.labels):
    panel.imshow(values, cmap="gray")
    panel.set(title=title, xticks=[], yticks=[])
right.fill_between(*np.transpose(history), alpha=0.4, label="Audit's 95% interval")
right.axhline(100 * np.mean(truth == 1), color="black", label="Truth")
right.axhline(100 * result.fractions.value[0], color="C1", linestyle="--", label="Without the audit")
right.set(xlabel="Points classified", ylabel="Porosity, %")
right.legend(fontsize="small")
figure.savefig("point_audit.png", dpi=100)
