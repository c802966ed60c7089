"""The parameters that all blocks share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mottle.blocks.copying import Overview
from mottle.blocks.evening import Evening
from mottle.blocks.padding import Padding
from mottle.blocks.tiles import Tiles
from mottle.blocks.treatment import Detector
from mottle.core.image import Image
from mottle.core.progress import Progress, portion, silent
from mottle.core.records import Notice
from mottle.core.validation import pixel_size_notices
from mottle.engine import Workers
from mottle.evidence.guidance import Guidance
from mottle.evidence.options import Options
from mottle.measure.rehearsal import Rehearsal
from mottle.observation.shading import Shading, centred
from mottle.segmentation import preparing
from mottle.segmentation.diagnosis import diagnose_fit, diagnose_reuse
from mottle.segmentation.exposure import match_exposure
from mottle.segmentation.learning import PHASES_TO_FLATTEN, Learned
from mottle.segmentation.ordering import arrange
from mottle.segmentation.pipeline import Job
from mottle.segmentation.rehearsing import rehearse
from mottle.segmentation.scan import Scan, Units
from mottle.segmentation.stored import Fitted
from mottle.segmentation.wording import model_record

_ROUNDS = 4
_SETTLED = 0.02  # of the contrast


@dataclass(frozen=True, eq=False)
class Shared:
    """The model, and how the volume is made ready for it. `mapping` is what model.json holds."""

    fitted: Fitted
    mapping: Mapping[str, Any]
    padding: Padding | None
    detector: Detector
    shading: Shading
    notices: tuple[Notice, ...]
    rehearsals: tuple[Rehearsal, ...] = ()


@dataclass(frozen=True, eq=False)
class Fitting:
    """A lazy volume with its overview. `voxels` is how many may be held at once."""

    volume: Image
    overview: Overview
    options: Options
    seed: int
    voxels: int
    progress: Progress

    def learn(self, guidance: Guidance) -> Shared:
        tiles = self._tiles(None)
        if preparing.exact_levels([tiles.stacked()], guidance.phases) is not None:
            return self._noiseless(tiles.stacked(), guidance)
        padding = self._padding()
        tiles = tiles if padding is None else self._tiles(padding)
        units = preparing.choose_units([tiles.stacked()])
        detector, notices, evening = self._scanned(tiles, units)
        learned, shading = self._learned(evening, guidance, units)
        fitted = arrange(learned.model, units, guidance)
        notices += tuple(diagnose_fit(fitted, learned.patches, learned.patch_labels, evening.rng))
        mapping = model_record(fitted, [shading], learned.lengths, self.volume)
        return Shared(fitted, mapping, padding, detector, shading, notices, self._rehearsals(fitted, learned))

    def adapt(self, fitted: Fitted, mapping: Mapping[str, Any]) -> Shared:
        """A stored model, with the shading and exposure of this volume."""
        model, notices = fitted.model, pixel_size_notices(self.volume, mapping)
        shading = Shading.none(model.levels.shape[1])
        if (
            not model.prior.weights.any()
            and preparing.exact_levels([self._tiles(None).stacked()], len(fitted.labels)) is not None
        ):
            return Shared(fitted, mapping, None, Detector(fitted.units, {}, None), shading, notices)
        padding = self._padding()
        detector, found, evening = self._scanned(self._tiles(padding), fitted.units)
        self.progress("Evening out", 0)
        shading = evening.guess(max(len(model.levels), 2))
        exposure = match_exposure(evening.points(shading), model, self.options, evening.rng)
        shading = shading.after(exposure)
        learned = evening.study(shading).adapt(model)
        for _ in range(0 if model.tempering else _ROUNDS):
            before, shading = (
                shading,
                evening.refit(model, learned.labels, shading, not (exposure or self.options.gains)),
            )
            if evening.change(before, shading, model) < _SETTLED:
                break
            learned = evening.study(shading).adapt(model)
        scans = evening.even(shading)
        stack = Scan(np.concatenate([s.values for s in scans], 1), np.concatenate([s.mask for s in scans]))
        notices += (*found, *diagnose_reuse(fitted, stack, np.concatenate(learned.labels), evening.rng))
        return Shared(fitted, mapping, padding, detector, shading, notices, self._rehearsals(fitted, learned))

    def _rehearsals(self, fitted: Fitted, learned: Learned) -> tuple[Rehearsal, ...]:
        if len(fitted.model.levels) == 1:
            return ()
        return tuple(rehearse(fitted, learned.patches, learned.patch_labels, self.volume.spacing, self.seed))

    def _learned(self, evening: Evening, guidance: Guidance, units: Units) -> tuple[Learned, Shading]:
        """The model and the shading in turn, until the shading stays."""
        means = None if guidance.means is None else units.working(guidance.means.T).T.astype(float)
        self.progress("Evening out", 0)
        shading = evening.guess(guidance.phases or PHASES_TO_FLATTEN)
        for done in range(_ROUNDS):
            progress = portion(self.progress, done / _ROUNDS, (done + 1) / _ROUNDS)
            learned = evening.study(shading).learn(guidance, means, progress)
            if learned.model.tempering:  # slow variation within the phases would pass for shading
                break
            before, shading = shading, evening.refit(learned.model, learned.labels, shading)
            if evening.change(before, shading, learned.model) < _SETTLED:
                break
            if done < _ROUNDS - 1 and not self.options.fix_means:
                (shading,), _ = centred([shading], learned.model.levels)
        return learned, shading

    def _noiseless(self, sample: Image, guidance: Guidance) -> Shared:
        """Each value is a phase, and there is nothing to mend."""
        job = Job([sample], replace(self.options, chains=1, sweeps=1), self.seed, Workers(), silent)
        (fields,) = job.segment(guidance)
        fitted = Fitted.from_mapping(fields["model"])
        notices = tuple(notice for notice in fields["warnings"] if notice.code != "not-converged")
        shading = Shading.none(fitted.model.levels.shape[1])
        return Shared(fitted, fields["model"] | self._scale, None, Detector(fitted.units, {}, None), shading, notices)

    @property
    def _scale(self) -> dict[str, Any]:
        return {"spacing": self.volume.spacing and list(self.volume.spacing), "unit": self.volume.unit}

    def _padding(self) -> Padding | None:
        return Padding.find(self.overview) if self.options.padding else None

    def _tiles(self, padding: Padding | None) -> Tiles:
        return Tiles.cut(self.volume, self.overview, padding, self.voxels, self.seed)

    def _scanned(self, tiles: Tiles, units: Units) -> tuple[Detector, tuple[Notice, ...], Evening]:
        detector, notices = Detector.judge(tiles.stacked(), units, self.options)
        scans = [detector.scan(part)[0] for part in tiles.parts]
        rng = np.random.default_rng(self.seed)
        return detector, notices, Evening(tiles, scans, self.volume.spacing, self.options, rng)
