"""Fit how far the model's fractions and probabilities are off, from whole runs on generated images."""

from dataclasses import replace
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy import optimize

from benchmarks.fits.cases import OPTIONS, prepared
from benchmarks.fits.network import fit_network
from benchmarks.support.micrographs import IGNORED
from mottle.core.progress import silent
from mottle.engine import Workers
from mottle.evidence.grey import constants
from mottle.evidence.grey.doubt import error_scales
from mottle.evidence.protocol import Doubt
from mottle.pipeline.grey import grey_model
from mottle.pipeline.outcome import Outcome
from mottle.pipeline.run import CalibratedModel
from mottle.pipeline.sampler import sample_labels
from mottle.uncertainty.intervals import QUANTILE, fraction_interval

SOFTNESSES = [(threshold, shift) for threshold in (0.07, 0.12) for shift in (0.7, 1.2, 2)]
DEGREES = 4  # of Student's t
# Where the model is exact and where it is not: the share of the fractions to hold, and the weight decay. The generated
# flaws are harsher than real ones.
HELD, DECAY = (0.965, 0.915), (12, 50)
# Nats for a miss. Errors have longer tails under blur and in volumes, and the longest where fine gaps are lost.
SHARP_MISS, BLURRED_MISS, GAP_MISS, INEXACT_MISS = 0, 40, 150, 8
WRONG = 0.15  # of the pixels; a reading so wrong is for its rivals and the verdict to cover


class Trial(NamedTuple):
    """A segmented image. The arrays have an entry for each phase."""

    movable: np.ndarray
    traits: np.ndarray
    stated: list[float]  # the share of wrong pixels that the probabilities expect, under each softness
    error: float
    truth: np.ndarray
    value: np.ndarray
    spread: np.ndarray  # the posterior's standard deviation
    rivals: list
    misfit: float
    cost: float  # of a miss, if the model is exact


def trial_of(micrograph, image, guidance):
    model, rng = grey_model([image.survey], image.image, guidance, OPTIONS, Workers(), silent), np.random.default_rng(0)
    seen, maps = CalibratedModel.of(model, image.survey, OPTIONS, 0).observe(image.tile, rng)
    (sample,) = sample_labels([seen], len(model.evidence.owners), OPTIONS, rng, Workers())
    known, found = seen.mask & (micrograph.truth != IGNORED), []

    def stated(probabilities, softness):
        with mock.patch.object(constants, "SOFTNESS", softness):
            seen.doubt.soften(probabilities)
        return 1 - probabilities.max(0)[known].mean()

    def record(probabilities):
        found.extend([*seen.doubt.traits(probabilities), [stated(probabilities.copy(), s) for s in SOFTNESSES]])
        return Doubt(probabilities, np.zeros(len(probabilities)))

    outcome = Outcome.of(model, replace(seen, doubt=record), sample, maps)
    micrograph = micrograph.numbered_as(outcome.labels, outcome.fractions.value)
    spread = np.hypot(outcome.traces.std((0, 1)), 1 / known.sum())
    rivals = [replace(rival, labels=None) for rival in outcome.readings[1:]]
    error, value = micrograph.error(outcome.labels), outcome.fractions.value
    sharp = known.ndim == 2 and np.mean(seen.doubt.instrument.blur) <= 0.4**2
    cost = SHARP_MISS if sharp else GAP_MISS if micrograph.kind == "Touching discs" else BLURRED_MISS
    return Trial(*found, error, micrograph.fractions, value, spread, rivals, seen.doubt.misfit, cost)


def trial(case):
    return trial_of(*prepared(case))


def fit_softness(trials):
    """The one under which the stated error is nearest the actual."""
    stated, actual = zip(*((found.stated, found.error) for found in trials if found.error < WRONG), strict=True)
    return SOFTNESSES[np.argmin(np.abs(np.sum(stated, 0) - np.sum(actual)))]


def interval(found, networks):
    sds = np.hypot(found.spread, found.movable * error_scales(found.traits, found.misfit, networks))
    return fraction_interval(found.value, sds, found.rivals)


def held(found, networks):
    estimate = interval(found, networks)
    return np.mean((estimate.low <= found.truth) & (found.truth <= estimate.high))


def fit_fractions(trials):
    """The networks for an exact model and for an inexact one. Each image counts as far as it is of that kind."""
    trials = [found for found in trials if found.error < WRONG]
    misfits = np.array([found.misfit for found in trials])
    costs = [found.cost for found in trials], [INEXACT_MISS] * len(trials)
    return [
        widened(likeliest(trials, weights, cost, decay), trials, weights, share)
        for weights, cost, decay, share in zip((1 - misfits, misfits), costs, DECAY, HELD, strict=True)
    ]


def likeliest(trials, weights, costs, decay):
    """Under a Student's t that has a scale for each side, less a cost for each interval that misses."""
    used = np.flatnonzero(weights)
    rows = [(trials[n].movable, trials[n].traits, trials[n].spread, trials[n].value - trials[n].truth) for n in used]
    movable, traits, spread, miss = map(np.concatenate, zip(*rows, strict=True))
    phases = [len(trials[n].value) for n in used]
    weights, costs = np.repeat(weights[used] / phases, phases), np.repeat(np.take(costs, used), phases)
    side = np.transpose([miss > 0, miss <= 0])

    def loss(outputs):
        systematic = np.square(movable[:, None] * np.exp(outputs.clip(-20, 20)))
        sds = np.sqrt(systematic + spread[:, None] ** 2)
        squares = np.square(miss / sds[side]) / DEGREES
        value = np.log(sds.sum(1)) + (DEGREES + 1) / 2 * np.log1p(squares)
        slope = sds / sds.sum(1, keepdims=True) - side * ((DEGREES + 1) * squares / (1 + squares))[:, None]
        missed = 1 - 1 / (1 + np.square(DEGREES * squares / QUANTILE**2))  # a smooth step at the interval's end
        value, slope = value + costs * missed, slope - side * (4 * costs * missed * (1 - missed))[:, None]
        return weights @ value, weights[:, None] * slope * systematic / sds**2

    return fit_network(traits, loss, outputs=2, units=10, members=4, decay=decay)


def widened(network, trials, weights, share):
    """Until it holds this share of the fractions."""

    def by(log_factor):
        output = network.output.copy()
        output[len(network.mean)] += log_factor  # the bias
        return replace(network, output=output)

    def shortfall(log_factor):
        return share - np.average([held(found, [by(log_factor)] * 2) for found in trials], weights=weights)

    return by(optimize.brentq(shortfall, -2, 3, xtol=0.01))
