"""The page, in headless Chromium."""

import io
import json
from itertools import accumulate, islice
from urllib.parse import urlsplit

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from support import toy
from support.browser import Person, chromium, command, find_chromium, served
from support.command import run
from support.two_cups import Eyes, write_project

import stillthere
from stillthere import ModelError
from stillthere.core.boxes import Size
from stillthere.simulation.games import demo_game
from stillthere.video import VideoWriter

if not find_chromium():
    pytest.skip(
        "NO BROWSER: the page was not tested. Put chromium or google-chrome on PATH.",
        allow_module_level=True,
    )


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    people = []

    def visit(url, size=toy.SIZE, **options):
        people.append(Person(browser, url, size, **options))
        return people[-1]

    yield visit
    for person in people:
        person.page.close()
        assert person.crashes == []


def test_the_whole_way_on_a_simulated_game(visit, tmp_path):
    """With the real model: click, track, see `carried`, correct, reload, download."""
    game, video, mid_swap = demo_game(Size(480, 270)), tmp_path / "game.mp4", 53
    with VideoWriter(video, game.size, game.fps) as writer:
        for image in islice(game.images(), 66):
            writer.write(image)
    truth = game.truth[mid_swap]
    other_cup = max(truth.cups, key=lambda cup: truth.boxes[cup].x1)
    assert truth.state == "carried" and other_cup not in truth.holders

    with command(video) as url:
        person = visit(url, game.size)
        page = person.page
        person.click(*game.first_box.center)
        person.name_it("ball")
        # The first use fetches and converts the model.
        outline = page.locator("#overlay polygon").or_(page.get_by_role("alert"))
        expect(outline.first).to_be_visible(timeout=900_000)
        person.track(patience_ms=600_000)
        person.go_to(mid_swap)
        person.reads("ball is carried by")
        edge = page.locator("#overlay .target .edge")
        expect(edge).not_to_have_css("stroke-dasharray", "none")
        expect(page.locator("#overlay .holder:not(.idle)")).to_have_count(1)

        person.press("It is in that one")
        person.click(*truth.boxes[other_cup].center)
        person.reads("ball is contained in")
        page.reload()
        person.sees_frame(mid_swap)
        person.reads("As you said")
        downloaded = person.download("A row for each frame", tmp_path)
        assert all(request.startswith((url, f"blob:{url}")) for request in person.requests)

    hidden = [row for row in stillthere.read_result(downloaded).rows() if row.frame >= 36]
    assert len(hidden) == 30
    assert all(game.truth[row.frame].boxes[other_cup].contains(*row.box.center) for row in hidden)
    assert run("track", f"{video}.stillthere.json", "-o", tmp_path / "again.csv").code == 0
    assert (tmp_path / "again.csv").read_bytes() == downloaded.read_bytes()


def hopping_square(index):
    """It never overlaps its place on the frame before."""
    image = np.full((120, 160, 3), 60, np.uint8)
    x, y = 10 + 24 * (index % 6), 10 + 30 * (index // 6)
    image[y : y + 16, x : x + 16] = (255, 0, 0)
    return image


def write_turned(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, options={"g": "5", "bf": "2"})
        stream.width, stream.height = toy.SIZE
        stream.set_display_rotation(90)
        for index in range(18):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(hopping_square(index), "rgb24")))
        container.mux(stream.encode())
    return Size(120, 160), (18, 142), "0:00.68"


def write_uneven(path):
    with VideoWriter(path, toy.SIZE, 25) as writer:
        for index, time in enumerate(accumulate([0.0, *[0.02, 0.3, 0.01] * 5, 0.02, 0.03])):
            writer.write(hopping_square(index), time)
    return toy.SIZE, (18, 18), "0:01.70"


@pytest.mark.parametrize("write", [write_turned, write_uneven])
def test_the_box_on_a_frame_is_that_frames(visit, tmp_path, write):
    size, first_place, last_time = write(tmp_path / "hops.mp4")
    with served(tmp_path / "hops.mp4", source=toy.ColorSource) as url:
        person = visit(url, size, width=900, height=600)
        person.click(*first_place)
        person.name_it("square")
        person.track()
        person.sees_frame(0)
        steps = [("ArrowRight", 1), ("Shift+ArrowRight", 11), ("ArrowLeft", 10), ("Space", 17)]
        for key, frame in steps:
            person.page.keyboard.press(key)
            person.sees_frame(frame)
            drawn = person.page.locator("#overlay .target .edge").bounding_box()
            screen = np.asarray(Image.open(io.BytesIO(person.page.screenshot())), int)
            ys, xs = np.nonzero((screen[..., 0] > 200) & (screen[..., 1:3].max(axis=2) < 60))
            middle = drawn["x"] + drawn["width"] / 2, drawn["y"] + drawn["height"] / 2
            assert middle == pytest.approx((xs.mean(), ys.mean()), abs=3)
        person.reads(last_time, "#clock")


def test_drawing_naming_correcting_and_undoing(visit, video):
    name = "<img src=x onerror=alert(1)>"
    with served(video, source=Eyes(blind_on=range(60, 80))) as url:
        person = visit(url)
        page = person.page
        person.drag(toy.BALL)
        person.name_it(name)
        person.press("Holder")
        person.click(30, 30)
        person.name_it("blue")
        person.press("Shelter")
        person.drag((120, 5, 155, 45))
        person.name_it("nest")
        person.track()

        page.keyboard.press("n")
        expect(page.locator("#overlay")).not_to_have_attribute("data-frame", "0")
        assert int(page.input_value("#frame-number")) in range(60, 80)
        person.go_to(75)
        page.keyboard.press("1")
        person.click(110, 90)
        person.reads(f"{name} is visible")
        person.reads("frames are tracked", "#track-note")
        expect(page.locator("#next-doubt")).to_be_disabled()

        person.go_to(40)
        person.reads(f"{name} is carried by blue")
        page.keyboard.press("2")
        person.click(140, 25)
        person.reads("contained in nest")
        page.keyboard.press("3")
        person.reads("is lost")
        page.keyboard.press("Control+z")
        page.keyboard.press("Control+z")
        person.reads("carried by blue")
        page.keyboard.press("Control+Shift+z")
        person.reads("contained in nest")
        assert page.locator("img").count() == 1  # The logo.
        assert stillthere.open_video(person.download("Video with", video.parent)).count() == 80
    saved = json.loads(video.with_name("game.mp4.stillthere.json").read_text())
    assert saved["objects"][0]["box"] == pytest.approx(toy.BALL, abs=0.5)


def test_a_second_tab_is_told_and_overwrites_nothing(visit, video):
    write_project(video)
    with served(video, source=Eyes()) as url:
        first, second = visit(url), visit(url)
        held = []
        second.page.route("**/api/project", lambda route: held.append(route))
        second.press("Remove this target")
        second.reads("Saving", "#saved")
        first.page.focus("#things input")
        first.page.keyboard.press("End")
        first.name_it("oon")
        held[0].continue_()
        expect(second.page.get_by_role("alert")).to_contain_text("this change was not saved")
        expect(second.page.locator("#things input")).to_have_value("balloon")


def test_killing_the_server_loses_nothing_and_the_page_says_so(visit, video):
    with command(video) as url:
        person = visit(url)
        person.press("Shelter")
        person.drag((120, 5, 155, 45))
        person.name_it("nest")
    expect(person.page.get_by_role("alert")).to_contain_text("The server does not answer")
    with command(video, urlsplit(url).port):
        expect(person.page.get_by_role("alert")).to_have_count(0)
        expect(visit(url).page.locator("#things input")).to_have_value("nest")


def test_an_error_shows_with_its_cause_on_a_phone(visit, video):
    def no_model(*_):
        raise ModelError("The model is not on this machine.\nFetch it first.")

    with served(video, source=no_model) as url:
        person = visit(url, width=360, height=740, is_mobile=True, has_touch=True)
        person.page.touchscreen.tap(*person.place(30, 90))
        expect(person.page.get_by_role("alert")).to_contain_text("not on this machine")
        expect(person.page.locator("#things input")).to_have_value("target")
        assert person.page.evaluate("document.documentElement.scrollWidth") == 360
