"""The course of a run in blocks: copy, fit, sample what is not yet done, add up."""

import hashlib
import json
import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mottle import __version__
from mottle.blocks import ngff
from mottle.blocks.blocks import Sampler, cores, halo
from mottle.blocks.budget import Blocking, pixel_bytes
from mottle.blocks.copying import Overview, copy_volume, open_copy
from mottle.blocks.fitting import Fitting, Shared
from mottle.blocks.ngff_metadata import describe_image, describe_labels
from mottle.blocks.scheduler import Scheduler
from mottle.blocks.totals import add_up
from mottle.blocks.volume import StoredVolume
from mottle.blocks.workspace import RUN, RunFolder, WorkFolder
from mottle.core import colours
from mottle.core.image import Image
from mottle.core.progress import Progress, portion
from mottle.core.records import Notice
from mottle.engine.convergence import convergence_notices
from mottle.engine.running import judge_fractions
from mottle.evidence.options import Options
from mottle.io.lazy import Window, sides, tiling
from mottle.io.text import plain
from mottle.measure.registry import MEASUREMENTS
from mottle.segmentation.summarising import membership, phase_records

_READ, _FITTED, _SAMPLED = 0.03, 0.06, 0.97  # shares of the whole job
_LEAST_SETTLED = 0.9  # of the voxels: among many blocks, a few will fail any test by chance
_IN_BLOCKS = Notice(
    "in-blocks",
    "The volume was segmented in blocks. Only its fractions, surfaces, profiles, particles and percolation were "
    "measured; the other measurements and maps need all of it in memory.",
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

    def run(self, fit: Callable[[Fitting], Shared]) -> dict[str, Any]:
        """The arguments of `Result.of_blocks`."""
        folder, overview, shared = self._prepare(fit)
        blocks = cores(self.image.shape, self.blocking.side)
        self._sample(Sampler(folder, self.image.shape, self.image.spacing, shared, self.options, self.seed), blocks)
        self._fill_pyramids(folder)
        sums, trace = add_up(folder, blocks, self.image.shape)
        rows = trace._replace(sizes=trace.sizes @ membership(shared.fitted).T)
        settled = bool(sums["settled"] >= _LEAST_SETTLED * sums["used"])
        convergence = replace(judge_fractions(rows, names=shared.fitted.names), converged=settled)
        notices = [*self.image.notices, *overview.notices]
        notices += [shared.padding.notice(int(sums["padded"]))] if shared.padding else []
        if mended := int(sums["mended"]):
            notices.append(Notice("outliers", f"{mended} isolated voxels fit no phase; their neighbours stood in."))
        changed = {name: value for name, value in asdict(self.options).items() if value != getattr(Options(), name)}
        layout = {"block_side": self.blocking.side, "block_margin": halo(shared.fitted.model)}
        return {
            "volume": StoredVolume(folder.stores, sums, self.workspace.lease),
            "image": self.image,
            "phases": phase_records(shared.fitted, trace),
            "convergence": convergence,
            "model": shared.mapping,
            "settings": {"seed": self.seed, "phases": len(shared.fitted.labels), **changed, **layout},
            "warnings": (*notices, *shared.notices, *convergence_notices(convergence), _IN_BLOCKS),
            "rehearse": partial(tuple, shared.rehearsals),
        }

    def _prepare(self, fit: Callable[[Fitting], Shared]) -> tuple[RunFolder, Overview, Shared]:
        """The folder of this run: an earlier one, if every voxel, setting and fitted number is the same."""
        fresh = RunFolder(Path(tempfile.mkdtemp(prefix="mottle-copy-", dir=self.workspace.path)) / "run")
        try:
            overview = copy_volume(self.image, fresh, self.blocking, portion(self.progress, 0, _READ))
            volume = replace(open_copy(fresh), spacing=self.image.spacing, unit=self.image.unit)
            progress = portion(self.progress, _READ, _FITTED)
            shared = fit(Fitting(volume, overview, self.options, self.seed, self.blocking.sampled, progress))
            folder = RunFolder(self.workspace.path / f"{RUN}{self._digest(overview, shared)}")
            if not folder.path.exists():
                self._create_maps(fresh, overview, shared)
                fresh.path.rename(folder.path)
        finally:
            shutil.rmtree(fresh.path.parent, ignore_errors=True)
        return folder, overview, shared

    def _digest(self, overview: Overview, shared: Shared) -> str:
        image, detector = self.image, shared.detector
        given = __version__, overview.digest, image.name, image.spacing, image.unit, asdict(self.options), self.seed
        found = shared.mapping, asdict(shared.shading), detector.limits, detector.sane, len(shared.rehearsals)
        return hashlib.sha256(
            json.dumps(plain([given, found, self.blocking.side, list(MEASUREMENTS)])).encode()
        ).hexdigest()[:16]

    def _create_maps(self, folder: RunFolder, overview: Overview, shared: Shared) -> None:
        stores, image, fitted = folder.stores, self.image, shared.fitted
        ngff.create_pyramid(stores.labels, 1, image.shape, np.uint8, self.blocking.chunk)
        ngff.create_pyramid(stores.probabilities, len(fitted.labels), image.shape, np.float32, self.blocking.chunk)
        names = [image.name] if image.channel_count == 1 else [f"{image.name} {n}" for n in range(image.channel_count)]
        windows = zip(names, overview.outline.channels, strict=True)
        describe_image(stores.segmented, image, [(name, "#ffffff", *_shown(grey)) for name, grey in windows])
        describe_labels(stores.segmented, image, fitted.labels, fitted.names)
        tints = zip(fitted.names, colours.of_labels(fitted.labels), strict=True)
        describe_image(stores.probabilities, image, [(name, tint, 0.0, 1.0) for name, tint in tints])

    def _sample(self, sampler: Sampler, blocks: Sequence[Window]) -> None:
        left = [core for core in blocks if not sampler.folder.record(core).exists()]
        # The number of phases may have been unknown until now.
        cost = pixel_bytes(len(sampler.shared.fitted.labels), self.image.channel_count, self.options.chains)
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
