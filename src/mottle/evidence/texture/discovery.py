"""Finding the classes when only their number is known: start with too many, and merge."""

import numpy as np

from mottle.core.clustering import k_means, one_hot, squared_distances
from mottle.core.progress import Progress, portion
from mottle.evidence.texture.discriminant import SPARE_AXES, WINDOW
from mottle.evidence.texture.energy import smoothness_for
from mottle.evidence.texture.minimiser import contacts
from mottle.evidence.texture.trainer import Labels, Trainer

_TRIES = 3
_SURPLUS = 3
_BORDER_WEIGHT = 1 / 3
_CHANCE = 0.42
_CLUSTERED_CELLS = 20_000


def discover(trainer: Trainer, classes: int, progress: Progress) -> tuple[Labels, int]:
    """The cells' labels and the number of classes found, which is at most `classes`."""
    tries = _TRIES if len(trainer.cells.weights) <= _CLUSTERED_CELLS else 1
    found = [_search(trainer, classes, portion(progress, n / tries, (n + 1) / tries)) for n in range(tries)]
    return min(found, key=lambda trial: _misfit(trainer, *trial))


def _misfit(trainer: Trainer, labels: Labels, count: int) -> float:
    """The features' negative log likelihood under these classes, and what their borders cost."""
    found = trainer.cells.classes(labels, count)
    spread = found.sizes.sum() / WINDOW * np.linalg.slogdet(found.covariance)[1] / 2
    return float(spread + np.triu(_border_costs(trainer, labels, count), 1).sum())


def _search(trainer: Trainer, classes: int, progress: Progress) -> tuple[Labels, int]:
    cells = trainer.cells
    start = _clusters(cells.slow_features(classes + SPARE_AXES), _SURPLUS * classes, trainer.rng)
    labels, count = _compact(trainer, cells.scatter(start))
    for _ in range(2):
        labels, count = _relabelled(trainer, labels, count, classes, predicting=False)
    while pair := _cheapest_merge(trainer, labels, count) if count > classes else _alike(trainer, labels, count):
        progress("Finding the textures", 1 - count / (_SURPLUS * classes))
        labels, count = _compact(trainer, [np.where(grid == pair[1], np.uint8(pair[0]), grid) for grid in labels])
        labels, count = _relabelled(trainer, labels, count, classes, predicting=count <= classes + 2)
    return labels, count


def _alike(trainer: Trainer, labels: Labels, count: int) -> tuple[int, int] | None:
    """Two classes whose predictors differ no more than chance would make them, if there are any."""
    model, cells = trainer.from_labels(labels, count), trainer.cells
    scores = cells.gather([model.likelihoods(stack) for stack in trainer.stacks])
    members = one_hot(cells.gather(labels), count)
    sizes = members.sum(1, dtype=float)
    means = members.astype(float) @ scores.T / sizes[:, None]
    losses = means.diagonal()[:, None] - means
    # For two samples of one texture this is a chi-squared variable over its degrees of freedom.
    ratios = (losses + losses.T) * np.outer(sizes, sizes) / np.add.outer(sizes, sizes) / model.freedom
    np.fill_diagonal(ratios, np.inf)
    first, second = np.unravel_index(ratios.argmin(), ratios.shape)
    # The regions were chosen to differ, and the more cells there are the more room there was to choose.
    excess = max(_CHANCE * min(sizes.sum(), 4096) ** 0.3 - 1, 0.5) / np.sqrt(len(model.view.units.matrix))
    return (int(first), int(second)) if ratios.min() < 1 + excess else None


def _cheapest_merge(trainer: Trainer, labels: Labels, count: int) -> tuple[int, int]:
    """The pair that loses least likelihood by merging, less the border that it saves.

    The merged class may stretch its covariance to span both means, so the loss grows only with the logarithm of
    their distance. Two halves of one unevenly lit texture then cost less than two small and distinct ones.
    """
    found = trainer.cells.classes(labels, count)
    first, second = np.triu_indices(count, 1)
    sizes = found.sizes[first] + found.sizes[second]
    stretch = found.sizes[first] * found.sizes[second] / sizes**2 * found.distances()[first, second] * WINDOW
    costs = sizes / WINDOW * np.log1p(stretch) / 2 - _border_costs(trainer, labels, count)[first, second]
    return int(first[costs.argmin()]), int(second[costs.argmin()])


def _border_costs(trainer: Trainer, labels: Labels, count: int) -> np.ndarray:
    """What the border between each two classes costs, (K, K)."""
    shares, faces = trainer.cells.shares, trainer.stacks[0].pyramid.faces(trainer.design.top)
    touching = np.sum([contacts(grid, share > 0, count) for grid, share in zip(labels, shares, strict=True)], axis=0)
    return _BORDER_WEIGHT * smoothness_for(np.inf, shares[0].shape) * np.tensordot(faces, touching, 1)


def _relabelled(trainer: Trainer, labels: Labels, count: int, wanted: int, *, predicting: bool) -> tuple[Labels, int]:
    """One refit, unless it would leave too few classes: that is for the merges to decide."""
    found = _compact(trainer, trainer.labels(trainer.from_labels(labels, count, predicting=predicting)))
    return found if found[1] >= min(wanted, count) else (labels, count)


def _compact(trainer: Trainer, labels: Labels) -> tuple[Labels, int]:
    """Labels renumbered without gaps, and their number."""
    present, numbers = np.unique(trainer.cells.gather(labels), return_inverse=True)
    return trainer.cells.scatter(numbers), len(present)


def _clusters(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    sample = points[rng.permutation(len(points))[:_CLUSTERED_CELLS]]
    return squared_distances(k_means(sample, np.ones(len(sample)), count, rng, restarts=1), points).argmin(0)
