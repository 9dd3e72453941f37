"""Headless Chromium, with everything that a page complains of or asks for kept for the test to check."""

import base64
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.service.server import PATIENCE

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@contextmanager
def chromium(path):
    expect.set_options(timeout=1000 * PATIENCE)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=OFFLINE) as browser,
    ):
        yield browser


@contextmanager
def watched_page(browser, url, viewport=WIDE):
    """The page must ask no other host, and log no error but for the statuses in `page.refusals`."""
    with browser.new_context(base_url=url, viewport=viewport, locale="en-GB") as context:
        context.set_default_timeout(1000 * PATIENCE)
        page, errors, requested = context.new_page(), [], []
        page.refusals = []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: (errors.append("a script opened a dialog"), dialog.dismiss()))
        page.on("request", lambda request: requested.append(request.url))
        try:
            yield page
        finally:
            print(*errors, sep="\n")
        assert not [
            error for error in errors if not any(f"status of {status}" in error for status in page.refusals)
        ]
        assert all(address.startswith((url, "blob:", "data:")) for address in requested)


def drop(page, name, content):
    script = """([name, encoded]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0))], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(script, [name, base64.b64encode(content).decode()])
    page.dispatch_event(".drop", "drop", {"dataTransfer": transfer})


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).first.click()
    return download.value.path().read_bytes()
