"""A mask that starts badly, or creeps, is put right. With the real models, on drawn pictures."""

import cv2
import numpy as np
import pytest

from stillthere import Box
from stillthere.core.camera import STILL_CAMERA
from stillthere.sources.pixels import matching
from stillthere.sources.pixels.drift import is_on_a_bystander, undrifted
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.matching import judge
from stillthere.sources.pixels.partition import Rival
from stillthere.sources.pixels.prompts import Selector, _fit
from stillthere.sources.pixels.pyramid import Pyramid
from stillthere.sources.pixels.sam.segmenter import Proposal
from stillthere.sources.pixels.search import Search, Tip
from stillthere.sources.pixels.source import PixelSource

DOLL, HEAD, BODY = Box(60, 60, 110, 160), Box(65, 60, 105, 100), Box(60, 98, 110, 160)


def picture(across=0):
    image = np.full((240, 480, 3), (150, 170, 190), np.uint8)
    cv2.rectangle(image, (60 + across, 98), (110 + across, 160), (170, 80, 30), -1)
    cv2.circle(image, (85 + across, 80), 20, (245, 225, 90), -1, cv2.LINE_AA)
    return image


@pytest.fixture(scope="module")
def moment_of():
    source = PixelSource([], device="cpu")
    return lambda image: source._moment(Pyramid(image), 0.0, STILL_CAMERA)


@pytest.fixture
def follower(moment_of):
    moment = moment_of(picture())
    return Follower.start(moment, Selector(moment).choices(DOLL, ())[0])


def judged(moment, follower, box):
    view = moment.view_of(DOLL)
    proposal = Proposal(Mask.filling(box), 0.9, 5.0, np.zeros(256, np.float32))
    return judge(moment, view, proposal, follower.identity, box.area, continuity=1.0)


def test_a_mask_on_a_part_goes_back_to_the_whole(moment_of, follower):
    moment = moment_of(picture())
    whole = undrifted(follower, moment, judged(moment, follower, HEAD), [])
    assert whole.mask.box.iou(DOLL) > 0.8
    assert undrifted(follower, moment, whole, []) is None


def test_it_does_not_take_in_a_twin_on_the_way(moment_of, follower):
    moment, twin = moment_of(picture()), Rival(Mask.filling(BODY))
    assert undrifted(follower, moment, judged(moment, follower, HEAD), [twin]) is None


def test_a_cover_that_is_the_target_itself_is_found_out(moment_of, follower):
    moment, there = moment_of(picture(300)), follower.shape.moved(300, 0)
    search = Search.begin(moment, follower, picture(), DOLL)
    search.ration = 0
    assert search.run(moment, follower, DOLL, [], [], False) is None
    find = search.run(moment, follower, DOLL, [], [], False, [Tip(there, True)])
    assert find.odds > 2 and find.judged.mask.iou(there) > 0.8


def test_specks_that_span_a_box_lose_to_a_firm_mask():
    specks = Proposal(Mask.filling(DOLL), 0.75, 1.0, np.zeros(1), stability=0.0)
    firm = Proposal(Mask.filling(DOLL.grown(0.88)), 0.8, 1.0, np.zeros(1), stability=0.9)
    assert _fit(firm, DOLL) > _fit(specks, DOLL)


def test_a_target_that_the_camera_keeps_framed_is_sought_where_it_was(moment_of, follower):
    moment = moment_of(picture())
    search = Search.begin(moment, follower, picture(), DOLL)
    search.last_keyframe.frame, search.routine_looks = moment.picture.moved(600, 0), 1
    assert search._routine_spot(moment, follower, None, [DOLL]) == follower.box


def test_a_target_that_shows_where_it_stood_is_found_with_no_looks_left(moment_of, follower):
    moment, in_the_hand = moment_of(picture()), DOLL.moved(300, 0)
    follower.keyframes.offer(moment, DOLL)
    search = Search.begin(moment, follower, picture(), DOLL)
    search.ration = 0
    assert search.run(moment_of(picture(900)), follower, in_the_hand, [], [], False) is None
    find = search.run(moment, follower, in_the_hand, [], [], False)
    assert find.odds > 2 and find.judged.mask.box.iou(DOLL) > 0.8


@pytest.fixture
def evidence_on(monkeypatch, follower):
    monkeypatch.setattr(matching, "log_odds", lambda evidence: evidence)

    def evidence(moment, mask, continuity=0.0):
        proposal, view = Proposal(mask, 0.9, 5.0, np.zeros(1)), moment.view_of(mask.box)
        area = follower.extent.area
        return judge(moment, view, proposal, follower.identity, area, continuity).odds

    return evidence


def test_a_rim_as_wide_as_the_object_needs_more_of_its_colours_than_a_sliver(
    moment_of, evidence_on
):
    moment, rim = moment_of(picture()), np.zeros((90, 50), bool)
    rim[:, :6] = rim[-6:] = True
    sliver = Mask.filling(Box(310, 60, 338, 89))
    assert abs(sliver.area - rim.sum()) < 20
    compact, spread = (evidence_on(moment, mask) for mask in (sliver, Mask(310, 60, rim)))
    assert spread.miscoloured > compact.miscoloured + 0.15


def test_being_too_large_counts_more_against_a_return_than_while_following(moment_of, evidence_on):
    moment, large = moment_of(picture()), Mask.filling(DOLL.grown(1.4))
    assert evidence_on(moment, large).oversize > evidence_on(moment, large, 1.0).oversize > 0


def with_a_neighbour(across=0):
    image = picture(across)
    cv2.circle(image, (150, 130), 28, (170, 80, 30), -1, cv2.LINE_AA)
    return image


@pytest.fixture
def neighboured(moment_of, follower):
    follower.keyframes.offer(moment_of(with_a_neighbour()), DOLL)
    disc = cv2.circle(np.zeros((240, 480), np.uint8), (150, 130), 28, 1, -1)
    return follower, Mask.tight(disc)


def test_a_mask_that_has_slid_onto_what_stood_beside_it_is_found_out(moment_of, neighboured):
    follower, neighbour = neighboured
    moment = moment_of(with_a_neighbour(300))
    assert is_on_a_bystander(follower, moment, neighbour, [])
    assert not is_on_a_bystander(follower, moment, follower.shape.moved(300, 0), [])


def test_it_may_take_the_place_of_a_twin_that_has_moved(moment_of, neighboured):
    follower, neighbour = neighboured
    moment, twin = moment_of(with_a_neighbour(300)), follower.shape.moved(300, 0)
    assert not is_on_a_bystander(follower, moment, neighbour, [twin])
