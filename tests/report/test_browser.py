"""The page in headless Chromium. A second page holds it in a frame, works its controls and prints what it sees."""

import html
import json
import os
import re
import shutil
import subprocess

import handmade
import pytest

from mottle.core.records import Notice
from mottle.report.page import render

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

MARKUP = '</script><img id="planted" src="x">'
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --allow-file-access-from-files --virtual-time-budget=20000 --dump-dom"
)
DRIVER = """<pre></pre><iframe src="report.html" width="1200" height="800"></iframe><script>
onload = async () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument, find = (s) => page.querySelector(s);
  const set = (selector, value, event) => {
    find(selector).value = value;
    find(selector).dispatchEvent(new Event(event));
  };
  const overlay = find("img[data-layer=phases]"), seen = { states: [] };
  const look = () => seen.states.push({
    opacity: frame.contentWindow.getComputedStyle(overlay).opacity,
    picture: overlay.src,
    slice: find("output").textContent,
    aspect: overlay.clientWidth / overlay.clientHeight,
  });
  seen.broken = [...page.images].filter((image) => !image.naturalWidth).length;
  look();
  set("input.opacity", 20, "input");
  look();
  set("input.slice", 0, "input");
  look();
  set("select.axis", 1, "change");
  look();
  seen.closed = !find("#image-2").open;
  find('a[href="#image-2"]').click();
  seen.opened = find("#image-2").open;
  find("#copy").click();
  seen.selected = page.getSelection().toString();
  seen.planted = Boolean(find("#planted"));
  seen.text = page.body.innerText;
  seen.links = [...page.querySelectorAll("[src], [href]")].map((e) => e.getAttribute("src") ?? e.getAttribute("href"));
  seen.charts = [...page.querySelectorAll("svg")].map((svg) => svg.querySelector("g").getBBox().width);
  frame.width = 380;
  seen.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
</script>"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    results = [
        handmade.result(
            handmade.grains(seed, (20, 30, 40), 2, 1.5),
            rough=0.2,
            names=[f"phase {MARKUP}", "matrix"],
            image={"spacing": (3.0, 1.0, 1.0), "unit": "um", "name": f"file {MARKUP} {seed}"},
            warnings=(Notice("odd", f"warning {MARKUP}"),),
        )
        for seed in range(2)
    ]
    (folder / "report.html").write_text(render(results), encoding="utf-8")
    (folder / "driver.html").write_text(DRIVER, encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile, address = f"--user-data-dir={folder / 'profile'}", (folder / "driver.html").as_uri()
    command = [CHROMIUM, *FLAGS.split(), *as_root, profile, address]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, check=True).stdout
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", shown, re.DOTALL)[1]))


def test_the_page_is_whole_and_needs_nothing_else(seen):
    assert seen["broken"] == 0
    assert all(link.startswith(("data:", "#")) for link in seen["links"])
    assert len(seen["charts"]) == 2 * 11 + 1 and min(seen["charts"]) > 100
    for heading in "Phase fractions", "Chance of a wrong label", "Residuals", "Size and shape", "Convergence":
        assert heading in seen["text"]


def test_the_opacity_control_fades_the_overlay(seen):
    assert [state["opacity"] for state in seen["states"][:2]] == ["0.5", "0.2"]


def test_the_slice_controls_move_through_the_volume_to_scale(seen):
    _, middle, first, across = seen["states"]
    assert [state["slice"] for state in (middle, first, across)] == ["10", "1", "15"]
    assert len({state["picture"] for state in (middle, first, across)}) == 3
    assert (middle["aspect"], across["aspect"]) == pytest.approx((40 / 30, 40 / 60), rel=0.01)


def test_links_open_an_image_and_the_button_takes_the_methods(seen):
    assert seen["closed"] and seen["opened"]
    assert seen["selected"].startswith("The 2 volumes were segmented together")


def test_the_users_text_stays_text(seen):
    assert not seen["planted"]
    assert all(f"{kind} {MARKUP}" in seen["text"] for kind in ("phase", "file", "warning"))


def test_the_page_fits_a_phone(seen):
    assert seen["overflow"] <= 0
