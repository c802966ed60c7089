"""Fit the constants and networks of `mottle.evidence.grey` to generated images alone, and rewrite them.

    python -m benchmarks.fits.grey [mean_field] [smoothing] [reading] [trust] [doubt]

Each stage rests on those before it. All five take about 40 minutes on two cores.
"""

import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import optimize, special

from benchmarks.fits import fractions
from benchmarks.fits.cases import OPTIONS, WORKERS, cases, each, prepared
from benchmarks.fits.network import fit_network, store
from benchmarks.support.micrographs import CLAY, IGNORED
from mottle.core.units import Units
from mottle.engine import Workers
from mottle.evidence.grey import constants, fit
from mottle.evidence.grey.artefacts.detector import Detector
from mottle.evidence.grey.doubt import FRACTION_NETWORKS
from mottle.evidence.grey.fit import Fitter
from mottle.evidence.grey.optics import trust
from mottle.evidence.grey.search import smoothing
from mottle.evidence.grey.search.readings import Candidate

FLOOR = 0.01  # added to an error before its logarithm is taken, so that perfect maps do not dominate


def read(case):
    _, image, guidance = prepared(case)
    fitter = Fitter(guidance, OPTIONS, None, np.random.default_rng(0), Workers())
    units, variances, views = fitter.views([image.survey])
    return fitter.read(views, variances, units)[1:3]


def error_of(case, levels, labels):
    """Of labels of the whole image, with the classes put in rising order."""
    (micrograph, image, _), ranks = prepared(case), np.full(256, IGNORED)
    ranks[np.argsort(Units.of([image.image]).recorded(levels.T).mean(0))] = range(len(levels))
    return float(np.mean((ranks[labels[0]] != micrograph.truth)[micrograph.truth != IGNORED]))


def reading_error(case, reading):
    return error_of(case, reading.look.plateaus, reading.labels)


@cache
def best_start(case):
    selector, readings = read(case)
    return selector, min(readings, key=partial(reading_error, case)).start


def mean_field_loss(tuning, case):
    selector, start = best_start(case)
    constants.MEAN_FIELD = tuning
    return np.log(FLOOR + reading_error(case, Candidate.of(start, selector.reliefs, selector.noise, False)))


def smoothing_row(case):
    """The clarity of the image under each width, and the error of its best reading there."""
    _, image, guidance = prepared(case)
    scan = Detector.perfect(Units.of([image.image])).scan(image.tile)[0]
    widths, clarities = smoothing.clarities(
        [scan], np.ones(scan.mask.ndim), guidance.phases, False, np.random.default_rng(0)
    )
    errors = []
    for width in widths:
        with mock.patch.object(fit, "choose_smoothing", return_value=(width**2,) * scan.mask.ndim):
            errors.append(min(reading_error(case, reading) for reading in read(case)[1]))
    return clarities, guidance.phases, np.log(FLOOR + np.array(errors))


def fit_smoothing(rows):
    def loss(tuning):
        constants.SMOOTHING = tuning
        return np.mean([errors[smoothing.narrowest_clear(clarities, phases)] for clarities, phases, errors in rows])

    return min(product(np.arange(1.5, 4, 0.1), np.arange(0.025, 0.4, 0.025)), key=loss)


def pattern_search(loss, tuning, some, factors):
    """Each constant in turn is scaled up or down while that helps. Every worker keeps its own share of the images."""
    pools = [ProcessPoolExecutor(1) for _ in range(WORKERS)]

    def mean_loss(tried):
        futures = [pools[n % WORKERS].submit(loss, tried, case) for n, case in enumerate(some)]
        return np.mean([future.result() for future in futures])

    lowest = mean_loss(tuning)
    for factor in factors:
        for name in tuning._fields:
            for sign in 1, -1:
                start = tuning
                while True:
                    value = getattr(tuning, name)
                    value = value + sign * np.log(factor) if name in ("asymmetry", "share") else value * factor**sign
                    tried = tuning._replace(**{name: float(f"{value:.2g}")})
                    if (found := mean_loss(tried)) > lowest - 0.002:
                        break
                    tuning, lowest = tried, found
                    print(f"{lowest:.4f}", tuning, flush=True)
                if tuning is not start:
                    break
    for pool in pools:
        pool.shutdown()
    return tuning


def reading_table(case):
    readings = [reading for reading in read(case)[1] if reading.traits is not None]
    return np.array([reading.traits for reading in readings]), np.array([reading_error(case, r) for r in readings])


def fit_reading(tables):
    """A conditional logit, in which readings of about the least error share the credit."""
    # If the least error is large, none of them is right.
    traits, errors = zip(*(table for table in tables if len(table[1]) > 1 and table[1].min() < 0.15), strict=True)
    credit = np.concatenate([special.softmax(-some / (0.006 + 0.15 * some.min())) for some in errors])
    images = np.repeat(range(len(errors)), [len(some) for some in errors])

    def loss(scores):
        odds = np.exp(scores[:, 0].clip(-200, 200))
        chances = odds / np.bincount(images, odds)[images]
        return -credit @ np.log(chances), (chances - credit)[:, None]

    return fit_network(np.concatenate(traits), loss, units=8, members=8, decay=1)


def trust_row(case):
    """The traits, and the errors of the instrument's labels and of the mean field's."""
    constants.TRUST = np.eye(len(constants.TRUST))[0]
    selector, readings = read(case)
    trial = selector.race([min(readings, key=partial(reading_error, case))])[0][1]
    traits, trial = trust.traits(trial.fit, trial.labels, np.random.default_rng(0)), trial.improved(4)
    instrument = error_of(case, trial.fit.instrument.levels, trial.fit.labels)
    return traits, instrument, error_of(case, trial.reading.look.plateaus, trial.labels)


def fit_trust(rows):
    """A logistic regression on which is better, with each image weighted by how much that matters."""
    traits, instrument, mean_field = map(np.array, zip(*rows, strict=True))
    # Undoing the blur takes three times as long, and is a risk unless it leaves only noise, so it must win by a margin.
    exactness = traits[:, 1]
    gains = np.log((mean_field + FLOOR / 3) / (instrument + FLOOR / 3)) - np.interp(exactness, (0, 1), (0.15, 0.05))

    def loss(weights):
        return 0.002 * weights @ weights - np.abs(gains) @ special.log_expit(np.sign(gains) * (traits @ weights))

    return optimize.minimize(loss, np.zeros(traits.shape[1])).x / 2  # trust spans odds from 1/e to e


def rewrite(**values):
    path = Path(constants.__file__)
    text = path.read_text()
    for name, value in values.items():
        value = value if hasattr(value, "_fields") else tuple(float(f"{number:.3g}") for number in value)
        setattr(constants, name, value)
        text = re.sub(rf"^{name} = \w*\(.*?\)$", f"{name} = {value!r}", text, flags=re.MULTILINE | re.DOTALL, count=1)
        print(name, "=", value, flush=True)
    path.write_text(text)
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)


def refit_reading():
    some = [case for first in (10_000, 20_000) for case in cases(first, flawed=3000, ideal=500)]
    some += cases(30_000, flawed=500, kind=CLAY)  # few of the others have more than two phases
    store("reading", fit_reading(each(reading_table, some)))


def doubt_cases():
    some = cases(3000, flawed=350, ideal=700, uneven=200) + cases(5000, flawed=40, ideal=25, uneven=10, growth=9)
    # More of the commonest structures, and of thin features, whose errors are the largest.
    kinds = "Pores", "Rounded", "Touching discs", "Films", "Cracks", "Rare pores"
    return some + [case for kind in kinds for case in cases(6000, ideal=70, kind=kind)]


def refit_doubt():
    trials = each(fractions.trial, doubt_cases())
    rewrite(SOFTNESS=fractions.fit_softness(trials))
    for name, network in zip(FRACTION_NETWORKS, fractions.fit_fractions(trials), strict=True):
        store(name, network)


STAGES = {
    "mean_field": lambda: rewrite(
        MEAN_FIELD=pattern_search(mean_field_loss, constants.MEAN_FIELD, cases(0, flawed=160), (1.5,))
    ),
    "smoothing": lambda: rewrite(SMOOTHING=fit_smoothing(each(smoothing_row, cases(500, flawed=90, ideal=20)))),
    "reading": refit_reading,
    "trust": lambda: rewrite(TRUST=fit_trust(each(trust_row, cases(2000, flawed=260, ideal=260, uneven=300)))),
    "doubt": refit_doubt,
}

if __name__ == "__main__":
    for stage in sys.argv[1:] or STAGES:
        STAGES[stage]()
