import os
import shutil
import warnings

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from apps.accounts.services import sign_in_link

DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 390, "height": 844}
WAIT_MS = 60_000

expect.set_options(timeout=WAIT_MS)


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        try:
            # Maps need WebGL, which a machine with no graphics card gets from SwiftShader.
            chromium = playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])
        except Error:
            if os.environ.get("CI") or program:
                raise
            message = "BROWSER TESTS SKIPPED: install Chromium, or run `.venv/bin/playwright install chromium`."
            warnings.warn(message, stacklevel=1)
            pytest.skip(message)
        yield chromium
        chromium.close()


@pytest.fixture
def open_as(browser, site):
    """`open_as(user)` is a signed-in page. The test fails if a script does, or if anything leaves this machine."""
    contexts, faults = [], []

    def open_page(user=None, phone=False, maps=True):
        context = browser.new_context(base_url=site.url, viewport=PHONE if phone else DESKTOP, has_touch=phone)
        contexts.append(context)
        context.set_default_timeout(WAIT_MS)
        context.on("request", lambda r: r.url.startswith((site.url, "data:", "blob:")) or faults.append(r.url))
        if not maps:  # as in a browser with no WebGL, which saves seconds of drawing in software
            context.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        if user:
            page.goto(sign_in_link(user))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
