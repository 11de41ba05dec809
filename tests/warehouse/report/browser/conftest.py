import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.warehouse.report.browser.reading import drawn

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if it logs anything, or asks for anything but its own file."""
    noise, pages = [], []

    def visit(report, width=1200, choice="", **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.set_default_timeout(120_000)
        address = report.path.as_uri()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: noise.append(str(happening)))
        page.on(
            "request",
            lambda request: request.url.startswith((address, "blob:")) or noise.append(request.url),
        )
        page.goto(f"{address}#{choice}")
        return drawn(page) if options.get("java_script_enabled", True) else page

    yield visit
    for page in pages:
        page.close()
    assert noise == []
