"""Headless Chromium, which opens only files that the tests wrote."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from cmgate.reports import View, render

OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        pytest.skip("the browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE_FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Open a result, or a finished page. An error, a dialog or a request in it fails the test."""
    faults, contexts = [], []

    def open_page(report, view=None, width=1100, **options):
        path = tmp_path / f"page-{len(contexts)}.html"
        text = report if isinstance(report, str) else render("html", report, view or View())
        path.write_text(text, encoding="utf-8")
        viewport = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        if options.get("java_script_enabled", True) and page.locator("#segments").count():
            page.locator(".controls").wait_for()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
