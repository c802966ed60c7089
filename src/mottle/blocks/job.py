"""The course of a run in blocks: copy, fit, sample what is not yet done, add up."""

import hashlib
import json
import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mottle import __version__
from mottle.blocks import ngff
from mottle.blocks.blocks import BlockSampler, cores
from mottle.blocks.budget import Blocking, pixel_bytes
from mottle.blocks.ngff_metadata import describe_image, describe_labels
from mottle.blocks.scheduler import Scheduler
from mottle.blocks.totals import add_up
from mottle.blocks.volume import StoredVolume
from mottle.blocks.volume_copy import Copy, copy_volume, open_copy
from mottle.blocks.workspace import RUN, RunFolder, WorkFolder
from mottle.core import colours
from mottle.core.image import Image
from mottle.core.lattice import sample_pixels, window_about
from mottle.core.progress import Progress, portion
from mottle.core.records import Estimate, Notice, Reading
from mottle.evidence.marks import mark_notices
from mottle.evidence.options import Options
from mottle.evidence.protocol import GreyLevels, Observation, Survey, Tile
from mottle.io.lazy import Window, sides, tiling
from mottle.io.text import plain
from mottle.measure.rehearsal import Rehearsal
from mottle.pipeline.bootstrap import Bootstrap
from mottle.pipeline.model import Model
from mottle.pipeline.outcome import measured_levels, phase_records
from mottle.pipeline.preparation import survey_volume
from mottle.pipeline.run import CalibratedModel
from mottle.pipeline.survey import Overview
from mottle.uncertainty import monte_carlo

_READ, _FITTED, _SAMPLED = 0.03, 0.06, 0.97  # shares of the whole job
_REHEARSED_TILES, _REHEARSED_SIZE = 3, 40**3
_IN_BLOCKS = Notice(
    "in-blocks",
    "The volume was segmented in blocks. It can have fractions, surfaces, profiles, percolation, and particles with "
    "their table; the other measurements and maps need all of it in memory.",
)


@dataclass(frozen=True, eq=False)
class VolumeJob:
    """A checked volume, perhaps lazy, with how to run on it."""

    image: Image
    options: Options
    seed: int
    blocking: Blocking
    workspace: WorkFolder
    scheduler: Scheduler
    threads: int
    progress: Progress

    def run(self, fit: Callable[[Survey, Progress], Model]) -> dict[str, Any]:
        """The arguments of `Result.of_blocks`."""
        sampler, copy, survey = self._prepare(fit)
        model, blocks = sampler.calibrated.model, cores(self.image.shape, self.blocking.shape)
        seen, grey, rehearsals = self._rehearse(sampler, survey)
        self._sample(replace(sampler, rehearsals=rehearsals), blocks)
        self._fill_pyramids(sampler.folder)
        sums, counts = add_up(sampler.folder, blocks, self.image.shape)
        used, weights = sums["used"], [rival.weight for rival in model.rivals]
        fractions = Estimate(*(sums["fractions"] / used).clip(0, 1))
        readings = [
            Reading(*pair, None) for pair in zip([1.0 - sum(weights), *weights], counts["readings"] / used, strict=True)
        ]
        convergence = monte_carlo.judge(counts["traces"] / used, (fractions.high - fractions.low) / 2, model.names)
        judged = sampler.calibrated.warnings(
            self.image, seen, float(counts["wrong"] / used), fractions, readings, convergence
        )
        marks = mark_notices(counts, math.prod(self.image.shape))
        layout = {"block_side": self.blocking.side, "block_margin": list(sampler.margin)}
        return {
            "volume": StoredVolume(sampler.folder.stores, sums, self.workspace.lease),
            "image": self.image,
            "phases": phase_records(model, grey),
            "readings": tuple(readings),
            "convergence": convergence,
            "model": model,
            "settings": {"seed": self.seed, "phases": len(model.labels), **self.options.changed(), **layout},
            "warnings": (*self.image.notices, *copy.notices, *marks, *judged, _IN_BLOCKS),
            "rehearse": partial(tuple, rehearsals),
        }

    def _prepare(self, fit: Callable[[Survey, Progress], Model]) -> tuple[BlockSampler, Copy, Survey]:
        """The run's folder is an earlier one, if every voxel, setting and fitted number is the same."""
        fresh = RunFolder(Path(tempfile.mkdtemp(prefix="mottle-copy-", dir=self.workspace.path)) / "run")
        try:
            copy = copy_volume(self.image, fresh, self.blocking, portion(self.progress, 0, _READ))
            volume = replace(open_copy(fresh), spacing=self.image.spacing, unit=self.image.unit)
            exterior, survey = survey_volume(volume, copy.overview, self.options)
            model = fit(survey, portion(self.progress, _READ, _FITTED))
            model = model.choose(self.options.reading) if self.options.reading else model
            folder = RunFolder(self.workspace.path / f"{RUN}{self._digest(copy, model)}")
            if not folder.path.exists():
                self._create_maps(fresh, copy.overview, model)
                fresh.path.rename(folder.path)
        finally:
            shutil.rmtree(fresh.path.parent, ignore_errors=True)
        calibrated = CalibratedModel.of(model, survey, self.options, self.seed)
        return (
            BlockSampler(folder, self.image.shape, self.image.spacing, calibrated, exterior, self.options, self.seed),
            copy,
            survey,
        )

    def _rehearse(self, sampler: BlockSampler, survey: Survey) -> tuple[Observation, GreyLevels, Sequence[Rehearsal]]:
        """What all blocks share, from a few of the tiles."""
        model, windows = sampler.calibrated.model, []
        for tile in survey.tiles[-_REHEARSED_TILES:]:
            window = window_about(
                np.transpose(sample_pixels(tile.mask, 1, np.random.default_rng(0)))[0] + tile.corner,
                tile.extent,
                _REHEARSED_SIZE,
            )
            windows.append(window)
        found = [sampler.sample(window, ())[1:] for window in windows]
        kept = [
            (window, seen, outcome) for window, (seen, outcome) in zip(windows, found, strict=True) if seen and outcome
        ]
        seen, outcomes = kept[0][1], [outcome for _, _, outcome in kept]
        tiles = [Tile.whole(open_copy(sampler.folder).part(window)) for window, _, _ in kept]
        grey = seen.grey_levels or measured_levels(model, tiles, [outcome.labels for outcome in outcomes])
        bootstrap = Bootstrap.of(model, seen, outcomes, self.image.spacing, self.seed)
        return seen, grey, bootstrap() if bootstrap else ()

    def _digest(self, copy: Copy, model: Model) -> str:
        image = self.image
        given = __version__, copy.digest, image.name, image.spacing, image.unit, self.options.changed(), self.seed
        return hashlib.sha256(json.dumps(plain([given, model, self.blocking.shape])).encode()).hexdigest()[:16]

    def _create_maps(self, folder: RunFolder, overview: Overview, model: Model) -> None:
        stores, image = folder.stores, self.image
        ngff.create_pyramid(stores.labels, 1, image.shape, np.uint8, self.blocking.chunk)
        ngff.create_pyramid(stores.probabilities, len(model.labels), image.shape, np.float32, self.blocking.chunk)
        names = [image.name] if image.channel_count == 1 else [f"{image.name} {n}" for n in range(image.channel_count)]
        windows = zip(names, overview.image.channels, strict=True)
        describe_image(stores.segmented, image, [(name, "#ffffff", *_shown(grey)) for name, grey in windows])
        describe_labels(stores.segmented, image, model.labels, model.names)
        tints = zip(model.names, colours.of_labels(model.labels), strict=True)
        describe_image(stores.probabilities, image, [(name, tint, 0.0, 1.0) for name, tint in tints])

    def _sample(self, sampler: BlockSampler, blocks: Sequence[Window]) -> None:
        left = [core for core in blocks if not sampler.folder.record(core).exists()]
        # The number of phases may have been unknown until now.
        cost = pixel_bytes(len(sampler.calibrated.model.labels), self.image.channel_count, self.options.chains)
        largest = max(math.prod(sides(sampler.around(core))) for core in blocks)
        at_once = min(replace(self.blocking, cost=cost).at_once(largest, self.threads), len(left) or 1)
        if self.scheduler.client is None:
            sampler = replace(sampler, threads=self.threads // at_once)
        stage = f"Sampling {len(blocks)} blocks"
        stage = stage if len(left) == len(blocks) else f"Resuming: {len(left)} of {len(blocks)} blocks are left"
        report = partial(portion(self.progress, _FITTED, _SAMPLED), stage)
        report(0)
        self.scheduler.run(sampler, left, at_once, report)

    def _fill_pyramids(self, folder: RunFolder) -> None:
        stores, report = folder.stores, partial(portion(self.progress, _SAMPLED, 1), "Writing coarser levels")
        for level, shape in list(enumerate(ngff.level_shapes(self.image.shape)))[1:]:
            task = partial(_thin, (stores.segmented, stores.labels, stores.probabilities), level)
            threads = self.blocking.at_once(self.blocking.side**3, self.threads)
            windows = tiling(shape, (self.blocking.side,) * 3)
            self.scheduler.run(task, windows, threads, report if level == 1 else lambda _: None)


def _thin(paths: Sequence[Path], level: int, window: Window) -> None:
    for path in paths:
        ngff.thin(path, level, window)


def _shown(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite.astype(float), [0.001, 0.999]).tolist() if finite.size else (0, 1)
    return low, high if high > low else low + max(1, abs(low))
