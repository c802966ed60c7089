"""Draws of the pixels' labels, from the shared engine."""

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import neighbour_shells
from mottle.core.progress import Progress
from mottle.core.records import Convergence
from mottle.engine import Chain, Plan, Summary, Target, Workers, parameters_of, run
from mottle.engine.convergence import diagnose
from mottle.evidence.texture.descent import Labelling
from mottle.evidence.texture.labelling import borders
from mottle.evidence.texture.scene import Scene
from mottle.kernels.records import Trace

# What a pixel pays for differing from all its neighbours: enough that regions hold together without evidence.
_COUPLING = 7.5
# The evidence weighs a little less against a border than it did for the best labels, as draws are rougher.
_GAIN = 0.75
_PLAN = Plan(warmup=24, draws=24, max_draws=120)
# Chains may differ in a fraction by this share of the pixels near a border: far less than its interval.
_TOLERANCE = 0.02


def sample_labels(
    scene: Scene, start: Labelling, rng: np.random.Generator, workers: Workers, progress: Progress
) -> Summary:
    """Two chains on the pixels in doubt and those near a border. The traces are the classes' fractions, in order."""
    ndim, spacing = scene.mask.ndim, scene.image.spacing
    shells = neighbour_shells(ndim, 2, spacing)
    weights = np.array([1 / np.linalg.norm(np.multiply(shell[0], spacing or 1)) for shell in shells])
    weights *= _COUPLING / (2 * weights @ [len(shell) for shell in shells])
    tension = sum(weight * np.abs(shell).sum() for weight, shell in zip(weights, shells, strict=True)) / ndim
    near = blurred(borders(start.labels, scene.mask), [1.0] * ndim) > 0
    costs, smoothness = start.energy.costs, start.energy.smoothness
    field, free = costs * np.float32(-_GAIN * tension / smoothness), (start.free | near) & (scene.pins(0) == 0)
    target = Target([scene.mask], shells, field=[field], free=[free])
    del field
    tolerance = 1e-3 + _TOLERANCE * np.count_nonzero(near & scene.mask) / np.count_nonzero(scene.mask)

    def judge(trace: Trace) -> Convergence:
        shares = trace.sizes[:, :, 0] / trace.sizes.sum(-1)
        traces = {str(k): shares[..., k] for k in range(len(costs))}
        return diagnose(traces, dict.fromkeys(traces, tolerance))

    parameters = parameters_of(1, weights, np.zeros((len(costs), 0)))
    chains = [Chain(target, [start.labels], parameters, own) for own in rng.spawn(2)]
    return run(chains, _PLAN, workers, progress, judge)
