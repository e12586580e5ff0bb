"""The page in headless Chromium: whole jobs, and what is on the screen."""

import io
from fractions import Fraction
from itertools import accumulate, islice

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from support import toy
from support.browser import command
from support.command import run
from support.two_cups import BALL, Eyes

import stillthere
from stillthere import ModelError
from stillthere.core.boxes import Size
from stillthere.simulation.games import demo_game
from stillthere.video import VideoWriter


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
        page, requests = person.page, []
        page.on("request", lambda request: requests.append(request.url))
        person.click(*game.first_box.center)
        person.name_it("ball")
        # The first use fetches and converts the model.
        outline = page.locator("#overlay .outline").or_(page.get_by_role("alert"))
        expect(outline.first).to_be_visible(timeout=900_000)
        person.track(patience_ms=600_000)
        person.go_to(mid_swap)
        person.reads("ball is carried by")
        edge = page.locator("#overlay .target .edge")
        expect(edge).not_to_have_css("stroke-dasharray", "none")
        expect(page.locator("#overlay .holder:not(.idle)")).to_have_count(1)
        expect(page.locator("#overlay .mask.whole")).to_have_count(1)

        person.press("It is in that one")
        person.click(*truth.boxes[other_cup].center)
        person.reads("ball is contained in")
        person.reload()
        person.sees_frame(mid_swap)
        person.reads("As you said")
        downloaded = person.download("A row for each frame", tmp_path)
        assert all(request.startswith((url, f"blob:{url}")) for request in requests)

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


def write_wide(path):
    """Its pixels are twice as wide as they are high."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25)
        stream.width, stream.height = toy.SIZE
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        for index in range(18):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(hopping_square(index), "rgb24")))
        container.mux(stream.encode())
    return Size(320, 120), (36, 18), "0:00.68"


@pytest.mark.parametrize("write", [write_turned, write_uneven, write_wide])
def test_the_box_on_a_frame_is_that_frames(serve, visit, tmp_path, write):
    size, first_place, last_time = write(tmp_path / "hops.mp4")
    person = visit(serve(tmp_path / "hops.mp4", toy.ColorSource), size, width=900, height=600)
    person.click(*first_place)
    person.name_it("square")
    person.track()
    person.sees_frame(0)
    for key, frame in [("ArrowRight", 1), ("Shift+ArrowRight", 11), ("ArrowLeft", 10), (" ", 17)]:
        person.keys(key)
        person.sees_frame(frame)
        drawn = person.on_screen(".target .edge")
        stage = person.page.locator("#stage").bounding_box()
        screen = np.asarray(Image.open(io.BytesIO(person.page.screenshot(clip=stage))), int)
        ys, xs = np.nonzero((screen[..., 0] > 200) & (screen[..., 1:3].max(axis=2) < 60))
        assert drawn.center == pytest.approx(
            (stage["x"] + xs.mean(), stage["y"] + ys.mean()), abs=3
        )
    aspect = 2 if write is write_wide else 1
    assert np.ptp(xs) / np.ptp(ys) == pytest.approx(aspect, abs=0.2)
    x, y = first_place
    assert person.saved()["objects"][0]["point"] == pytest.approx([x / aspect, y], abs=0.5)
    person.reads(last_time, "#clock")


def test_a_whole_job_by_keyboard(serve, visit, video):
    person = visit(serve(video, Eyes(blind_on=range(60, 80))))
    page = person.page
    px = 1 / (person.place(1, 0)[0] - person.place(0, 0)[0])

    def aim(start, end):
        for away, keys in zip(np.subtract(end, start), ("Left Right", "Up Down"), strict=True):
            leaps, steps = divmod(round(abs(away) / (6 * px)), 8)
            key = "Arrow" + keys.split()[int(away > 0)]
            person.keys(*[f"Shift+{key}"] * leaps, *[key] * steps)

    person.keys("t")
    aim((80, 60), (30, 90))
    person.keys("Enter")
    person.name_it("ball")
    person.keys("z", "o")
    aim((30, 90), (110, 90))
    person.keys("Enter")
    aim((110, 90), (130, 90))
    person.keys("Enter")
    person.name_it("goal")
    person.keys("ArrowUp", "Shift+ArrowRight", "Escape")
    ball, goal = person.saved()["objects"]
    assert ball["point"] == pytest.approx([30, 90], abs=2)
    assert goal["circle"] == pytest.approx([110, 90 - 6 * px, 20 + 6 * px], abs=2)

    person.keys("Enter")
    person.sees_it_tracked()
    person.keys("Enter")
    person.reads("1 of ", "#queue-title")
    person.keys("End", "1")
    person.keys("Enter")
    person.reads("ball is visible")
    person.reads("frames are tracked", "#track-note")
    person.reads("1", '[data-place="goal"] [data-measure="entries"]')
    while not page.locator("#show-downloads:focus").count():
        person.keys("Shift+Tab")
    person.keys("Enter", "Tab")
    with page.expect_download() as coming:
        person.keys("Enter")
    assert "79,3.95" in coming.value.path().read_text()


def test_a_click_shows_what_it_took_and_offers_the_rest(serve, visit, video):
    person = visit(serve(video))
    person.click(30, 20)
    person.name_it("cup")
    whole, half = [14, 10, 46, 50], [14, 10, 46, 30]
    chosen = person.page.locator('#outlines [aria-pressed="true"]')
    expect(chosen).to_have_text("32×40")
    assert person.drawn(".outline") == pytest.approx(whole, abs=0.5)

    person.press("Outline of 32×20 pixels")
    expect(chosen).to_have_text("32×20")
    assert person.drawn(".outline") == pytest.approx(half, abs=0.5)
    (cup,) = person.saved()["objects"]
    assert (cup["box"], "point" in cup) == (half, False)
    assert cup["clicks"] == [[pytest.approx(30, abs=0.5), pytest.approx(20, abs=0.5), True]]

    person.keys("o")
    expect(chosen).to_have_text("32×40")
    person.press("Take one away")
    person.click(30, 45)
    expect(chosen).to_have_text("32×20")
    person.press("Add a part")
    person.click(20, 15)
    assert [is_on for *_, is_on in person.saved()["objects"][0]["clicks"]] == [True, False, True]


def test_places_are_drawn_moved_and_resized_and_the_measures_follow(tracked):
    person = tracked()
    page = person.page
    assert person.drawn(".mask:not(.whole)") == pytest.approx(toy.BALL, abs=1)
    expect(page.locator('[data-measure="distance"]')).to_have_text("80 px")
    person.tab("Mark")
    person.press("Zone")
    person.drag((40, 70, 60, 100))
    person.name_it("goal")
    person.drag((50, 90, 110, 90))
    person.drag((120, 100, 140, 110))
    person.press("Shelter")
    person.press("Polygon")
    for corner in [(120, 5), (155, 5), (140, 45), (140, 45)]:
        person.click(*corner)
    person.name_it("nest")
    person.drag((140, 45, 150, 50))
    person.press("Scale")
    person.drag((10, 110, 50, 110))
    person.reads("Not saved", "#saved")
    person.name_it("2,5cm")
    person.drag((50, 110, 90, 110))
    saved = person.saved()
    _, goal, nest = saved["objects"]
    assert goal["box"] == pytest.approx([100, 70, 140, 110], abs=0.5)
    assert np.ravel(nest["polygon"]) == pytest.approx([120, 5, 155, 5, 150, 50], abs=0.5)
    assert saved["scale"]["line"] == pytest.approx([10, 110, 90, 110], abs=0.5)

    person.tab("Check")
    expect(page.locator('[data-measure="distance"]')).to_have_text("2.5 cm")
    in_goal = page.locator('[data-place="goal"] [data-measure="time"]')
    expect(in_goal).to_have_text("1.6 s")
    maps = "() => ['path', 'heat'].map((id) => document.getElementById(id).toDataURL())"
    before = page.evaluate(maps)
    person.go_to(40)
    person.keys("3")
    expect(in_goal).not_to_have_text("1.6 s")
    page.wait_for_function(f"(old) => ({maps})().every((own, at) => own !== old[at])", arg=before)


def test_a_zoomed_picture_can_be_dragged_and_follows_the_target(tracked):
    person = tracked()
    person.keys("+", "+", "+", "+")
    before = person.on_screen(".target .edge")
    person.drag((80, 60, 70, 60))
    moved = person.place(70, 60)[0] - person.place(80, 60)[0]
    assert person.on_screen(".target .edge") == pytest.approx(before.moved(moved, 0), abs=1)
    person.go_to(79)
    box, view = person.on_screen(".target .edge"), person.page.locator("#stage").bounding_box()
    assert box.width == pytest.approx(before.width, rel=0.2)
    assert view["x"] < box.x1 < box.x2 < view["x"] + view["width"]


def test_all_that_matters_is_in_view_on_any_screen(tracked, serve, visit, tmp_path):
    name = "the blue cup with the chipped rim"
    cup = {"id": 2, "name": name, "role": "holder", "frame": 0, "box": list(toy.CUP)}
    person = tracked([BALL, cup])
    person.go_to(40)
    person.reads(f"carried by {name}")
    is_whole = "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
    for width, height in [(1280, 800), (844, 390), (390, 844)]:
        person.page.set_viewport_size({"width": width, "height": height})
        for part in ("#stage", "#play", "#legend", "#now strong"):
            expect(person.page.locator(part)).to_be_in_viewport(ratio=0.99)
        assert person.page.locator("#now strong").evaluate(is_whole)
        assert person.page.evaluate("document.documentElement.scrollWidth") == width

    size, *_ = write_turned(tmp_path / "upright.mp4")
    person = visit(serve(tmp_path / "upright.mp4"), size)
    for width, height in [(844, 390), (390, 664)]:
        person.page.set_viewport_size({"width": width, "height": height})
        for part in ("#stage", "#legend", "#track"):
            expect(person.page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_an_error_shows_with_its_cause_on_a_phone(serve, visit, video):
    def no_model(*_):
        raise ModelError("The model is not on this machine.\nFetch it first.")

    person = visit(serve(video, no_model), width=360, height=740, is_mobile=True, has_touch=True)
    person.page.touchscreen.tap(*person.place(30, 90))
    person.is_alerted("not on this machine")
    person.sees_names("target")
    assert person.page.evaluate("document.documentElement.scrollWidth") == 360
