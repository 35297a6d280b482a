import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def open_page(url, width=1300):
    """A page in headless Chromium. Its `errors` lists what the console complained of."""
    if not (chromium := shutil.which("chromium")):
        pytest.fail("no chromium") if os.environ.get("CI") else pytest.skip(
            "chromium is not installed"
        )
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on(
            "console", lambda message: message.type == "error" and page.errors.append(message.text)
        )
        page.goto(url)
        yield page
