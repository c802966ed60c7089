"""Fit how far the model's fractions and probabilities are off, from whole runs on generated images."""

from dataclasses import replace
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks.fits.cases import OPTIONS, prepared
from benchmarks.fits.network import fit_network
from benchmarks.support.micrographs import IGNORED
from mottle.core.progress import silent
from mottle.engine import Workers
from mottle.evidence.grey import constants
from mottle.evidence.protocol import Doubt
from mottle.pipeline.grey import grey_model
from mottle.pipeline.outcome import Outcome
from mottle.pipeline.run import CalibratedModel
from mottle.pipeline.sampler import sample_labels
from mottle.uncertainty.intervals import fraction_interval

SOFTNESSES = [(threshold, shift) for threshold in (0.07, 0.12) for shift in (0.7, 1.2, 2)]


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
    spread = np.hypot(outcome.traces.std((0, 1)), 1 / known.sum())
    rivals = [replace(rival, labels=None) for rival in outcome.readings[1:]]
    return Trial(*found, micrograph.error(outcome.labels), micrograph.fractions, outcome.fractions.value, spread, rivals)


def trial(case):
    return trial_of(*prepared(case))
