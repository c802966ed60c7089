"""Redo Section 4 of McMillan and Berliner (1994), and draw its Figures 1 to 4.

    python examples/mcmillan_berliner.py [FOLDER [SEED]]

Without a folder, it writes only Figure 3, as mcmillan_berliner.png.
The paper's three images were never published, so this makes three with its values of the energy U.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from mottle import potts

SHAPE, PAIRS, NOISE = (64, 64), 8064, 0.8
ENERGIES = 7292, 7374, 7104
PAPER = {3: (0.9427, 3.1e-5, 0.6643, 1.12e-4), 1: (0.9202, 5.36e-5, 1.022, 5.68e-4)}


def energy(levels):
    return sum(np.where(np.diff(levels, axis=axis) == 0, 1, -1).sum() for axis in (0, 1))


def fracture_surface(rng, wanted):
    while True:
        levels = ndimage.gaussian_filter(rng.standard_normal((3, *SHAPE)), (0, 6, 6), mode="wrap").argmax(0)
        if abs(energy(levels) - wanted) <= 10 and np.bincount(levels.ravel(), minlength=3).min() > 600:
            return levels


def restore(images, partition, rng):
    smoothness, noise = potts.ConjugatePrior(n0=1, u0=5890), potts.InverseGamma(shape=10, scale=1)
    model = potts.HierarchicalPotts(3, smoothness, noise, partition)
    return model.sample(images, draws=20_000, warmup=1000, chains=1, rng=rng)


def partition_figure():
    figure, half = Figure(figsize=(9, 3.6), layout="constrained"), np.linspace(0, 3, 301)
    mesh, accurate = (
        potts.partition_table(SHAPE, 3, method=method).log_z(2 * half) - half * PAIRS
        for method in ("mesh", "integration")
    )
    whole, gap = figure.subplots(1, 2)
    whole.plot(half, accurate, label="Integration")
    whole.plot(half, mesh, "--", label="Markov mesh")
    whole.set(xlabel="λ", ylabel="Q(λ)")
    whole.legend()
    gap.plot(half, mesh - accurate, "C1")
    gap.set(xlabel="λ", ylabel="Mesh less integration")
    return figure


def gallery(columns):
    """`columns` maps a title to its images and the range of grey that shows them."""
    rows = len(next(iter(columns.values()))[0])
    figure = Figure(figsize=(2.3 * len(columns), 0.4 + 2.3 * rows), layout="constrained")
    grid = figure.subplots(rows, len(columns), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for panels, (title, (images, (low, high))) in zip(grid.T, columns.items(), strict=True):
        panels[0].set_title(title, fontsize=10)
        for panel, image in zip(panels, images, strict=True):
            panel.imshow(image, cmap="gray", vmin=low, vmax=high)
    return figure


def restoration_figure(posteriors):
    columns = {}
    for partition, posterior in posteriors.items():
        columns[f"Mean, {partition}"] = posterior.mean, (0, 2)
        columns[f"Variance, {partition}"] = posterior.variance, (0, 1)
    return gallery(columns)


def print_row(*cells):
    print("|", " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


def print_table(posteriors, truth):
    errors = "Squared error of the mean", "Wrong: marginal modes", "Wrong: annealing", "Wrong: ICM"
    print_row("Images", "Q", "E(λ)", "Var(λ)", "E(σ²)", "Var(σ²)", *errors)
    print_row(*["---"] * 10)
    for count, by_partition in posteriors.items():
        print_row(count, "the paper", *PAPER[count], *[""] * 4)
        for partition, posterior in by_partition.items():
            moments = [
                moment(posterior.draws[name]) for name in ("lambda", "noise_variance") for moment in (np.mean, np.var)
            ]
            modes = posterior.mode, posterior.map_estimate("annealing"), posterior.map_estimate("icm")
            wrong = [f"{np.mean(mode[0] != truth):.1%}" for mode in modes]
            print_row(count, partition, *moments, np.mean((posterior.mean[0] - truth) ** 2), *wrong)


def main(folder=None, seed=0):
    rng = np.random.default_rng(int(seed))
    truths = [fracture_surface(rng, wanted) for wanted in ENERGIES]
    images = [rng.normal(truth, NOISE) for truth in truths]
    posteriors = {n: {name: restore(images[:n], name, rng) for name in ("mesh", "integration")} for n in PAPER}
    print_table(posteriors, truths[0])

    surfaces = gallery({"Fracture surface": (truths, (0, 2)), "Observed": (images, (-2, 4))})
    figures = partition_figure(), surfaces, restoration_figure(posteriors[3]), restoration_figure(posteriors[1])
    if folder is None:
        figures[2].savefig("mcmillan_berliner.png", dpi=100)
        return
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(figures, 1):
        figure.savefig(Path(folder) / f"figure-{number}.png", dpi=100)


if __name__ == "__main__":
    if len(sys.argv) > 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
