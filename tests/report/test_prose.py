"""The verdict and the methods paragraph say what was done, and nothing that was not."""

from dataclasses import replace

import handmade
import numpy as np

import mottle
from mottle.core.records import Notice
from mottle.report import methods, verdict

LABELS = handmade.grains(0, (32, 32), scale=1)


def test_the_worst_verdict_leads_and_its_reasons_name_their_images():
    common, doubt = Notice("clipped", "Shared."), Notice("doubtful-pixels", "Doubtful.")
    results = [
        handmade.result(LABELS[: 30 + len(warnings)], image={"name": name}, warnings=warnings)
        for name, warnings in (("x", (common,)), ("y", (common, doubt)))
    ]
    opening = verdict.opening(results, audited=False)
    assert opening["heading"] == "Check this result: 1 to check, 1 sound"
    assert (opening["reasons"], opening["notes"]) == ([("check", "y: Doubtful.")], [("sound", "Shared.")])
    assert verdict.opening([replace(results[0], best_verdict="check")], False)["reasons"]


def test_a_plain_run_is_described_plainly():
    text = methods.paragraph([handmade.result(LABELS)])
    for words in "uncalibrated", "seed 4321", "The noise was Gaussian", "posterior means", "Crofton":
        assert words in text
    for words in "mask supplied", "excluded", "strokes", "earlier one", "point counting", "converged", "bootstrap":
        assert words not in text


def test_only_what_was_measured_is_described():
    three, two = (
        handmade.result(labels).with_measurements("triple_boundary") for labels in (LABELS, LABELS.clip(2) - 1)
    )
    assert "Triple boundaries" in methods.paragraph([three]) and "Triple" not in methods.paragraph([two])


def test_what_was_left_out_is_named_with_its_share():
    labels = LABELS * (np.arange(32) < 24)
    masked = handmade.result(labels, image={"spacing": (0.5, 0.25), "unit": "um"})
    assert "pixel size 0.5 × 0.25 µm" in methods.paragraph([masked])
    assert "25% were excluded from all measurements: those outside a mask" in methods.paragraph([masked])
    padded = replace(masked, warnings=(Notice("padding", ""), Notice("data-bar", "")))
    assert "measurements: the microscope's data bar and padding at the border." in methods.paragraph([padded])


def test_convergence_is_claimed_only_beside_its_rule():
    result = handmade.result(LABELS)
    judged = replace(result, convergence=replace(result.convergence, rule="Be still."))
    failed = replace(judged, convergence=replace(judged.convergence, converged=False))
    assert methods.convergence([judged]) == "The sampler converged. The rule: Be still."
    assert "did not converge in 1 of the 2 images" in methods.convergence([judged, failed])


def test_strokes_masks_and_an_applied_model_are_told_after_saving(tmp_path):
    truth = handmade.grains(0, (48, 48), 2, 4)
    image, strokes = np.random.default_rng(0).normal(truth, 0.15), truth * (np.arange(48) == 20)
    image[0, :4] = np.nan
    painted = mottle.segment(image, scribbles=strokes, mask=np.tri(48, k=36), rng=0, threads=1)
    painted.save(tmp_path)
    text = methods.paragraph([mottle.load(tmp_path)])
    assert "strokes painted by the user, on 48 pixels" in text and "earlier one" not in text
    assert "outside a mask supplied by the user and pixels that were not finite" in text
    text = methods.paragraph([mottle.apply(painted, image, rng=0, threads=1)])
    assert "applied from an earlier one" in text and "from the image" not in text
    assert "48 pixels" not in text.partition("mottle")[2] and "mask supplied" not in text
