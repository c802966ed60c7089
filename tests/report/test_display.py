import base64
import io
import re
from dataclasses import replace
from pathlib import Path

import handmade
import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot as plt
from PIL import Image
from scipy import ndimage

from mottle import InputError, compare
from mottle.cli.printout import show_results
from mottle.core import colours
from mottle.report import charts, pictures
from mottle.report.views import Views

matplotlib.use("Agg")


def decoded(address):
    return np.array(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGBA"))


def test_the_overlay_shows_each_label_in_its_colour_and_nothing_outside_the_mask():
    labels = np.array([0, 2, 5], np.uint8)[handmade.grains(0, (12, 14, 16), scale=1) - 1]
    stack = pictures.stacks(Views(handmade.result(labels, values=(2, 5))), 1)[2]
    shown = stack["slices"][3]
    picture, plane = decoded(shown["phases"]), labels[:, :, shown["index"]]
    assert np.array_equal(picture[..., 3] > 0, plane > 0)
    assert (picture[plane == 5][:, :3] == colours.rgb(colours.of_labels([5]))).all()
    assert len(set(colours.of_labels(range(1, 33)))) == 32


def test_residuals_are_taken_through_the_instrument():
    def blur(clean):
        return ndimage.gaussian_filter(clean, (0, 1.5, 1.5))

    labels = handmade.grains(0, (96, 96))
    data = blur(50.0 * labels[None])[0] + np.random.default_rng(0).normal(0, 10, labels.shape)
    sharp = handmade.result(labels, image={"data": data})
    spreads = [(views := Views(one)).residual(views.sample).std() for one in (sharp, replace(sharp, instrument=blur))]
    assert spreads[0] > 1.5
    assert spreads[1] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("form", [lambda x: x, np.round, lambda x: 257 * np.round(x / 4), lambda x: x + 1e9])
def test_the_fitted_phases_follow_the_histogram_of_any_number_type(form):
    plain = handmade.result(handmade.grains(0, (300, 300)))
    scale = (form(400.0) - form(0.0)) / 400
    phases = [replace(p, level=(form(0.0) + scale * p.level[0],), noise_sd=(10 * scale,)) for p in plain.phases]
    result = replace(plain, image=replace(plain.image, data=form(plain.image.data)), phases=phases)
    series = charts.histogram(Views(result))["series"]
    fitted = np.array([point.split(",") for point in series[-1]["line"].split()], float)
    seen = np.array([point.split(",") for point in series[0]["band"].split()], float)[::-1][: len(fitted)]
    assert np.abs(fitted - seen).max() < 15


def test_notebooks_and_terminals_show_both_fractions():
    result = handmade.result(np.tile([1, 2, 2, 2], (20, 5)), reach=0.01, names=["<b>pore", "matrix"])
    card = result._repr_html_()
    assert "<b>25.0</b> (24.0 to 26.0)" in card
    assert "&lt;b&gt;pore" in card and "<script" not in card and "<style" not in card
    assert re.search(r"<b>pore +25.0 \(24.0 to 26.0\) +25", repr(result))


def test_plot_draws_the_slice_asked_for_to_scale():
    labels = handmade.grains(0, (10, 12, 14), scale=1)
    result = handmade.result(labels, names=["$_$", "b", "c"], image={"spacing": (3.0, 1.0, 2.0), "name": "$^$"})
    figure = result.plot(4, axis=1)
    figure.canvas.draw()
    shown = figure.axes[1].images[0]
    assert np.array_equal(shown.get_array(), colours.rgb(colours.of_labels([1, 2, 3]))[labels[:, 4] - 1])
    assert tuple(shown.get_extent()) == (0, 28, 30, 0)
    plt.close(figure)
    with pytest.raises(InputError, match="index"):
        result.plot(10)


def test_a_field_of_a_few_features_is_called_too_small(capsys):
    halves, fine = handmade.result(1 + np.tri(40)), handmade.result(handmade.grains(0, (64, 64), scale=1), reach=0.25)
    assert repr(halves).count("the field is too small") == 2 and "too small" not in repr(fine)
    assert repr(compare(halves, handmade.result(2 - np.tri(30)))).count("the field is too small") == 4
    show_results([halves], Path("out"))
    assert capsys.readouterr().out.count("the field is too small") == 2
