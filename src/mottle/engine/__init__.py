"""One sampler for every model: a Potts field with shells of neighbours, times evidence from the image."""

from mottle.engine.chain import Chain
from mottle.engine.driver import Plan, run
from mottle.engine.summary import Summary
from mottle.engine.target import Target, parameters_of, priors_of
from mottle.engine.workers import Workers

__all__ = ["Chain", "Plan", "Summary", "Target", "Workers", "parameters_of", "priors_of", "run"]
