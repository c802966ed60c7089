"""The models of McMillan and Berliner, "Hierarchical image reconstruction using Markov random fields" (1994).

A field has probability proportional to exp(beta * agreeing pairs). The paper's λ is beta / 2.
"""

from mottle.potts.model import HierarchicalPotts
from mottle.potts.modes import map_estimate
from mottle.potts.partition import LogPartition, log_partition, partition_table
from mottle.potts.posterior import Marginal, PottsPosterior
from mottle.potts.priors import ConjugatePrior, InverseGamma, LearnedLevels, UniformPrior
from mottle.potts.simulation import simulate

__all__ = [
    "ConjugatePrior",
    "HierarchicalPotts",
    "InverseGamma",
    "LearnedLevels",
    "LogPartition",
    "Marginal",
    "PottsPosterior",
    "UniformPrior",
    "log_partition",
    "map_estimate",
    "partition_table",
    "simulate",
]
