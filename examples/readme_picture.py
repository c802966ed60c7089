"""Draw the README's picture from the image that `./run example` writes."""

import matplotlib.pyplot as plt

import mottle

result = mottle.segment(mottle.read_image("example/grains.tif"), phases=3, rng=0)
panels = {
    "Image": (result.image.data, "gray"),
    "Phases": (result.labels, "cividis"),
    "Chance that the label is wrong": (1 - result.probabilities.max(0), "magma"),
}
figure, axes = plt.subplots(1, 3, figsize=(9, 3.25), layout="constrained")
for axis, (title, (values, colours)) in zip(axes, panels.items(), strict=True):
    axis.imshow(values[:160, :160], cmap=colours)
    axis.set(title=title, xticks=[], yticks=[])
figure.savefig("docs/example.png", dpi=100)
