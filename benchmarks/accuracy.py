"""The default's error beside that of the best peer tuned on the truth, and what each part of the model contributes."""

import numpy as np

import mottle
from benchmarks.support import peers
from benchmarks.support import specimens as made
from benchmarks.support.timing import print_table
from mottle import potts

PLANE, SOLID = (768, 768), (56, 56, 56)  # a plane has 3 cells to a pixel
SMALL = (256, 256)
CASES = {
    "Rounded, noisy": lambda r: made.picture(made.blobs(r, SMALL, 4), r, 0.7),
    "Potts draw, β = 1": lambda r: made.picture(potts.simulate(SMALL, 3, 1.0, rng=r).astype(int), r, 0.5),
    "Partial volume only": lambda r: made.picture(made.blobs(r, PLANE, 12), r, 0.1, fine=3),
    "Blur 0.7, 5 phases, polygons": lambda r: made.picture(made.polygons(r, PLANE, 15, 5), r, 0.3, fine=3, blur=0.7),
    "Blur 2.2, 4 phases": lambda r: made.picture(made.blobs(r, PLANE, 21, 4), r, 0.15, fine=3, blur=2.2),
    "Disc-shaped blur, spheres": lambda r: made.picture(
        made.spheres(r, PLANE, 12, 3), r, 0.25, fine=3, blur=1.5, spread="disc"
    ),
    "Long-tailed blur, fibres": lambda r: made.picture(
        made.fibres(r, PLANE, 10), r, 0.15, fine=3, blur=1, spread="tail"
    ),
    "Cracks": lambda r: made.picture(made.cracks(r, PLANE, 12), r, 0.2, fine=3, blur=0.8),
    "Poisson noise": lambda r: made.picture(made.blobs(r, PLANE, 12), r, 0.3, fine=3, blur=0.6, kind="poisson"),
    "Correlated noise": lambda r: made.picture(made.blobs(r, PLANE, 15), r, 0.25, fine=3, blur=1, kind="grainy"),
    "CT reconstruction": lambda r: made.reconstructed(made.blobs(r, SMALL, 4), r, 0.3),
    "Shading": lambda r: made.picture(made.blobs(r, PLANE, 12), r, 0.2, fine=3, blur=1, shading=0.15),
    "3D spheres, blur 1": lambda r: made.picture(made.spheres(r, SOLID, 3, 3), r, 0.25, blur=1),
    "3D fibres, blur 1": lambda r: made.picture(made.fibres(r, SOLID, 4), r, 0.25, blur=1),
}


def without(ndim):
    """The options that take each part away."""
    return {
        "No blur": {"blur": 0},
        "White noise": {"noise": "white"},
        "No shading": {"shading": 0},
        "One β": {"smoothness": 1.2 if ndim == 2 else 0.7},
    }


def row(name, seed):
    specimen = CASES[name](np.random.default_rng(seed))

    def error(**options):
        result = mottle.segment(specimen.image, len(specimen.fractions), options=mottle.Options(**options), rng=0)
        return specimen.error(result.labels)

    peer, ours = peers.tuned_error(specimen), error()
    return (
        name,
        f"{peer:.2%}",
        f"{ours:.2%}",
        *(f"{found / peer:.2f}" for found in (ours, *(error(**o) for o in without(specimen.image.ndim).values()))),
    )


def run(seed=100):
    print_table(
        ["Image", "Tuned peer", "mottle", "Ratio", *without(2)], (row(name, seed + n) for n, name in enumerate(CASES))
    )
