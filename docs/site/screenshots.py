"""Take the manual's screenshots of the audit and the report, from a generated image. It needs Chromium."""

import shutil
import tempfile
import threading
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from scipy import ndimage

import mottle
from mottle.api.audit_session import AuditSession
from mottle.cli.audit_server import AuditServer

TARGET = Path(__file__).parents[1] / "screenshots"

rng = np.random.default_rng(0)
truth = 1 + ndimage.gaussian_filter(rng.standard_normal((3, 384, 512)), (0, 5, 5)).argmax(0)
image = mottle.Image(
    rng.normal(ndimage.gaussian_filter(60.0 * truth, 1), 12), spacing=(0.5, 0.5), unit="um", name="grains"
)
result = mottle.segment(image, phases=3, names=["pore", "binder", "grain"], rng=0)

with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.set_viewport_size({"width": 1200, "height": 740})
    result.save(folder)
    page.goto(Path(folder, "report.html").as_uri())
    page.select_option("select.mode", "outlines")
    page.click("button.closer", click_count=2)
    page.screenshot(path=TARGET / "report.jpg", full_page=True, clip={"x": 0, "y": 0, "width": 1200, "height": 1290})

    session = AuditSession(Path(folder))
    for _ in range(3):
        session.audit.tell(truth[tuple(session.audit.ask(40).T)])
    with AuditServer(session) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(server.address)
        page.wait_for_selector("#answered:text('120')")
        page.screenshot(path=TARGET / "audit.jpg", animations="disabled")
        server.shutdown()
