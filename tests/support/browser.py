"""Drive the page in the Chromium that is on PATH."""

import json
import shutil
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from stillthere.core.boxes import Box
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
PATIENCE_MS = 30_000

expect.set_options(timeout=PATIENCE_MS)


def find_chromium():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


@contextmanager
def served(video, port=0, **options):
    """The address of a server in this process, which can be given a `source`."""
    with listen(port) as listener, closing(Session.open(video, **options)) as session:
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
        self.size, self.crashes = size, []
        self.page.on("pageerror", lambda error: self.crashes.append(error))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.url = url
        self.page.goto(url)
        self.page.wait_for_selector("#overlay[data-frame]")

    def reload(self):
        self.page.reload()
        self.page.wait_for_selector("#overlay[data-frame]")

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def saved(self):
        """The project's file, once the page says that all is in it."""
        expect(self.page.locator("#saved")).to_have_text("Saved")
        return json.loads(Path(self.page.get_attribute("#saved", "title")).read_text())

    def names(self):
        return [thing["name"] for thing in self.saved()["objects"]]

    def sees_names(self, *names):
        fields = self.page.locator("#things input")
        expect(fields).to_have_count(len(names))
        for at, name in enumerate(names):
            expect(fields.nth(at)).to_have_value(name)

    def is_alerted(self, words):
        expect(self.page.get_by_role("alert").filter(has_text=words)).to_be_visible()

    def has_no_alert(self):
        expect(self.page.get_by_role("alert")).to_have_count(0)

    def cut_off(self):
        self.page.route("**/api/**", lambda route: route.abort())

    def connect(self):
        self.page.unroute("**/api/**")

    def on_screen(self, selector):
        """Its box. It is found and measured in one step, since the page may draw it anew."""
        measure = """(selector) => {
            const shape = document.querySelector(`#overlay ${selector}`);
            if (!shape) return null;
            const own = shape.getBBox();
            const { x, y } = shape.ownerSVGElement.getBoundingClientRect();
            return [x + own.x, y + own.y, x + own.x + own.width, y + own.y + own.height];
        }"""
        return Box(*self.page.wait_for_function(measure, arg=selector).json_value())

    def drawn(self, selector):
        """Its box, in the picture's own pixels."""
        (left, top), (right, _) = self.place(0, 0), self.place(1, 0)
        return self.on_screen(selector).moved(-left, -top).scaled(*[1 / (right - left)] * 2)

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
        self.page.keyboard.type(name + "\n")

    def track(self, patience_ms=PATIENCE_MS):
        self.press("Track")
        self.sees_it_tracked(patience_ms)

    def sees_it_tracked(self, patience_ms=PATIENCE_MS):
        ending = self.page.get_by_text("frames are tracked").or_(self.page.get_by_role("alert"))
        expect(ending.first).to_be_visible(timeout=patience_ms)
        assert self.page.get_by_role("alert").all_inner_texts() == []
        expect(self.page.locator("#check-panel")).to_be_visible()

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
