"""The page in headless Chromium: no edit is lost, whatever happens around it."""

from urllib.parse import urlsplit

from playwright.sync_api import expect
from support.browser import served
from support.two_cups import BALL, NEST, Eyes, green_cup_box, said, write_project

GREEN = {"id": 3, "name": "green", "role": "target", "frame": 0, "box": list(green_cup_box(0))}


def retype(person, at, name):
    person.page.locator("#things input").nth(at).fill(name)


def test_a_name_is_text_from_the_first_key_and_needs_no_enter(serve, visit, video):
    person = visit(serve(video))
    held = []
    person.page.route("**/api/project", lambda route: held.append(route))
    person.click(30, 90)
    person.page.keyboard.type("the 3 shells")  # Each of these keys is a shortcut elsewhere.
    person.sees_names("the 3 shells")
    person.reads("Saving", "#saved")
    expect(person.page.locator('[data-tool][aria-pressed="true"]')).to_have_count(0)
    person.page.unroute("**/api/project")
    person.reload()
    assert person.names() == ["the 3 shells"]
    for name in ("白\u3000球", "ball\u00a0one"):
        retype(person, 0, name)
        assert person.names() == [name]
    person.reload()
    person.sees_names("ball\u00a0one")


def test_a_name_that_cannot_be_saved_stays_and_says_why(serve, visit, video):
    write_project(video, [BALL, NEST])
    person = visit(serve(video))
    for name, cause in [("ball", "Something else has this name"), ("12", "cannot name a shelter")]:
        retype(person, 1, name)
        person.reads(cause, "#things")
        person.reads("Not saved", "#saved")
        person.sees_names("ball", name)
    person.keys("End", "b")
    assert person.names() == ["ball", "12b"]
    expect(person.page.locator("#things")).not_to_contain_text("Not saved")


def test_edits_wait_for_a_server_that_is_down(visit, video):
    write_project(video)
    with served(video, source=Eyes()) as url:
        person = visit(url)
    retype(person, 0, "marble")
    person.reads("Not saved", "#saved")
    person.is_alerted("The server does not answer")
    with served(video, urlsplit(url).port, source=Eyes()):
        assert person.names() == ["marble"]
        person.has_no_alert()


def test_edits_never_reach_another_videos_server(visit, video):
    other = video.with_name("other.mp4")
    other.write_bytes(video.read_bytes())
    write_project(video)
    project = write_project(other)
    with served(video, source=Eyes()) as url:
        person = visit(url)
        held = []
        person.page.route("**/api/project", lambda route: held.append(route))
        with person.page.expect_request("**/api/project"):
            retype(person, 0, "marble")
    with served(other, urlsplit(url).port, source=Eyes()):
        person.reads("Saving", "#saved")
        held[0].continue_()
        person.reads("other.mp4", "#video-name")
    assert "marble" not in project.read_text()


def test_a_correction_outlasts_a_network_cut(tracked):
    person = tracked()
    person.go_to(40)
    person.cut_off()
    person.keys("3")
    person.reads("Not saved", "#saved")
    person.connect()
    person.reads("ball is lost")
    assert person.saved()["corrections"] == [{"target": "ball", "frame": 40, "kind": "gone"}]
    person.has_no_alert()


def test_removing_takes_one_thing_and_announces_its_corrections(serve, visit, video):
    corrections = [
        said(10, "gone"),
        {**said(40, "in"), "holder": "nest"},
        said(50, "in", NEST["box"]),
    ]
    write_project(video, [BALL, GREEN, NEST], corrections)
    person = visit(serve(video))
    for role, words in [
        ("target", "ball, and 3 corrections"),
        ("shelter", "nest, and 2 corrections"),
    ]:
        person.page.get_by_role("button", name=f"Remove this {role}").first.dblclick()
        person.reads(f"Removed {words}", "#notices")
        assert len(person.names()) == 2
        person.page.locator("#notices").get_by_role("button", name="Undo").click()
        assert sorted(person.names()) == ["ball", "green", "nest"]
        assert len(person.saved()["corrections"]) == 3


def test_undo_works_at_once_and_fields_keep_the_focus(serve, visit, video):
    person = visit(serve(video))
    person.click(30, 90)
    person.keys("Control+z")
    assert person.names() == []
    person.keys("Control+Shift+z")
    assert person.names() == ["target"]
    for field, key, value in [("#speed", "ArrowUp", "0.25"), ("#frame-number", "ArrowUp", "2")]:
        person.page.focus(field)
        person.keys(key, key)
        expect(person.page.locator(field)).to_be_focused()
        expect(person.page.locator(field)).to_have_value(value)
    person.sees_frame(2)


def test_two_tabs_both_hold_and_each_undoes_its_own(serve, visit, video):
    write_project(video, [BALL, NEST])
    first = visit(serve(video))
    second = visit(first.url)
    second.cut_off()  # So that neither knows of the other's edits.
    for person, at, name, point in [(first, 0, "marble", (30, 30)), (second, 1, "den", (86, 20))]:
        retype(person, at, name)
        person.press("Target")
        person.click(*point)
        person.page.keyboard.type(f"{name}'s cup")
    assert first.names() == ["marble", "nest", "marble's cup"]
    second.connect()
    second.sees_names("marble", "den", "marble's cup", "den's cup")
    second.page.keyboard.type("s")
    assert second.names() == ["marble", "den", "marble's cup", "den's cups"]

    first.keys("Control+z", "Control+z")
    assert first.names() == ["marble", "den", "den's cups"]
    retype(second, 0, "pea")
    second.saved()
    first.keys("Control+z")
    first.is_alerted("another tab")
    assert first.names() == ["pea", "den", "den's cups"]
    retype(first, 0, "ball")
    first.has_no_alert()
