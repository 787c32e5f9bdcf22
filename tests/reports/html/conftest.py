"""Headless Chromium and Firefox, as installed, which open only files that the tests wrote."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from cmgate.reports import View, render
from tests.reports.html import firefox

OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",  # or it still looks up its maker's services
]


def installed(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    return program or pytest.skip(f"this test needs {names[0]} on PATH")


@pytest.fixture(scope="module")
def browser():
    program = installed("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE_FLAGS)


@pytest.fixture(scope="module")
def firefox_browser(tmp_path_factory):
    program = installed("firefox-esr", "firefox")
    with firefox.started(program, tmp_path_factory.mktemp("profile")) as started:
        yield started


def saved(report, view, path):
    text = report if isinstance(report, str) else render("html", report, view or View())
    path.write_text(text, encoding="utf-8")
    return path.as_uri()


def load(page, address, scripted=True):
    page.goto(address)
    if scripted and page.evaluate("document.querySelector('#segments') !== null"):
        page.wait_for_selector(".controls")
    return page


@pytest.fixture
def show(browser, tmp_path):
    """Open a result, or a finished page. An error, a dialog or a request in it fails the test."""
    faults, contexts = [], []

    def open_page(report, view=None, width=1100, **options):
        address = saved(report, view, tmp_path / f"page-{len(contexts)}.html")
        viewport = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url == address or faults.append(sent.url))
        return load(page, address, options.get("java_script_enabled", True))

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def show_in_firefox(firefox_browser, tmp_path):
    tabs = []
    firefox_browser.faults.clear()

    def open_page(report, view=None, width=1100):
        address = saved(report, view, tmp_path / f"page-{len(tabs)}.html")
        tabs.append(firefox.Tab(firefox_browser, {"width": width, "height": 800}))
        return load(tabs[-1], address)

    yield open_page
    for tab in tabs:
        tab.close()
    assert firefox_browser.faults == []


@pytest.fixture(params=["show", "show_in_firefox"], ids=["chromium", "firefox"])
def show_in_each(request):
    """The test runs in both browsers, and so uses only the methods of `firefox.Tab`."""
    return request.getfixturevalue(request.param)
