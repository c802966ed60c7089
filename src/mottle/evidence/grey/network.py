"""Regressions with one hidden layer, which `python -m benchmarks.fits.grey` fits to generated images."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).with_name("networks")


@dataclass(frozen=True, eq=False)
class Network:
    """Traits are held within the range that it was fitted on, and are standardised."""

    limits: np.ndarray  # (2, trait)
    mean: np.ndarray  # (trait,)
    sd: np.ndarray  # (trait,)
    hidden: np.ndarray  # (trait + 1, unit): the last row is the bias
    output: np.ndarray  # (trait + 1 + unit, output)

    def layers(self, traits: np.ndarray) -> np.ndarray:
        """The standardised traits, a constant and the hidden units, along the last axis."""
        standard = (np.clip(traits, *self.limits) - self.mean) / self.sd
        inputs = np.concatenate([standard, np.ones_like(standard[..., :1])], -1)
        return np.concatenate([inputs, np.tanh(inputs @ self.hidden)], -1)

    def __call__(self, traits: np.ndarray) -> np.ndarray:
        return self.layers(traits) @ self.output


@cache
def fitted_network(name: str) -> Network:
    return Network(**{part: np.array(rows) for part, rows in json.loads((FOLDER / f"{name}.json").read_text()).items()})
