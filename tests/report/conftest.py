import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab in which a script's error, or anything that the page's policy blocks, fails the test."""
    context, errors = browser.new_context(viewport={"width": 1280, "height": 900}), []
    tab = context.new_page()
    tab.on("pageerror", errors.append)
    tab.on("console", lambda message: errors.append(message.text) if "Policy" in message.text else None)
    yield tab
    context.close()
    assert errors == []
