import json

import pytest
from support.command import run
from support.results import LOST, at, result_of

from stillthere import Box, InputError, read_result
from stillthere.core.boxes import Size
from stillthere.core.rows import TrackedFrame
from stillthere.results.descriptions import Describer
from stillthere.results.odds import MOST_STRETCHES

CALM = [at(100 + n) for n in range(60)]


def cups(frame):
    """Three alike, and a hand. From frame 20 on the middle one stands on the right."""
    xs = {"2": 100, "3": 200 if frame < 20 else 400, "4": 300}
    return {"5": Box(0, 0, 200, 90), **{n: Box.around(x, 100, 50, 80) for n, x in xs.items()}}


def under_a_cup(chance):
    odds = (("3", chance), ("4", 1 - chance))
    return at(200, state="contained", holder="3", sure=chance, candidates=odds)


def shell_game(meta=None):
    ball = [at(200)] * 10 + [under_a_cup(0.95)] * 10 + [under_a_cup(0.6)] * 10 + [at(200)] * 10
    return result_of(holders=cups, meta=meta, ball=ball)


def saved(result, tmp_path):
    result.save(tmp_path / "rows.csv")
    return read_result(tmp_path / "rows.csv")


def test_the_story_names_a_holder_as_a_person_would(tmp_path):
    story = "ball: 1.0 s covered by the middle of three look-alikes (3); seen again 3.0 s"
    assert shell_game().story() == saved(shell_game(), tmp_path).story() == story


def test_where_gives_each_holder_as_it_stands_on_that_frame(tmp_path):
    for result in (shell_game(), saved(shell_game(), tmp_path)):
        assert result.where("ball", 5) == []
        assert result.where("ball", 15)[0][:3] == ("3", 0.95, "the middle of three look-alikes")
        assert [answer[:3] for answer in result.where("ball", 25)] == [
            ("3", 0.6, "the right of three look-alikes"),
            ("4", 0.4, "the middle of three look-alikes"),
        ]


def test_rows_alone_still_give_their_holder_and_their_doubts(tmp_path):
    saved(shell_game(), tmp_path)
    (tmp_path / "rows.meta.json").unlink()
    result = read_result(tmp_path / "rows.csv")
    assert [answer[:3] for answer in result.where("ball", 25)] == [("3", 0.6, "3")]
    assert [doubt.reason for doubt in result.review()] == ["only 60% sure where it is hidden"]


@pytest.mark.parametrize(("target", "frame"), [("cup", 5), ("ball", 40), ("ball", -1)])
def test_where_refuses_what_has_no_row(target, frame):
    with pytest.raises(InputError):
        shell_game().where(target, frame)


@pytest.mark.parametrize(
    ("places", "words"),
    [
        ([(50, 50), (50, 200)], "the top of two look-alikes"),
        (
            [(200, 50), (100, 50), (300, 50), (400, 50)],
            "the second from the left of four look-alikes",
        ),
        ([(600, 450)], "the thing at the bottom right"),
    ],
)
def test_words_for_a_holder(places, words):
    holders = {str(n): Box.around(*place, 40, 40) for n, place in enumerate(places, 3)}
    frame = result_of(holders=lambda _: holders, ball=[under_a_cup(1)]).frames[0]
    assert Describer([frame], Size(640, 480)).describe("3", frame) == words
    assert Describer([frame], None).describe("mug", TrackedFrame(0, 0)) == "mug"


def test_a_box_that_matches_for_a_moment_is_no_look_alike():
    def holders(frame):
        return {"3": Box(0, 0, 40, 40), "4": Box(100, 0, 140, 40 + 5 * frame)}

    result = result_of(holders=holders, ball=[under_a_cup(1)] * 10)
    assert result.where("ball", 0)[0].description == "the thing at the top left"


def test_what_is_saved_of_a_long_absence_is_bounded(tmp_path):
    ball = [under_a_cup(0.6 + n % 2 * 0.3) for n in range(2000)]
    result = saved(result_of(holders=cups, ball=ball), tmp_path)
    assert len(result.odds["ball"]) == MOST_STRETCHES
    name, probability, description, _ = result.where("ball", 1001)[0]
    assert (name, probability) == ("3", 0.9)
    assert " look-alikes on frame " in description


def test_a_calm_result_has_no_doubts_whatever_its_detectors_scores():
    assert result_of(ball=CALM).review() == []
    assert (
        result_of(ball=[at(100 + 50 * n, sure=0.6 + n % 3 / 10) for n in range(60)]).review() == []
    )


def test_a_near_tie_offers_both_holders(tmp_path):
    (doubt,) = shell_game().review()
    assert (doubt.target, doubt.first_frame, doubt.last_frame) == ("ball", 15, 29)
    assert "either the right of three look-alikes (3), 60%, or the middle" in doubt.reason
    assert [answer.name for answer in doubt.answers] == ["3", "4"]
    assert saved(shell_game(), tmp_path).review() == [doubt]


@pytest.mark.parametrize(
    ("ball", "reason"),
    [
        (CALM[:30] + [at(219)] * 30, "jumped 90 px"),
        (CALM[:30] + [at(130, side=40)] * 30, "its box grew 4.0 times"),
        (CALM[:30] + [LOST] * 5 + CALM[35:], "lost"),
        ([*CALM[:30], at(130, sure=0.7), *CALM[31:]], "only 70% sure that the box is on it"),
        ([*CALM[:30], at(130, shown=0.2), *CALM[31:]], "called visible with 20% of it in view"),
        ([*CALM[:30], at(130, state="occluded"), *CALM[31:]], "its state flickered"),
        (CALM[:20] + [at(119, 100, "occluded")] * 10 + [at(319)] * 9, "came out 200 px from"),
        (CALM[:20] + [at(119, 100, "contained", "cup")] * 12, "not seen again"),
        ([at(99, 100, "contained", n) for n in "a" * 30 + "b" * 30] + CALM, "changed holders"),
    ],
)
def test_each_sign_is_put_in_words(ball, reason):
    (doubt,) = result_of(ball=ball).review()
    assert doubt.reason.startswith(reason)
    assert doubt.first_frame <= 30 <= doubt.last_frame < doubt.first_frame + 12


def test_holders_that_cross_are_a_doubt_also_in_a_file(tmp_path):
    def crossing(frame):
        return {"3": Box.around(200, 100, 50, 80), "4": Box.around(10 * frame, 100, 50, 80)}

    result = result_of(holders=crossing, ball=[under_a_cup(0.95)] * 40 + [at(200)])
    (doubt,) = saved(result, tmp_path).review()
    assert (doubt.first_frame, doubt.last_frame) == (19, 21)
    assert doubt.reason == "its holder and a look-alike (3 and 4) overlapped"


def test_targets_that_meet_may_be_swapped_unless_they_differ_in_size():
    back = [at(160 - n) for n in range(60)]
    doubts = result_of(a=CALM, b=back, big=[at(130, side=34)] * 60).review()
    assert [(d.target, d.worst_frame, d.reason) for d in doubts] == [
        ("a", 30, "overlapped b"),
        ("b", 30, "overlapped a"),
    ]
    assert [(answer.name, answer.kind) for answer in doubts[0].answers] == [("b", "swap")]


def test_a_stretch_that_a_person_has_judged_is_not_offered_again():
    def judged(target, frame):
        return shell_game({"settings": {"corrections": [{"target": target, "frame": frame}]}})

    assert judged("ball", 25).review() == []
    assert len(judged("ball", 15).review()) == len(judged("other", 25).review()) == 1


def test_the_command_lists_the_worst_first_and_does_without_the_video(tmp_path):
    ball = [*CALM[:10], at(110, sure=0.9), *CALM[11:40], *[LOST] * 5, *CALM[45:]]
    saved(result_of(ball=ball), tmp_path)
    outcome = run("review", tmp_path / "rows.csv")
    assert [line.split()[1] for line in outcome.out.splitlines()] == ["frames", "40-44", "10-10"]
    assert (outcome.code, "--video" in outcome.err) == (0, True)
    (worst,) = json.loads(run("review", tmp_path / "rows.csv", "--json", "--top", 1).out)
    assert (worst["reason"], worst["first_frame"]) == ("lost", 40)
    assert run("review", tmp_path / "rows.csv", "--sheet", tmp_path / "sheet.png").code == 1


def test_being_partly_in_a_shelter_is_no_doubt():
    walk = [at(100 + n, shown=0.2 if 20 < n < 30 else 1.0) for n in range(60)]
    nest = {"settings": {"shelters": {"nest": [120, 0, 200, 300]}}}
    assert result_of(mouse=walk).review() and not result_of(mouse=walk, meta=nest).review()
