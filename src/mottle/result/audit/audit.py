"""The audit that users hold: it asks for points, takes the answers and gives the estimates."""

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from mottle.core.errors import InputError
from mottle.core.records import Estimate
from mottle.core.validation import Seed, numeric, seed_of, whole_number
from mottle.measure.calibration import stacked
from mottle.measure.grid import ratio
from mottle.measure.material import Specimen
from mottle.measure.measurement import Quantity
from mottle.result.audit.frame import draw_frame
from mottle.result.audit.strata import Stratum, stratify
from mottle.result.audit.tally import Tally
from mottle.result.segmentation import Segmentation

CANNOT_TELL = 0


class Point(msgspec.Struct):
    """A pixel that was asked about. `label` is None until it is answered."""

    stratum: int
    image: int
    position: tuple[int, ...]
    label: int | None = None


class AuditRecord(msgspec.Struct):
    """All that is stored of an audit. `maps` are the fingerprints of the results that it was drawn from."""

    name: str
    seed: int
    maps: list[str]
    points: list[Point]
    strata: list[Stratum]


class Audit:
    """Phase fractions from points that you classify, with intervals that hold even if the map is wrong.

    Get one from `Result.audit`, or from `mottle.pool(results).audit`. Then `ask` and `tell` in turn, until the interval
    is narrow enough. Once it has answers it is saved with its results, and leads their report and `mottle.compare`.

    Examples
    --------
    >>> import mottle
    >>> truth = 1 + (np.hypot(*np.indices((100, 100)) - 50) < 30)
    >>> audit = mottle.segment(np.random.default_rng(0).normal(truth, 0.3), phases=2, rng=0).audit(rng=0)
    >>> points = audit.ask(100)
    >>> audit.tell(truth[tuple(points.T)])
    >>> audit.fractions.value.round(1)
    array([0.7, 0.3])
    """

    def __init__(self, results: Sequence[Segmentation], record: AuditRecord) -> None:
        self.results, self.record, self.phases = tuple(results), record, results[0].phases
        self.unaudited = Specimen([result.specimen.fields[0] for result in results])
        self._open: list[Point] = []
        for result in results:
            result.audits.append(self)

    def ask(self, count: int = 50) -> np.ndarray:
        """Choose the next points to classify. Any that were asked before and not answered come first.

        Parameters
        ----------
        count : int
            How many. Each batch learns from the answers so far, so several small ones do better than one large one.

        Returns
        -------
        ndarray of int, (count, ndim)
            The pixels' indices. For several images a first column is added, with the index of the image.
        """
        points = self.next_points(count)
        return np.array([(point.image, *point.position) for point in points])[:, len(self.results) == 1 :]

    def tell(self, labels: ArrayLike) -> None:
        """Answer the points that `ask` last gave.

        Parameters
        ----------
        labels : array of int, (count,)
            The label of the phase at each point, judged from the image and not from the map. 0 is "cannot tell".
        """
        given = np.atleast_1d(numeric(labels, "The labels"))
        if not self._open:
            raise InputError("No points are waiting for an answer; call ask first.")
        if given.shape != (len(self._open),):
            raise InputError(f"{len(self._open)} points were asked, but the labels have shape {given.shape}.")
        known = [phase.label for phase in self.phases]
        if given.dtype == bool or (stray := given[~np.isin(given, [CANNOT_TELL, *known])]).size:
            shown = given[0] if given.dtype == bool else stray[0]
            raise InputError(f'An answer must be one of the labels {known}, or 0 for "cannot tell", not {shown}.')
        for point, label in zip(self._open, given.tolist(), strict=True):
            point.label = int(label)
        self._open = []

    def undo(self) -> None:
        """Take back the last answer. Its point will be asked again."""
        if answered := [point for point in self.record.points if point.label is not None]:
            answered[-1].label = None
        self._open = []

    @property
    def answered(self) -> int:
        """How many points have an answer."""
        return sum(point.label is not None for point in self.record.points)

    @property
    def undecided(self) -> int:
        """How many points count as "cannot tell", with any that were skipped."""
        return int(self._tally().counts[:, 0].sum())

    @property
    def fractions(self) -> Estimate:
        """Each phase's share of the images, by your answers, (K,)."""
        return self._tally().fractions

    @property
    def material_fractions(self) -> Estimate:
        """Each phase's share of the material, (K,). It adds the chance in which fields were imaged."""
        return self.specimen.material_fractions

    @property
    def specimen(self) -> Specimen:
        """The fields with the audit's fractions. The size of features, and how the fields differ, come from the map."""
        mapped, found = self.unaudited, self.fractions
        shift = stacked(found) - mapped.fractions.value
        return Specimen([replace(one, fractions=Estimate(*one.fractions.value + shift)) for one in mapped.fields])

    @property
    def accuracy(self) -> Estimate:
        """The share of all the pixels on which the map agrees with you, ()."""
        return self._tally().accuracy

    @property
    def precision(self) -> Estimate:
        """Of the pixels that the map gives to each phase, the share that are that phase (user's accuracy), (K,)."""
        return self._tally().precision

    @property
    def recall(self) -> Estimate:
        """Of the pixels of each phase, the share that the map found (producer's accuracy), (K,)."""
        return self._tally().recall

    def extra_points(self, half_width: float) -> np.ndarray:
        """About how many more answers would bring each of `fractions` to ± `half_width`.

        Parameters
        ----------
        half_width : float
            As a fraction: 0.01 is one percentage point.

        Returns
        -------
        ndarray, (K,)
            0 where it is reached, infinite where "cannot tell" alone leaves more doubt, and NaN until every stratum
            has an answer.
        """
        if not isinstance(half_width, Real) or not 0 < half_width < 1:
            raise InputError(f"half_width must be a fraction between 0 and 1, such as 0.01, not {half_width!r}.")
        tally = self._tally()
        now, lasting = (tally.fractions.high - tally.fractions.low) / 2, tally.undecided / 2
        times = ratio(now - lasting, half_width - lasting, np.inf) ** 2
        extra = np.ceil(self.answered * (times - 1)) if tally.counts.any(1).all() else np.nan
        return np.where(now <= half_width, 0, extra)

    def quantities(self) -> list[Quantity]:
        """What is written of the audit."""
        share = partial(Quantity, share=True)
        return [
            share("audited_fraction", "Audited fraction", self.fractions, main=True),
            share("audited_material_fraction", "Audited fraction of the material", self.material_fractions, main=True),
            share("map_precision", "Precision of the map", self.precision),
            share("map_recall", "Recall of the map", self.recall),
        ]

    def next_points(self, count: int) -> list[Point]:
        """As `ask`, but as records. Setting a record's `label` answers it."""
        points, strata = self.record.points, self.record.strata
        waiting = [point for point in points if point.label is None]
        asked = np.bincount([point.stratum for point in points], minlength=len(strata))
        room = sum(len(stratum.pixels) for stratum in strata) - self.answered
        if (count := whole_number(count, "The number of points", 1)) > room:
            raise InputError(f"This audit has {room} points left to ask, not {count}.")
        chosen = self._tally().allocation(asked, max(0, count - len(waiting)))
        # Shuffled, so that a point's place in the list tells nothing of the map's label.
        for index in np.random.default_rng([self.record.seed, len(points)]).permutation(chosen).tolist():
            image, pixel = strata[index].images[asked[index]], strata[index].pixels[asked[index]]
            position = np.unravel_index(pixel, self.results[image].labels.shape)
            waiting.append(Point(index, image, tuple(map(int, position))))
            points.append(waiting[-1])
            asked[index] += 1
        self._open = waiting[:count]
        return waiting[:count]

    def __repr__(self) -> str:
        found = self.fractions
        shares = zip(self.phases, found.value, found.low, found.high, strict=True)
        listed = ", ".join(f"{phase.name} {value:.1%} ({low:.1%} to {high:.1%})" for phase, value, low, high in shares)
        return f"Audit of {self.answered} points: {listed}"

    def _tally(self) -> Tally:
        """A point that was skipped counts as "cannot tell", since leaving out the hard ones would bias the rest."""
        columns = {phase.label: row for row, phase in enumerate(self.phases, 1)}
        points = self.record.points
        reached = max((number for number, point in enumerate(points, 1) if point.label is not None), default=0)
        counts = np.zeros((len(self.record.strata), 1 + len(self.phases)))
        for point in points[:reached]:
            counts[point.stratum, columns[point.label] if point.label else 0] += 1
        return Tally(self.record.strata, counts)


def open_audit(results: Sequence[Segmentation], rng: Seed) -> Audit:
    """The audit that these results have, if no seed is given; or else a new one."""
    if rng is None and (begun := audit_of(results, answered=False)):
        return begun
    seed = seed_of(rng)
    generator = np.random.default_rng(seed)
    weights = Specimen([result.specimen.fields[0] for result in results]).weights
    strata = stratify(draw_frame(results, weights, generator), generator)
    return Audit(results, AuditRecord(uuid.uuid4().hex[:8], seed, list(map(fingerprint, results)), [], strata))


def audits_within(results: Sequence[Segmentation]) -> list[Audit]:
    """The audits of these results, or of some of them, oldest first."""
    audits = dict.fromkeys(audit for result in results for audit in result.audits)
    maps = set(map(fingerprint, results)) if audits else set()
    return [audit for audit in audits if maps.issuperset(audit.record.maps)]


def audit_of(results: Sequence[Segmentation], answered: bool = True) -> Audit | None:
    """Of the audits of just these results, the one with the most answers."""
    audits = [audit for audit in audits_within(results) if len(audit.results) == len(results)]
    best = max(reversed(audits), key=lambda audit: audit.answered, default=None)
    return best if best and (best.answered or not answered) else None


def leading_audits(results: Sequence[Segmentation]) -> list[Audit]:
    """The audit that counts for each set of images that has one, the largest set first."""
    found = [audit for audit in audits_within(results) if audit is audit_of(audit.results)]
    return sorted(found, key=lambda audit: -len(audit.results))


def audited_names(audit: Audit, results: Sequence[Segmentation]) -> list[str]:
    """The names that the audit's images have among `results`, which saving may have changed."""
    return [result.image.name for result in results if audit in result.audits]


def fingerprint(result: Segmentation) -> str:
    """Tells one map from another, whatever its name. A map on disk is known by its fractions alone."""
    digest = hashlib.sha256(repr((result.labels.shape, np.asarray(result.fractions.value, float).tolist())).encode())
    if isinstance(result.labels, np.ndarray):
        digest.update(np.ascontiguousarray(result.labels).data)
    return digest.hexdigest()[:16]
