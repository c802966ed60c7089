"""Fit and store a `Network`."""

import json
from dataclasses import replace

import numpy as np
from scipy import optimize

from mottle.evidence.grey.network import FOLDER, Network, fitted_network


def fit_network(traits, loss, outputs=1, units=4, members=4, decay=3.0, seed=0):
    """The mean of several networks, as one. `loss` gives its value and its gradient at the outputs, (case, output)."""
    rng, width = np.random.default_rng(seed), traits.shape[1] + 1
    blank = Network(np.quantile(traits, [0.001, 0.999], axis=0), traits.mean(0), traits.std(0) + 1e-6, None, None)
    penalties = np.append(np.ones(width - 1), 0.003)[:, None]  # a bias costs little

    def unpacked(weights):
        hidden, output = np.split(weights, [width * units])
        return replace(blank, hidden=hidden.reshape(width, units), output=output.reshape(-1, outputs))

    def objective(weights):
        network = unpacked(weights)
        layers = network.layers(traits)
        value, slope = loss(layers @ network.output)
        inner = slope @ network.output[width:].T * (1 - layers[:, width:] ** 2)
        gradient = np.concatenate([(layers[:, :width].T @ inner).ravel(), (layers.T @ slope).ravel()])
        return value + decays @ weights**2, gradient + 2 * decays * weights

    of_output = np.vstack([penalties, np.ones((units, 1))]) / 3
    decays = decay * np.concatenate([np.tile(penalties, units).ravel(), np.tile(of_output, outputs).ravel()])
    starts = rng.normal(0, 0.1, (members, len(decays)))
    fits = [
        unpacked(optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 300}).x)
        for start in starts
    ]
    output = np.vstack([sum(fit.output[:width] for fit in fits), *(fit.output[width:] for fit in fits)]) / members
    return replace(blank, hidden=np.hstack([fit.hidden for fit in fits]), output=output)


def store(name, network):
    rounded = np.vectorize(lambda number: float(f"{number:.4g}"))
    lines = (f'"{part}": {json.dumps(rounded(values).tolist())}' for part, values in vars(network).items())
    (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    fitted_network.cache_clear()
