"""The audit's page in headless Chromium, answered by keyboard."""

import io
import re
import threading
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import handmade
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import mottle
from mottle.api.audit_session import AuditSession
from mottle.cli.audit_server import AuditServer


@contextmanager
def served(folder):
    with AuditServer(AuditSession(folder)) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def saved(folder, shape):
    """The map is upside down, and the image has no noise, so that the page's picture gives the truth."""
    truth = np.array([0, 2, 5], np.uint8)[handmade.grains(0, shape, 2, 1.5)]
    image = {"data": 50.0 * truth, "name": "<i>rock"}
    handmade.result(truth[::-1], values=(2, 5), names=["pore", "<i>solid"], image=image).save(folder)
    return truth


def answer(page, count):
    for _ in range(count):
        before = int(page.inner_text("#answered"))
        grey = page.evaluate("document.querySelector('canvas').getContext('2d').getImageData(330, 330, 1, 1).data[0]")
        page.keyboard.press("5" if grey > 128 else "2")
        page.wait_for_function(f"() => document.querySelector('#answered').textContent == {before + 1}")


def width(page):
    low, high = re.search(r"\((.*) to (.*)\)", page.locator("output").first.inner_text()).groups()
    return float(high) - float(low)


def test_an_audit_is_answered_by_keyboard_and_survives_a_reload_and_a_restart(page, tmp_path):
    truth = saved(tmp_path, (60, 250))
    with served(tmp_path) as server:
        page.goto(server.address)
        expect(page.locator("#answered")).to_have_text("0")
        answer(page, 12)
        early, place = width(page), page.inner_text("#place")
        page.reload()
        expect(page.locator("#answered")).to_have_text("12")
        assert page.inner_text("#place") == place and "<i>solid" in page.inner_text("#answers")
        page.keyboard.press("0")
        expect(page.locator("#answered")).to_have_text("13")
        page.keyboard.press("Backspace")
        expect(page.locator("#answered")).to_have_text("12")
        assert page.inner_text("#place") == place
    page.keyboard.press("2")
    expect(page.locator("#message")).to_contain_text("was not saved")
    with served(tmp_path) as server:
        page.goto(server.address)
        expect(page.locator("#place")).to_have_text(place)
        answer(page, 28)
        assert width(page) < 0.8 * early
        page.click("#finish")
        expect(page.locator("#message")).to_contain_text("up to date")
    points = [point for point in mottle.load(tmp_path).audit().record.points if point.label is not None]
    assert len(points) == 40 and all(point.label == truth[point.position] for point in points)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#fractions th.value").first.inner_text() == "This image, audited, %"
    assert "the user classified 40 random pixels" in page.inner_text("#methods")


def test_a_voxel_shows_in_three_planes_with_no_hint_of_the_map_and_two_windows_do_not_clash(page, tmp_path):
    truth = saved(tmp_path, (9, 20, 30))
    with served(tmp_path) as server:
        page.goto(server.address)
        expect(page.locator("#sections figcaption")).to_have_text(["XZ", "YZ"])
        other = page.context.new_page()
        other.goto(server.address)
        expect(other.locator("#answered")).to_have_text("0")
        for canvas in page.locator("canvas").all():
            picture = np.array(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB")).astype(int)
            middle = picture[len(picture) // 2, picture.shape[1] // 2]
            assert np.ptp(middle) == 0
            assert (middle[0] > 128) == (truth[server.session.audit.record.points[0].position] == 5)
        answer(page, 1)
        other.keyboard.press("0")
        expect(other.locator("#message")).to_contain_text("another window")
        assert (server.session.audit.answered, server.session.audit.undecided) == (1, 0)
        assert server.server_address[0] == "127.0.0.1"
        with pytest.raises(HTTPError, match="whole address"):
            build_opener(ProxyHandler({})).open(server.address.removesuffix(server.prefix) + "/")
