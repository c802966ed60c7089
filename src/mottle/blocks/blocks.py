"""The work on one block: sample it with a margin of its neighbours, and keep its core."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.blocks import ngff, totals
from mottle.blocks.volume_copy import open_copy
from mottle.blocks.workspace import RunFolder
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.evidence.protocol import Observation
from mottle.io.lazy import Window, relative, widened
from mottle.measure.ensemble import Ensemble
from mottle.measure.rehearsal import Rehearsal
from mottle.pipeline.outcome import Outcome
from mottle.pipeline.preparation import Exterior, context_of, specimen_tile, with_context
from mottle.pipeline.run import CalibratedModel
from mottle.pipeline.sampler import sample_labels

_CHAINS = 2
_STORED_STEPS = 2**16  # of a probability; finer digits are noise, and would not compress


def cores(shape: Sequence[int], block: Sequence[int]) -> list[Window]:
    """Windows that cover a volume. A sliver at the far end of an axis joins the block before it."""
    cuts = [[*range(0, max(size - side // 8, 1), side), size] for size, side in zip(shape, block, strict=True)]
    return list(itertools.product(*([slice(*ends) for ends in itertools.pairwise(along)] for along in cuts)))


@dataclass(frozen=True, eq=False)
class BlockSampler:
    """All that a worker needs. Doing a block twice, or anywhere else, writes the same bytes."""

    folder: RunFolder
    shape: tuple[int, ...]
    spacing: tuple[float, ...] | None
    calibrated: CalibratedModel
    exterior: Exterior | None
    options: Options
    seed: int
    rehearsals: Sequence[Rehearsal] = ()
    threads: int = 1

    @property
    def margin(self) -> Sequence[int]:
        return self.calibrated.calibrations[0].margin

    def around(self, core: Window) -> Window:
        return widened(core, self.margin, self.shape)

    def __call__(self, core: Window) -> None:
        self.folder.check_visible()
        if not self.folder.record(core).exists():
            self.folder.finish(core, self._record(core))

    def sample(self, window: Window, inner: Window) -> tuple[dict[str, np.ndarray], Observation | None, Outcome | None]:
        """The marked voxels, by code, and the rest for the `inner` part of a window, if any of it is specimen."""
        volume = replace(open_copy(self.folder), spacing=self.spacing)
        tile, marks = specimen_tile(volume, window, self.exterior)
        if not tile.mask[inner].any():
            return marks, None, None
        model, rng = self.calibrated.model, np.random.default_rng([self.seed, *(span.start for span in window)])
        context = context_of(self.exterior, marks[self.exterior.code]) if self.exterior else None
        seen, rival_maps = self.calibrated.observe(with_context(tile, context), rng)
        del tile
        if not seen.mask[inner].any():
            return {**marks, **seen.marks}, None, None
        options = replace(self.options, chains=self.options.chains or _CHAINS)
        # One length for all: a chain that drifts would otherwise drift further in some blocks than in their neighbours.
        with Workers(self.threads) as workers:
            (sample,) = sample_labels([seen], len(model.evidence.owners), options, rng, workers, fixed_length=True)
        return {**marks, **seen.marks}, seen, Outcome.of(model, seen, sample, rival_maps, inner, context)

    def _record(self, core: Window) -> dict[str, np.ndarray]:
        inner = relative(core, window := self.around(core))
        marks, _, outcome = self.sample(window, inner)
        counts = {code: np.array(np.count_nonzero(marked[inner])) for code, marked in marks.items()}
        if outcome is None:
            return counts
        rounded = np.rint(outcome.probabilities * _STORED_STEPS) / _STORED_STEPS
        ngff.open_array(self.folder.stores.labels / "0", "r+")[0, *core] = outcome.labels
        ngff.open_array(self.folder.stores.probabilities / "0", "r+")[:, *core] = rounded
        ensemble = Ensemble(
            labels=outcome.labels,
            probabilities=outcome.probabilities,
            draws=outcome.draws,
            fractions=outcome.fractions,
            values=self.calibrated.model.labels,
            spacing=self.spacing or (1.0,) * 3,
            rehearse=lambda: self.rehearsals,
        )
        used, shares = np.count_nonzero(outcome.labels), np.array([reading.fractions for reading in outcome.readings])
        counts |= {"wrong": np.array(outcome.wrong_pixels), "traces": used * outcome.traces, "readings": used * shares}
        return counts | totals.of_block(ensemble, core, self.shape)
