"""From a model to the classes of each pixel, and the rows that a result lists them in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.core.clustering import most_probable, one_hot
from mottle.core.image import Image
from mottle.core.progress import Progress, portion
from mottle.core.pyramid import Block
from mottle.core.records import Convergence, Estimate, Phase
from mottle.engine import Workers
from mottle.evidence.texture.calibration import Clues, fractions_of
from mottle.evidence.texture.descent import descend
from mottle.evidence.texture.model import Model
from mottle.evidence.texture.sampling import sample_labels
from mottle.evidence.texture.scene import Scene

# Means closer than this many standard deviations of the pixels count as equal when classes are put in order.
_SAME_MEAN = 0.05


@dataclass(frozen=True, eq=False)
class Segmentation:
    """One image's classes. `classes` and `draws` count from 1, with 0 outside the mask."""

    classes: np.ndarray
    probabilities: np.ndarray
    draws: np.ndarray
    convergence: Convergence

    def arranged(self, order: Sequence[int], labels: Sequence[int]) -> "Segmentation":
        """With class order[i], from 0, in row i under labels[i]. Classes that the model lacks have no pixels."""
        known = len(self.probabilities)
        names = np.zeros(len(order) + 1, np.uint8)
        names[np.add(order, 1)] = labels
        probabilities = self.probabilities
        if list(order) != list(range(known)):
            probabilities = np.array([probabilities[k] if k < known else 0 * probabilities[0] for k in order])
        own = self.convergence.traces
        traces = {f"fraction of phase {n}": own[str(k)] for k, n in zip(order, labels, strict=True) if k < known}
        convergence = replace(self.convergence, traces=traces)
        return Segmentation(names[self.classes], probabilities, names[self.draws], convergence)

    def fractions(self, labels: Sequence[int], cell: Block) -> Estimate:
        rows = np.zeros(256, np.uint8)
        rows[list(labels)] = range(len(labels))
        return fractions_of(self.probabilities, rows[self.classes], self.classes > 0, cell)


def segment_scene(
    scene: Scene, model: Model, top: int, rng: np.random.Generator, workers: Workers, progress: Progress
) -> Segmentation:
    """Label from level `top` down, draw from the posterior, and calibrate."""
    progress("Labelling from coarse to fine", 0)
    start = descend(scene, model, top)
    summary = sample_labels(scene, start, rng, workers, portion(progress, 0.4, 0.9))
    clues = Clues.of(scene, model, start.energy, summary.probabilities.pop())
    del start
    probabilities = clues.probabilities()
    painted = scene.pins(0) > 0
    probabilities[:, painted] = one_hot(scene.pins(0)[painted] - 1, model.classes)
    probabilities *= scene.share(0)
    classes = (most_probable(probabilities) + np.uint8(1)) * scene.mask
    return Segmentation(classes, probabilities, summary.draws[0], summary.convergence)


@dataclass(frozen=True, eq=False)
class GreyLevels:
    """The pixels in each class, (K,), and their means and standard deviations, (K, C), over all images."""

    sizes: np.ndarray
    means: np.ndarray
    sds: np.ndarray

    @classmethod
    def of(cls, images: Sequence[Image], found: Sequence[Segmentation], classes: int) -> "GreyLevels":
        centre = images[0].channels[:, images[0].mask].mean(1, dtype=float)
        sums = np.zeros((3, classes, len(centre)))
        for image, own in zip(images, found, strict=True):
            owners = own.classes[image.mask].astype(np.intp) - 1
            sums[0] += np.bincount(owners, minlength=classes)[:, None]
            for c, channel in enumerate(image.channels):
                values = channel[image.mask] - centre[c]
                sums[1:, :, c] += np.bincount(owners, values, classes), np.bincount(owners, values**2, classes)
        means, squares = sums[1:] / np.maximum(sums[0], 1)
        return cls(sums[0, :, 0], means + centre, np.sqrt(np.maximum(squares - means**2, 0)))

    def order(self) -> list[int]:
        """By mean, then by variance. Classes without pixels come last."""
        means, variances = self.means.mean(1), (self.sds**2).mean(1)
        present = [k for k in np.argsort(means, kind="stable").tolist() if self.sizes[k]]
        steps = np.diff(means[present], prepend=-np.inf) > _SAME_MEAN * np.sqrt(variances[present].mean())
        ranks = np.lexsort((variances[present], np.cumsum(steps)))
        return [present[i] for i in ranks] + np.flatnonzero(self.sizes == 0).tolist()

    def phase(self, k: int, label: int, cell: Block) -> Phase:
        """Class k, from 0. Its mean is taken to rest on one value a cell."""
        error = self.sds[k] / np.sqrt(max(1, self.sizes[k] / np.prod(cell)))
        return Phase(label, f"texture {label}", *(tuple(own.tolist()) for own in (self.means[k], error, self.sds[k])))
