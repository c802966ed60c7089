import json
import re

import handmade
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import mottle
from mottle.core.records import Estimate
from mottle.report import notation
from mottle.report.page import render
from mottle.report.table import Row, measurement_rows
from mottle.saving.summary import measurement_entries


def volume(seed=0, name="core"):
    labels = np.array([0, 1, 2, 5], np.uint8)[handmade.grains(seed, (16, 20, 24), scale=1.5)]
    image = {"spacing": (2.0, 1.0, 1.0), "unit": "um", "name": name}
    return handmade.result(labels, values=(1, 2, 5), rough=0.1, reach=0.01, image=image)


def test_each_measurement_has_its_rows_and_unit():
    result = volume()
    table = result.to_pandas()
    assert tuple(table.columns) == Row._fields
    assert not table.duplicated(["measurement", "label", "other_label", "axis", "position"]).any()
    assert table.groupby("measurement").unit.first().to_dict() == {
        **dict.fromkeys(("fraction", "material_fraction", "particle_count", "percolation_probability"), "1"),
        **dict.fromkeys(("connected_share", "profile", "two_point", "chord_distribution"), "1"),
        **dict.fromkeys(("mean_diameter", "median_diameter", "mean_chord_length"), "um"),
        **{f"{kind}diameter_d{percent}": "um" for kind in ("", "volume_") for percent in (10, 50, 90)},
        **dict.fromkeys(("diameter_distribution", "volume_diameter_distribution"), "1"),
        **{"interface": "um^2", "specific_surface": "1/um", "extra_area": "um^3"},
    }
    pairs = table[table.measurement == "interface"].set_index(["label", "other_label"])
    assert pairs.index.tolist() == [(1, 2), (1, 5), (2, 5)]
    assert pairs.high[2, 5] == pytest.approx(result.interface.high[1, 2])
    chords = table.query("measurement == 'mean_chord_length' and label == 5").set_index("axis")
    assert chords.value.tolist() == pytest.approx(result.chord_lengths.value[2])


def test_several_images_are_also_pooled():
    results = [volume(0, "a"), volume(1, "b")]
    rows = [row for row in measurement_rows(results) if row.measurement == "material_fraction" and row.label == 1]
    assert [row.image for row in rows] == [None, "a", "b"]
    assert rows[0].value == pytest.approx((rows[1].value + rows[2].value) / 2)
    assert measurement_entries(mottle.pool(results).quantities())["material_fraction"]["low"][0] == rows[0].low


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=3, max_side=5), elements=st.integers(0, 3)).filter(np.any),
    st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_any_labels_give_ordered_intervals_strict_json_and_a_page(labels, rehearsed):
    rehearse = (lambda: [handmade.rehearsal(labels[::-1], labels, (1, 2, 3))]) if rehearsed else None
    result = handmade.result(labels, values=(1, 2, 3), rough=0.3, reach=0.01, rehearse=rehearse)
    for row in measurement_rows([result]):
        if row.value is not None and row.measurement != "extra_area":
            assert 0 <= row.low <= row.value <= row.high, row
    assert json.loads(json.dumps(measurement_entries(result.quantities()), allow_nan=False))["interface"][
        "unit"
    ].startswith("px")
    assert not re.search(r"\bnan\b", re.sub('data:image[^"]*', "", render([result])))


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((20.0349, 19.712, 20.36), "20.03 (19.71 to 20.36)"),
        ((-0.001, -3.2, 3.1), "0.0 (-3.2 to 3.1)"),
        ((2.5e-9, 2.41e-9, 2.62e-9), "2.50e-09 (2.41e-09 to 2.62e-09)"),
        ((35790.6, 33708.2, 38746.7), "35\u202f800 (33\u202f700 to 38\u202f700)"),
        ((5, 2, np.inf), "5.000 (2.000 to ∞)"),
    ],
)
def test_numbers_have_the_digits_that_their_interval_supports(numbers, text):
    assert notation.interval(Estimate(*np.array(numbers)[:, None]), 0) == text
