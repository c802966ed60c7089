"""The choice among readings and numbers of phases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mottle.core.lattice import Window
from mottle.core.validation import MAX_PHASES
from mottle.engine import Workers
from mottle.evidence.grey.artefacts.stray import GreyRange
from mottle.evidence.grey.histogram import Histogram, gaps
from mottle.evidence.grey.mean_field import Relief, nearest_level
from mottle.evidence.grey.optics.deconvolution import Deconvolution
from mottle.evidence.grey.optics.description_length import description_length, leaves_structure
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.optics.trust import trust_in
from mottle.evidence.grey.search.readings import Candidate, consensus, same_labels
from mottle.evidence.grey.search.starts import FEW_PHASES, Start, propose
from mottle.evidence.options import Options
from mottle.evidence.patches import choose_patches
from mottle.evidence.posterior import Labels
from mottle.kernels.records import OUTSIDE

_PATCHES = {2: (128, 100_000), 3: (40, 128_000)}  # their side, and their pixels in all
_TRIAL_ROUNDS, _MOST_ROUNDS = 2, 10
_EXACT, _WORTH = 8, 300  # log odds: for explaining the image in full, and then for each nat a pixel
_HOPEFUL_WANDER = 0.12
_LEAST_GAIN = 0.003  # nats a pixel, for one more phase
_FILM_REFUND = 0.7  # of the labels' length, for a level between others: a film's labels are many, and all in doubt
_HOPELESS = 0.25  # nats a pixel that refitting will not win back
_SHARP_LEAD, _SHARP_SEPARATION = 0.02, 3.2
_SINGLE_PIXELS = 0.2  # a smoothing of less variance is chosen only for features that any blur would erase
_WORN = 0.9
_CLEAR_PEAK = 0.25


@dataclass(frozen=True, eq=False)
class Contender:
    """A reading, with the instrument that was fitted from it. `labels` are the reading's own on the same patches."""

    reading: Candidate
    fit: Deconvolution
    labels: Labels
    seed: int

    @cached_property
    def length(self) -> float:
        return description_length(self.fit, np.random.default_rng(self.seed))

    @cached_property
    def trust(self) -> float:
        return trust_in(self.fit, self.labels, np.random.default_rng(self.seed))

    @property
    def exactness(self) -> float:
        """From 0 to 1: how nearly the instrument explains the image in full."""
        exactness = self.fit.instrument.exactness
        return exactness and exactness * self.trust

    def same_as(self, other: "Contender") -> bool:
        trusted = min(self.fit.rounds, other.fit.rounds) > 0 and min(self.trust, other.trust) > 0.5
        return same_labels(self.reading.labels, other.reading.labels) or (
            trusted and same_labels(self.fit.labels, other.fit.labels)
        )

    def improved(self, rounds: int) -> "Contender":
        return replace(self, fit=self.fit.improved(rounds, np.random.default_rng([self.seed, self.fit.rounds])))

    def without(self, lost: int) -> "Contender":
        kept = np.delete(np.arange(len(self.reading.start.owners)), lost)
        start, look = Start(*(part[kept] for part in self.reading.start)), self.reading.look.keeping(kept)
        labels = replace(self.fit, labels=self.labels).without(lost).labels
        return Contender(replace(self.reading, start=start, look=look), self.fit.without(lost), labels, self.seed)


@dataclass(frozen=True, eq=False)
class Selector:
    """Even patches, as reliefs, with their histogram."""

    reliefs: Sequence[Relief]
    windows: Sequence[tuple[int, Window]]  # where they were cut from
    histogram: Histogram
    noise: float
    blank: Instrument  # with no classes yet: the first prior, and the kind of noise
    options: Options
    seed: int
    workers: Workers

    def readings(self, starts: Sequence[Start]) -> list[Candidate]:
        """Likeliest first."""
        found = self.workers.map(lambda s: Candidate.of(s, self.reliefs, self.noise, self.options.fix_means), starts)
        return sorted(found, key=lambda reading: -reading.score)

    def race(self, readings: Sequence[Candidate]) -> list[tuple[float, Contender]]:
        """Each distinct reading with its weight, best first. As far as the instrument is trusted, its fit decides."""
        windows = choose_patches(readings[0].labels, *_PATCHES[readings[0].labels[0].ndim])
        sharp = bool(self.reliefs[0].smoothing.max() < _SINGLE_PIXELS)
        trials = self.workers.map(lambda reading: self._trial(reading, windows, sharp), readings)
        # Rounds are spent on the likeliest, and on those that might yet explain the image in full.
        hopeful = [n for n, trial in enumerate(trials) if n == 0 or trial.fit.instrument.wander < _HOPEFUL_WANDER]
        for n, trial in zip(
            hopeful, self.workers.map(lambda n: trials[n].improved(_TRIAL_ROUNDS), hopeful), strict=True
        ):
            trials[n] = trial
        # Only an instrument that leaves nothing but noise can speak for a reading. It then outweighs all traits.
        exact = max(
            trials,
            key=lambda trial: (trial.exactness > 0.5, -trial.length if trial.exactness > 0.5 else trial.exactness),
        )
        excess = np.maximum([trial.length - exact.length for trial in trials], 0)
        scores = (
            np.array([trial.reading.score + _EXACT * trial.exactness for trial in trials])
            - _WORTH * exact.exactness * excess
        )
        weights = consensus(scores, [trial.reading.labels for trial in trials])
        distinct: list[tuple[float, Contender]] = []
        for n in np.lexsort([-scores, -weights]):
            if not any(trials[n].same_as(other) for _, other in distinct):
                distinct.append((float(weights[n] / weights.max()), trials[n]))
        best = self._sharpened(distinct[0][1].improved(2 * _TRIAL_ROUNDS - distinct[0][1].fit.rounds), windows)
        total = sum(weight for weight, _ in distinct)
        return [(1 / total, best), *((weight / total, trial) for weight, trial in distinct[1:])]

    def settled(self, trial: Contender, protected: np.ndarray) -> Contender:
        """After more rounds, and without the phases that the image does as well without. Rows in `protected` stay."""
        # In strong noise each round may hand more of the structure to the noise, and the levels then draw together.
        later = trial.improved(round(_MOST_ROUNDS * trial.trust**2))
        if later.trust >= trial.trust and later.fit.instrument.contrast >= _WORN * trial.fit.instrument.contrast:
            trial = later
        rng = np.random.default_rng(self.seed)
        while len(trial.fit.instrument.levels) > 1:
            instrument, shares = trial.fit.instrument, trial.fit.shares
            needs = np.where(np.isin(instrument.owners, protected), np.inf, shares * gaps(instrument.levels) ** 2)
            if not np.isfinite(needs).any():
                break
            simpler = trial.without(int(needs.argmin()))
            if not shares[needs.argmin()]:
                trial = simpler
                continue
            if simpler.length > trial.length + _HOPELESS:
                break
            simpler = simpler.improved(3)
            # In strong noise a real phase may not pay for its labels, yet it leaves structure in the residual.
            between = needs.argmin() in np.argsort(instrument.levels[:, 0])[1:-1]
            without, kept = (
                description_length(tried.fit, rng, _FILM_REFUND) if between else tried.length
                for tried in (simpler, trial)
            )
            if without > kept + _LEAST_GAIN / 3 or leaves_structure(simpler.fit, rng):
                break
            trial = simpler
        return trial

    def count_phases(self) -> tuple[int, dict[int, float]]:
        """The histogram's peaks, and more while the instrument explains the image better with them and can be trusted.

        Uneven grey can be cut ever finer, and each cut shortens the description a little. Also gives those lengths.
        """
        channels = range(min(self.histogram.centres.shape[1], 3))
        peaks = max(int(np.sum(self.histogram.peaks(channel)[1] > _CLEAR_PEAK)) for channel in channels)
        chosen, lengths, rng = int(np.clip(peaks, 2, MAX_PHASES)), {}, np.random.default_rng(self.seed)
        for phases in range(chosen - 1, MAX_PHASES + 1):
            starts = [Start(levels, np.arange(phases)) for levels in propose(self.histogram, phases, rng)]
            trial = self.race(self.readings(starts))[0][1]
            lengths[phases] = trial.length
            if phases > chosen:
                if trial.exactness < 0.5 or trial.length > lengths[chosen] - _LEAST_GAIN:
                    break
                chosen = phases
        return chosen, lengths

    def _trial(self, reading: Candidate, windows: Sequence[tuple[int, Window]], sharp: bool = False) -> Contender:
        rng, start = np.random.default_rng(self.seed), Start(reading.look.plateaus, reading.start.owners)
        grey_range, scans, labels, read = GreyRange.of(start.levels, self.noise), [], [], []
        share = self.histogram.masses @ grey_range.is_extreme(self.histogram.centres.T)
        for n, window in windows:
            scan, smooth = self.reliefs[n].scan.crop(window), self.reliefs[n].smooth[:, *window]
            scans.append(grey_range.without_stray(scan, share)[0] if self.options.outliers else scan)
            labels.append(nearest_level(scans[-1], scan.values if sharp else smooth, *start))
            read.append(np.where(scans[-1].mask, reading.labels[n][window], np.uint8(OUTSIDE)))
        begin = Deconvolution.sharp if sharp else Deconvolution.blurred
        return Contender(reading, begin(scans, start, labels, self.blank, self.options, rng), read, self.seed)

    def _sharpened(self, trial: Contender, windows: Sequence[tuple[int, Window]]) -> Contender:
        """The same reading with each pixel read alone, if that is better."""
        rng, sharp = np.random.default_rng(self.seed), self._trial(trial.reading, windows, sharp=True)

        many = len(sharp.fit.instrument.levels) > FEW_PHASES

        def full_length(tried: Contender) -> float:
            """A full refund would pay for labels that follow the noise pixel by pixel."""
            return description_length(tried.fit, rng, refund=0.5 * many)

        instrument = sharp.fit.instrument
        clear = gaps(instrument.levels).min() > _SHARP_SEPARATION * instrument.noise
        # Among many phases, the false rims of high edges would keep a blur that is not there.
        if many or (clear and full_length(sharp) < full_length(trial) - _SHARP_LEAD):
            return min(trial, sharp.improved(4), key=full_length)
        return trial
