"""The whole of `mottle.segment`, with nothing tuned, beside one graph cut that is given the true parameters."""

import numpy as np

import mottle
from benchmarks.support import peers, specimens
from benchmarks.support.timing import print_table, seconds


def row(shape, noise, blur):
    rng, found = np.random.default_rng(0), {}
    specimen = specimens.picture(specimens.blobs(rng, shape, 4), rng, noise, blur=blur)
    variance = np.var(specimen.image - specimen.truth)
    ours = seconds(lambda: found.update(ours=mottle.segment(specimen.image, 3, rng=0).labels), 2)
    cut = seconds(lambda: found.update(cut=peers.graph_cut(specimen.image, range(3), variance, 2.4 / len(shape))), 1)
    errors = [f"{specimen.error(found[name]):.1%}" for name in ("ours", "cut")]
    return "×".join(map(str, shape)), "blurred" if blur else "noisy", ours, errors[0], cut, errors[1]


def run():
    cases = [(shape, *kind) for shape in ((512, 512), (128, 128, 128)) for kind in ((0.8, 0), (0.2, 1))]
    print_table(["Size", "Image", "mottle, s", "error", "Graph cut, s", "error"], (row(*case) for case in cases))
