"""The report in headless Chromium, used as a reader would."""

import io
import re
from xml.etree import ElementTree

import handmade
import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from mottle.core.records import Notice, Reading
from mottle.report.page import render

MARKUP = '</script><img id="planted" src="x">'
BLUE = (0, 114, 178)


def opened(page, folder, results):
    (folder / "report.html").write_text(render(results), encoding="utf-8")
    page.goto((folder / "report.html").as_uri())
    return page


def shot(element):
    return np.array(Image.open(io.BytesIO(element.screenshot())).convert("RGB")).astype(int)


def downloaded(page, selector):
    with page.expect_download() as download:
        page.locator(selector).first.click()
    return download.value.path()


def pasted(page):
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").last.press("Control+v")
    return page.locator("textarea").last.input_value()


def test_zoom_reaches_a_pore_of_one_pixel_in_a_large_image_and_the_figure_keeps_the_view(page, tmp_path):
    labels = np.full((600, 2048), 2, np.uint8)
    labels[301, 1025] = labels[:40, :40] = 1
    image = {"spacing": (0.5, 0.5), "unit": "um"}
    opened(page, tmp_path, [handmade.result(labels, draws=labels[None], names=["pore", "a<b"], image=image)])
    plain, phases = page.locator(".maps .map").all()
    page.locator("input.opacity").fill("100")
    for _ in range(5):
        page.click("button.closer")
    box = phases.bounding_box()
    side = box["width"] / 64
    rows, columns = np.nonzero((shot(phases) == BLUE).all(-1))
    assert len(rows) == pytest.approx(side**2, rel=0.15)
    assert (columns.mean(), rows.mean()) == pytest.approx((33.5 * side, box["height"] / 2 + 1.5 * side), abs=2)
    assert phases.locator(".scale").inner_text() == "5 µm"
    assert phases.locator(".scale").bounding_box()["width"] == pytest.approx(10 * side, abs=1)

    box = phases.bounding_box()
    x, y = box["x"] + columns.mean(), box["y"] + rows.mean()
    page.mouse.move(x, y)
    assert page.inner_text(".pointer") == "x = 1025, y = 301"
    page.mouse.down()
    page.mouse.move(x - 10 * side, y)
    page.mouse.up()
    assert float(plain.locator("svg").get_attribute("viewBox").split()[0]) == pytest.approx(1002, abs=0.1)

    picture = np.array(Image.open(downloaded(page, "[data-figure=png]")).convert("RGB"))
    assert (picture[:300] == BLUE).all(-1).sum() == 16**2 and (picture[300:] == BLUE).all(-1).any()
    figure = ElementTree.parse(downloaded(page, "[data-figure=svg]"))
    assert [text.text for text in figure.iterfind(".//{*}text")] == ["5 µm", "pore", "a<b"]
    assert float(figure.find(".//*[@id='scale-bar']").get("width")) == 10 * 16

    page.select_option("select.mode", "outlines")
    page.wait_for_function("document.querySelector('canvas').width > 1000")
    assert (shot(phases) == (255, 230, 0)).all(-1).sum() == pytest.approx(4 * side, rel=0.2)


def test_a_volume_names_its_axes_and_the_slices_that_it_leaves_out_and_text_stays_text(page, tmp_path):
    labels = handmade.grains(0, (10, 16, 70), 2, 1.5)
    image = {"spacing": (3.0, 1.0, 1.0), "unit": "um", "name": f"file {MARKUP}"}
    readings = Reading(0.6, np.array([0.5, 0.5]), labels), Reading(0.4, np.array([0.2, 0.8]), 3 - labels)
    warnings = Notice("clipped", "A note."), Notice("ambiguous", f"warning {MARKUP}")
    names = [f"phase {MARKUP}", "matrix"]
    opened(page, tmp_path, [handmade.result(labels, names=names, image=image, warnings=warnings, readings=readings)])
    view = page.locator(".maps .map").first
    assert (page.inner_text("output.slice"), page.inner_text(".omissions")) == ("z = 5", "")
    middle = shot(view)
    page.locator("input.slice").fill("0")
    assert page.inner_text("output.slice") == "z = 0" and not np.array_equal(shot(view), middle)
    page.select_option("select.axis", label="YZ, through x")
    assert page.inner_text(".axes") == "y across, z down" and "64 of the 70 slices" in page.inner_text(".omissions")
    assert view.bounding_box()["width"] / view.bounding_box()["height"] == pytest.approx(16 / 30, rel=0.01)

    assert re.match(r"(?s)Unreliable.*warning <.*Also note.*A note", page.inner_text("main > :first-child"))
    first, second = page.locator(".readings .card").all()
    assert first.bounding_box()["y"] == second.bounding_box()["y"] and "chance 40%" in second.inner_text()
    assert first.locator("img").get_attribute("src") != second.locator("img").get_attribute("src")
    assert not page.locator("#planted").count()
    assert all(f"{kind} {MARKUP}" in page.inner_text("body") for kind in ("phase", "file", "warning"))
    links = page.evaluate("[...document.querySelectorAll('[src], [href]')].map(e => e.src ?? e.getAttribute('href'))")
    assert all(link.startswith(("data:", "#")) for link in links)
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.fixture(scope="module")
def batch():
    names = ["=1+1", "binder", "graphite", "silicon", "copper"]
    warnings = [(), (Notice("doubtful-pixels", "Only the second."),), (Notice("poor-fit", "Only the third."),)]
    images = [{"name": f"field{n}", "spacing": (30.0, 30.0), "unit": "nm"} for n in range(3)]
    return [
        handmade.result(handmade.grains(n, (64, 64), 5, 1.5), rough=0.1, reach=0.01, names=names, image=i, warnings=w)
        for n, (i, w) in enumerate(zip(images, warnings, strict=True))
    ]


def test_tables_paste_as_cells_and_charts_save_as_svg(page, tmp_path, batch):
    opened(page, tmp_path, batch[:1])
    page.click("#fractions .headline button")
    header, *rows = (line.split("\t") for line in pasted(page).splitlines())
    assert header[:4] == ["Phase", "This image, %", "This image, %, low", "This image, %, high"]
    assert [row[0] for row in rows[:2]] == ["'=1+1", "binder"]
    found = batch[0].fractions
    assert np.allclose(
        np.array(rows)[:, 1:4].astype(float).T, 100 * np.array([found.value, found.low, found.high]), atol=0.05
    )
    page.locator(".measurements .sheet button").first.click()
    assert {len(line.split("\t")) for line in pasted(page).splitlines()} == {1 + 3 * 5}
    page.locator(".measurements .narrow button").first.click()
    assert min(float(line.split("\t")[2]) for line in pasted(page).splitlines()[1:]) > 1000
    page.click("#methods button")
    assert pasted(page).startswith("The image (64 × 64 pixels; pixel size 30 nm) was segmented")

    chart = ElementTree.parse(downloaded(page, ".measurements .chart button"))
    assert [line.get("stroke") for line in chart.iterfind(".//{*}polyline")][:2] == ["#0072b2", "#e69f00"]
    assert {"position along y, nm", "copper"} <= {text.text for text in chart.iterfind(".//{*}text")}


def test_a_batch_shows_the_doubtful_images_first_and_prints_every_image_and_column(page, tmp_path, batch):
    opened(page, tmp_path, batch)
    cards = page.locator("#contact-sheet .card").all_inner_texts()
    assert [card.split()[:2] for card in cards] == [["field2", "unreliable"], ["field1", "check"], ["field0", "sound"]]
    assert "Only the third" in cards[0] and "Only" not in cards[2] and "The material" in cards[2]
    page.locator("#contact-sheet .card a").first.click()
    assert page.locator("#image-3 .maps").is_visible() and not page.locator("#image-2 .maps").is_visible()

    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = re.sub(r"\s", "", "".join(sheet.extract_text() for sheet in sheets))
    assert printed.count("Itsmap") == 3 and sum(len(sheet.images) for sheet in sheets) >= 3 * 5
    for row in page.locator(".sheet tbody tr").all_text_contents():
        assert re.sub(r"\s", "", row).replace("fi", "") in printed.replace("fi", "").replace("ﬁ", "")
    assert not page.locator("#image-2 .maps").is_visible()
    # Text that runs off the paper is still in the file, so the widths are measured too.
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 687, "height": 900})
    assert (
        page.evaluate("Math.max(...[...document.querySelectorAll('table')].map(t => t.getBoundingClientRect().right))")
        <= 687
    )
