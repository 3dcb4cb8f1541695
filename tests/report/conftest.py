import os
import shutil
from contextlib import contextmanager

import pytest

_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_BROKEN_LINKS = """[...document.links].map(link => link.getAttribute("href"))
    .filter(href => !href.startsWith("#") || !document.getElementById(href.slice(1)))"""
_BLANK_PICTURES = """[...document.images].filter(image => !image.naturalWidth).length
    + [...document.querySelectorAll(".strip, .photo:not(.absent)")]
        .filter(box => !getComputedStyle(box).backgroundImage.includes("data:image/")).length"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("no chromium on PATH or in $CHROMIUM")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a page with all unfolded, and checks what must hold for every page."""

    @contextmanager
    def opened(path):
        problems, requests = [], []
        with browser.new_page() as page:
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", problems.append)
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            for width in (400, 1280):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(_BROKEN_LINKS) == []
            assert page.evaluate(_BLANK_PICTURES) == 0
            assert page.locator("script").count() == 0
            yield page
        assert problems == []
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]

    return opened
