"""What docs/architecture.md says of adding to mottle, done to a copy of it: one file and one line each."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import mottle

EVIDENCE, MEASUREMENT, _ = re.findall(
    r"^```py\n(.*?)^```", (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8"), re.M | re.S
)
IMPORTS = """
from collections.abc import Iterator
from dataclasses import dataclass
import numpy as np
from mottle.core.lattice import edge_pixels
from mottle.core.records import Estimate
from mottle.measure.calibration import estimated
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.subject import Subject
"""
PROTOCOL = "from mottle.evidence.protocol import Observation\nfrom mottle.prior.shells import Prior\n"
OPENER = """
import numpy as np
from mottle.io.source import Source

def open_text(path, request):
    values = np.loadtxt(path)
    return Source("text", values.shape, values.dtype, "YX", lambda: values)
"""
# The new file and its text; the registry, the line of it that opens the list, and the new line.
ADDITIONS = [
    (
        "evidence/threshold.py",
        IMPORTS + PROTOCOL + EVIDENCE,
        "pipeline/model.py",
        "KINDS = {",
        '"threshold": "mottle.evidence.threshold:Threshold",',
    ),
    (
        "measure/metrics/roughness.py",
        IMPORTS + MEASUREMENT,
        "measure/registry.py",
        "_LISTED = (",
        '"roughness:ROUGHNESS",',
    ),
    (
        "io/formats/plain.py",
        OPENER,
        "io/formats/__init__.py",
        "FORMATS = (",
        'Format("text", "plain.open_text", ".dat"),',
    ),
]
PROGRAM = """
import mottle, numpy as np
from mottle.evidence.threshold import Threshold

disc = np.hypot(*np.indices((60, 60)) - 30) < 20
np.savetxt("disc.dat", np.random.default_rng(0).normal(8 * disc, 1))
model = mottle.Model(evidence=Threshold(4), labels=(1, 2), names=("pore", "solid"))
mottle.apply(model, "disc.dat", rng=0).save("out")
again = mottle.apply("out", "disc.dat", rng=0)
assert (again.labels == disc + 1).mean() > 0.99
assert mottle.compare(mottle.load("out"), again).measurement("roughness").first.value.min() > 0
"""


def test_evidence_a_measurement_and_a_format_are_each_one_file_and_one_line(tmp_path):
    source, copy = Path(mottle.__file__).parent, tmp_path / "mottle"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("kernels"))
    (copy / "kernels").symlink_to(source / "kernels")  # with what they have compiled
    for file, text, registry, opening, line in ADDITIONS:
        (copy / file).write_text(text, "utf-8")
        (copy / registry).write_text((copy / registry).read_text("utf-8").replace(opening, opening + line), "utf-8")
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}, check=True)
    for name in "measurements.csv", "summary.json", "report.html":
        assert "roughness" in (tmp_path / "out" / name).read_text("utf-8").lower()
