"""The page in headless Chromium: the review queue, corrections, and jobs."""

import errno
import shutil

import pytest
from playwright.sync_api import expect
from support import toy
from support.two_cups import BALL, NEST, Eyes, Gate, green_cup_box, said, write_project

import stillthere
from stillthere.drawing import rendering

GREEN = {"id": 2, "name": "green", "role": "target", "frame": 0, "box": list(green_cup_box(0))}


def answer(person, words):
    return person.page.locator("#answers button").filter(has_text=words)


def test_one_key_answers_a_doubt_and_goes_on_to_the_next(tracked):
    person = tracked(eyes=Eyes(unsure_on=range(72, 80)))
    page = person.page
    person.reads("to check", "#queue-title")
    person.keys("Enter")
    frames, counts = [], []
    while True:
        expect(page.locator("#corrections li")).to_have_count(len(frames))
        expect(page.locator("#answers")).to_have_attribute("aria-busy", "false")
        if not (left := page.inner_text("#queue-count")):
            break
        person.reads(f"1 of {left} to check", "#queue-title")
        person.reads("(frame", "#reason")
        frames.append(int(page.input_value("#frame-number")))
        counts.append(int(left))
        person.keys("Enter")
    assert len(counts) >= 2 and counts == sorted(set(counts), reverse=True)
    person.reads("Nothing stands out", "#queue-title")
    assert [own["frame"] for own in person.saved()["corrections"]] == sorted(frames)
    assert max(frames) >= 72
    person.reload()
    person.reads("Nothing stands out", "#queue-title")
    person.keys("Control+z")
    person.reads("1", "#queue-count")


def test_a_stretch_can_be_played_and_a_letter_gives_another_answer(tracked):
    person = tracked(eyes=Eyes(blind_on=range(60, 80)))
    person.keys("n")
    person.reads("1 of", "#queue-title")
    frame = int(person.page.input_value("#frame-number"))
    person.page.select_option("#speed", "0.25")
    person.keys("p")
    expect(person.page.locator("#play")).to_have_attribute("aria-label", "Pause")
    person.page.select_option("#speed", "2")
    expect(person.page.locator("#play")).to_have_attribute("aria-label", "Play")
    person.sees_frame(frame)
    expect(person.page.locator("#answers")).to_have_attribute("aria-busy", "false")
    words = person.page.locator("#answers kbd + span").nth(1).inner_text()
    person.keys("b")
    person.reads(words.replace("In ", "ball is in "), "#corrections")
    assert [(own["frame"], own["kind"]) for own in person.saved()["corrections"]] == [(frame, "in")]


def test_a_swap_is_stored_as_two_places_and_undone_as_one(tracked):
    person = tracked([BALL, GREEN])
    person.go_to(78)
    answer(person, "Swapped with green").click()
    person.reads("As you said")
    assert person.drawn('[data-name="ball"] .edge') == pytest.approx(green_cup_box(78), abs=1)
    assert person.drawn('[data-name="green"] .edge') == pytest.approx(toy.ball_box(78), abs=1)
    assert [own["kind"] for own in person.saved()["corrections"]] == ["here", "here"]
    person.keys("Control+z")
    assert person.saved()["corrections"] == []


def test_each_kind_of_correction_shows_and_can_be_undone(tracked):
    name = "<img src=x onerror=alert(1)>"
    blue = {"id": 2, "name": "blue", "role": "holder", "frame": 0, "box": list(toy.CUP)}
    person = tracked([{**BALL, "name": name}, blue], eyes=Eyes(blind_on=range(60, 80)))
    person.go_to(75)
    person.press("It is here")
    person.click(110, 90)
    person.reads(f"{name} is visible")  # The pictures were looked at again unasked.
    person.go_to(40)
    person.reads("carried by blue")
    person.keys("4")
    person.reads("is not in blue", "#corrections")
    person.keys("3")
    person.reads("is lost")
    person.keys("Control+z", "Control+z")
    person.reads("carried by blue")
    person.keys("Control+Shift+z")
    person.reads("is not in blue", "#corrections")
    assert person.page.locator("img").count() == 1  # The logo.


def test_pointing_at_a_shelter_names_it_and_not_what_was_found_there(tracked):
    """The green cup, a numbered holder, stands in the shelter."""
    person = tracked([BALL, {**NEST, "box": [10, 0, 70, 46]}])
    for frame, point in [
        (55, lambda: person.click(36, 22)),
        (57, lambda: person.drag((18, 2, 54, 44))),
    ]:
        person.go_to(frame)
        person.press("It is in that one")
        point()
        person.reads("As you said")
        person.reads("ball is contained in nest")
    assert [own.get("holder") for own in person.saved()["corrections"]] == ["nest", "nest"]


def test_after_tracking_afresh_the_list_names_the_right_holder(tracked, video):
    eyes = Eyes()
    person = tracked(corrections=[said(40, "in", green_cup_box(40))], eyes=eyes)
    person.go_to(40)
    shutil.rmtree(video.with_name("game.mp4.stillthere.sightings"))
    eyes.finds_green_cup = False
    person.reload()
    person.reads("ball is in what you pointed at", "#corrections")
    person.track()
    person.sees_frame(40)
    holder = person.page.locator("#overlay .holder:not(.idle)")
    assert person.drawn(".holder:not(.idle) .edge") == pytest.approx(green_cup_box(40), abs=1)
    person.reads(f"({holder.get_attribute('data-name')})", "#corrections")


def test_a_new_target_never_shows_the_rows_of_one_removed_during_a_run(serve, visit, video):
    gate = Gate()
    write_project(video, [{**BALL, "name": "target"}])
    person = visit(serve(video, Eyes(before_each=gate.at_frame(10))))
    person.press("Track")
    person.sees_frame(9)
    person.press("Remove this target")
    person.click(86, 20)
    assert [(own["id"], own["name"]) for own in person.saved()["objects"]] == [(2, "target")]
    expect(person.page.locator("#overlay .target, .spell")).to_have_count(0)
    gate.opened.set()
    person.track()
    assert person.drawn(".target .edge") == pytest.approx(green_cup_box(9), abs=1)


def test_cancel_is_acknowledged_while_the_model_loads(serve, visit, video):
    gate = Gate()
    write_project(video)
    person = visit(serve(video, lambda *given: gate.wait() or Eyes()(*given)))
    person.page.get_by_role("button", name="Track", exact=True).dblclick()
    person.reads("Loading the model", "#job-text")
    person.has_no_alert()
    person.press("Cancel")
    person.reads("Stopping once the model has loaded", "#job-text")
    person.reload()
    person.reads("Stopping", "#job-text")
    gate.opened.set()
    expect(person.page.locator("#track")).to_be_visible()


def test_a_reload_shows_the_files_as_they_are(serve, visit, video):
    gate = Gate()
    project = write_project(video)
    person = visit(serve(video, Eyes(before_each=gate.at_frame(10))))
    person.press("Track")
    person.sees_frame(9)
    person.press("Cancel")
    person.reads("Stopping", "#job-text")
    person.reload()
    gate.opened.set()
    person.reads("Not every target has been followed", "#track-note")

    stillthere.track_project(project, source=Eyes())
    person.reload()
    person.reads("All 80 frames are tracked", "#track-note")

    shutil.rmtree(project.with_suffix(".sightings"))
    person.reload()
    expect(person.page.locator("#track")).to_be_enabled()
    expect(person.page.locator(".spell")).to_have_count(0)

    moved = video.rename(video.with_name("moved.mp4"))
    person.page.reload()
    person.is_alerted("game.mp4 has been moved or deleted")
    moved.rename(video)
    person.sees_frame(9)
    person.has_no_alert()

    project.unlink()
    person.reads("Not saved", "#saved")


def test_a_download_comes_though_the_page_is_reloaded_meanwhile(tracked, monkeypatch):
    gate, render = Gate(), rendering.render
    monkeypatch.setattr(rendering, "render", lambda *a, **k: gate.wait() or render(*a, **k))
    person = tracked()
    person.press("Download")
    person.page.get_by_role("button", name="Video with").click()
    expect(person.page.locator("#job")).to_be_visible()
    person.reload()
    with person.page.expect_download() as coming:
        gate.opened.set()
    assert coming.value.suggested_filename == "game-tracked.mp4"
    assert stillthere.open_video(coming.value.path()).count() == toy.LENGTH


def test_a_failed_runs_notice_goes_when_the_next_one_works(serve, visit, video):
    failures = [OSError(errno.ENOSPC, "The disk is full")]

    def fail_once(index):
        if failures:
            raise failures.pop()

    write_project(video)
    person = visit(serve(video, Eyes(before_each=fail_once)))
    person.press("Track")
    person.is_alerted("The disk is full")
    person.press("Track")
    person.reads("frames are tracked", "#track-note")
    person.has_no_alert()
