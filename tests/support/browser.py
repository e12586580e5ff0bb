"""Drive the page in the Chromium that is on PATH."""

import shutil
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

from stillthere.web.server import address, listen, make_server
from stillthere.web.session import Session

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


def find_chromium():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


@contextmanager
def served(video, **options):
    """The address of a server in this process, which can be given a `source`."""
    with listen(0) as listener, closing(Session.open(video, **options)) as session:
        server = make_server(session)
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = address(listener)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def command(video, port=0):
    """The address that `stillthere open` prints. The process is killed at the end, unwarned."""
    words = [sys.executable, "-m", "stillthere", "open", video, "--no-browser", "--port", str(port)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


class Person:
    """Uses one tab, and points in the picture's own pixels."""

    def __init__(self, browser, url, size, width=1280, height=800, **options):
        self.page = browser.new_page(viewport={"width": width, "height": height}, **options)
        self.page.set_default_timeout(PATIENCE_MS)
        self.size, self.crashes, self.requests = size, [], []
        self.page.on("pageerror", lambda error: self.crashes.append(error))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)
        self.page.wait_for_selector("#overlay[data-frame]")

    def place(self, x, y):
        stage = self.page.locator("#stage").bounding_box()
        scale = min(stage["width"] / self.size[0], stage["height"] / self.size[1])
        return (
            stage["x"] + stage["width"] / 2 + (x - self.size[0] / 2) * scale,
            stage["y"] + stage["height"] / 2 + (y - self.size[1] / 2) * scale,
        )

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def click(self, x, y):
        self.page.mouse.click(*self.place(x, y))

    def drag(self, box):
        self.page.mouse.move(*self.place(*box[:2]))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(*box[2:]), steps=3)
        self.page.mouse.up()

    def name_it(self, name):
        expect(self.page.locator("#things input:focus")).to_be_visible()
        with self.page.expect_response(lambda response: name in (response.request.post_data or "")):
            self.page.keyboard.type(name + "\n")

    def track(self, patience_ms=PATIENCE_MS):
        self.press("Track")
        ending = self.page.get_by_text("frames are tracked").or_(self.page.get_by_role("alert"))
        expect(ending.first).to_be_visible(timeout=patience_ms)
        assert self.page.get_by_role("alert").all_inner_texts() == []

    def go_to(self, frame):
        self.page.fill("#frame-number", str(frame))
        self.page.press("#frame-number", "Enter")
        self.sees_frame(frame)

    def sees_frame(self, frame):
        expect(self.page.locator("#overlay")).to_have_attribute("data-frame", str(frame))

    def reads(self, words, where="#now"):
        expect(self.page.locator(where)).to_contain_text(words)

    def download(self, name, folder):
        self.press("Download")
        with self.page.expect_download() as coming:
            self.page.get_by_role("button", name=name).click()
        coming.value.save_as(path := folder / coming.value.suggested_filename)
        return path
