"""The work on one block: sample it with a margin of its neighbours, and keep its core."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.blocks import ngff, totals
from mottle.blocks.copying import open_copy
from mottle.blocks.fitting import Shared
from mottle.blocks.padding import unpadded
from mottle.blocks.treatment import shading_within
from mottle.blocks.workspace import RunFolder
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.io.lazy import Window, relative, widened
from mottle.measure.ensemble import Ensemble
from mottle.segmentation.intervals import fraction_estimate
from mottle.segmentation.model import Model
from mottle.segmentation.sampling import sample_labels
from mottle.segmentation.summarising import by_phase, label_table, membership
from mottle.segmentation.survey import Survey

_LEAST_HALO, _WIDEST_HALO = 4, 12
# One length for all: a chain that drifts would otherwise drift further in some blocks than in their neighbours.
_CHAINS, _SWEEPS = 2, 96


def cores(shape: Sequence[int], side: int) -> list[Window]:
    """Windows that cover a volume. A sliver at the far end of an axis joins the block before it."""
    cuts = [[*range(0, max(size - side // 8, 1), side), size] for size in shape]
    return list(itertools.product(*([slice(*ends) for ends in itertools.pairwise(own)] for own in cuts)))


def halo(model: Model) -> list[int]:
    """How far along each axis a cut is felt."""
    return [min(_LEAST_HALO + math.ceil(2 * variance**0.5), _WIDEST_HALO) for variance in model.blur]


@dataclass(frozen=True, eq=False)
class Sampler:
    """All that a worker needs. Doing a block twice, or anywhere else, writes the same bytes."""

    folder: RunFolder
    shape: tuple[int, ...]
    spacing: tuple[float, ...] | None
    shared: Shared
    options: Options
    seed: int
    threads: int = 1

    def around(self, core: Window) -> Window:
        return widened(core, halo(self.shared.fitted.model), self.shape)

    def __call__(self, core: Window) -> None:
        self.folder.check_visible()
        if not self.folder.record(core).exists():
            self.folder.finish(core, self._sample(core))

    def _sample(self, core: Window) -> dict[str, np.ndarray]:
        shared, fitted, window = self.shared, self.shared.fitted, self.around(core)
        inner = relative(core, window)
        part, padded = unpadded(open_copy(self.folder), window, shared.padding)
        counts = {"padded": np.array(padded[inner].sum())}
        if not np.asarray(part.mask)[inner].any():
            return counts
        scan, wild = shared.detector.scan(part)
        counts["mended"] = np.array(wild[inner].sum())
        scan = scan.evened(shading_within(shared.shading, window, self.shape))
        del part, padded, wild

        rng = np.random.default_rng([self.seed, *(span.start for span in core)])
        chains, sweeps = self.options.chains or _CHAINS, self.options.sweeps or _SWEEPS
        options = replace(self.options, fix_means=True, chains=chains, sweeps=sweeps)
        with Workers(self.threads) as workers:
            start = Survey.of([scan], self.spacing, rng).rough_labels(fitted.model, workers)
            summary = sample_labels([scan], fitted.model, start, options, rng, workers)
        scan, chances = scan.crop(inner), np.ascontiguousarray(summary.probabilities.pop()[:, *inner])
        draws = label_table(fitted)[summary.draws.pop()[:, *inner]]
        # The chains count the margin too, so their fractions are moved to the core's mean.
        shares = summary.fractions - summary.fractions.mean((0, 1)) + chances.sum((1, 2, 3), float) / scan.mask.sum()
        probabilities, labels = by_phase(fitted, chances, scan.mask)
        fractions = fraction_estimate(fitted, (shares @ membership(fitted).T)[:, :, 0], probabilities, scan)

        ngff.open_array(self.folder.stores.labels / "0", "r+")[0, *core] = labels
        ngff.open_array(self.folder.stores.probabilities / "0", "r+")[:, *core] = probabilities
        ensemble = Ensemble(
            labels=labels,
            probabilities=probabilities,
            draws=draws,
            fractions=fractions,
            values=fitted.labels,
            spacing=self.spacing or (1.0,) * 3,
            rehearse=lambda: shared.rehearsals,
        )
        counts["settled"] = np.array(scan.mask.sum() * summary.convergence.converged)
        trace = summary.trace._replace(sizes=shares * scan.mask.sum())
        return counts | totals.of_block(ensemble, trace, core, self.shape)
