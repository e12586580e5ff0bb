"""The parts that need no model, on drawn pictures whose right answer is arithmetic."""

import cv2
import numpy as np
import pytest

from stillthere import Box
from stillthere.core.camera import STILL_CAMERA
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.camera import CameraWatch
from stillthere.sources.pixels.extent import Extent
from stillthere.sources.pixels.flow import shift_of
from stillthere.sources.pixels.glance import Template
from stillthere.sources.pixels.keyframes import Keyframes
from stillthere.sources.pixels.lookalikes.evidence import Backdrop, small_lab, taken_by
from stillthere.sources.pixels.lookalikes.finder import Finder
from stillthere.sources.pixels.lookalikes.group import Group
from stillthere.sources.pixels.lookalikes.looks import Looks, Portrait
from stillthere.sources.pixels.masks import Mask, crop, shrunk
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.partition import Rival, laid_on, own_share
from stillthere.sources.pixels.pyramid import Pyramid
from stillthere.sources.pixels.shots import Light, ShotWatch

STEP_S = 1 / 30
RED, GREY, BLUE = (200, 30, 40), (180, 180, 180), (20, 40, 160)


def moment_of(image, frame=0):
    return Moment(Pyramid(image), frame * STEP_S, STEP_S, STILL_CAMERA, None, None, False)


def picture(*things):
    image = np.full((240, 400, 3), GREY, np.uint8)
    for box, colour in things:
        x1, y1, x2, y2 = map(round, box)
        image[y1:y2, x1:x2] = colour
    return image


def room(seed=0):
    noise = np.random.default_rng(seed).integers(0, 255, (40, 70, 3), np.uint8)
    return cv2.resize(noise, (700, 400), interpolation=cv2.INTER_CUBIC)


def test_masks_share_the_pixels_that_arithmetic_says():
    first, second = Mask.filling(Box(0, 0, 10, 10)), Mask.filling(Box(6, 5, 16, 15))
    assert first.shared_area(second) == 20
    assert first.joined(second).area == 180
    assert len(first.joined(second.moved(20, 0)).islands()) == 2


def test_a_crop_past_the_edge_repeats_the_edge():
    image = np.arange(12, dtype=np.uint8).reshape(3, 4)
    assert crop(image, Box(-1, 1, 2, 4)).tolist() == [[4, 4, 5], [8, 8, 9], [8, 8, 9]]


def test_the_pyramid_gives_the_same_pixels_as_shrinking_directly():
    assert np.array_equal(Pyramid(room()).shrunk(0.13), shrunk(room(), 0.13))


def test_a_pan_is_measured():
    watch = CameraWatch()
    watch.measure(Pyramid(room()[20:380, 20:660]), STEP_S, [])
    motion = watch.measure(Pyramid(room()[17:377, 28:668]), STEP_S, [])
    assert motion.move_point(320, 180) == pytest.approx((312, 183), abs=0.5)


def test_a_large_mover_is_not_taken_for_the_camera():
    watch = CameraWatch()
    for x in (100, 112):
        image = room()
        image[50:350, x : x + 280] = room(1)[:300, :280]
        motion = watch.measure(Pyramid(image), STEP_S, [])
    assert motion == STILL_CAMERA


def test_a_glance_finds_the_shift_and_notices_a_cover():
    block = Box(100, 100, 140, 140)
    template = Template.cut(picture((block, RED)), Mask.filling(block))
    moved = template.find(picture((block.moved(7, -4), RED)), 0, 0)
    assert (moved.dx, moved.dy) == pytest.approx((7, -4), abs=0.6)
    assert moved.changed < 0.05
    covered = template.find(picture((block, RED), (Box(125, 60, 220, 200), BLUE)), 0, 0)
    assert covered is None or covered.changed > 0.2


def test_a_block_that_slides_behind_a_wall_keeps_its_whole_box():
    block, wall = Box(100, 100, 140, 140), Box(160, 40, 300, 200)
    extent = Extent.of(Mask.filling(block))
    background = colours.colours_in(picture(), Mask.filling(block))
    for frame in range(1, 14):
        whole = block.moved(4 * frame, 0)
        moment = moment_of(picture((whole, RED), (wall, BLUE)), frame)
        extent.predict(moment)
        extent.measure(
            moment,
            Mask.filling(whole._replace(x2=min(whole.x2, wall.x1))),
            Mask.filling(block),
            background,
        )
    assert extent.box == pytest.approx(whole, abs=3)
    assert extent.visibility == pytest.approx(0.2, abs=0.05)


def test_keyframes_know_a_twin_that_stood_there_before_but_not_a_newcomer():
    own, twin, newcomer = (Box(x, 100, x + 40, 140) for x in (40, 180, 300))
    keyframes = Keyframes()
    keyframes.offer(moment_of(picture((own, RED), (twin, RED))), own)
    later = moment_of(picture((twin, RED), (newcomer, RED)), 30)
    assert keyframes.shows_as_other(later, Mask.filling(twin))
    assert not keyframes.shows_as_other(later, Mask.filling(newcomer))


def test_a_shadow_keeps_a_likeness_that_another_hue_lacks():
    block = Mask.filling(Box(100, 100, 140, 140))
    lit, shaded, other = (
        colours.colours_in(picture((block.box, colour)), block)
        for colour in ((240, 200, 40), (150, 125, 25), (40, 200, 240))
    )
    assert colours.likeness(lit, shaded) < 0.3 < 0.6 < colours.likeness_in_any_light(lit, shaded)
    assert colours.likeness_in_any_light(lit, other) < 0.05


@pytest.mark.parametrize("turn_back", [False, True])
def test_look_alikes_keep_their_ids_through_a_total_overlap(turn_back):
    def cups(frame):
        apart = 6 * abs(15 - frame) if turn_back else 6 * (15 - frame)
        return Box.around(200 - apart, 118, 46, 72), Box.around(200 + apart, 126, 52, 82)

    first = moment_of(picture(*((cup, RED) for cup in cups(0))))
    masks = [Mask.filling(cup) for cup in cups(0)]
    lab = small_lab(first, 0.5)
    looks = Looks([Portrait.of(first.image, mask) for mask in masks])
    backdrop = Backdrop.learn(lab, 0.5, taken_by(masks, first, lab))
    # Finding more and portraits need the model, so both are put off.
    group = Group(
        looks, backdrop, Finder(last_s=np.inf), aspect=looks.mean.aspect, portrayed_s=np.inf
    )
    for cup_id, mask in zip((7, 8), masks, strict=True):
        group.add(cup_id, mask)
    for frame in range(1, 31):
        group.step(moment_of(picture(*((cup, RED) for cup in cups(frame))), frame), {}, [], None)
    far, near = cups(30)
    assert group.box_of(7).iou(far) > 0.8
    assert group.box_of(8).iou(near) > 0.8


def group_of(*boxes):
    first, masks = moment_of(picture(*((box, RED) for box in boxes))), map(Mask.filling, boxes)
    backdrop = Backdrop.learn(lab := small_lab(first, 0.5), 0.5, taken_by([], first, lab))
    looks = Looks([Portrait.of(first.image, Mask.filling(boxes[0]))])
    group = Group(looks, backdrop, Finder(), aspect=looks.mean.aspect)
    for cup_id, mask in enumerate(masks, 1):
        group.add(cup_id, mask)
    return group


THREE_CUPS = [Box(x, 150, x + 50, 230) for x in (60, 180, 300)]


def test_a_look_alike_that_turns_up_beside_a_hidden_member_is_that_member():
    group, beside = group_of(*THREE_CUPS), THREE_CUPS[2].moved(60, 0)
    group.missed_s[2] = 0.5
    group.take_in(Mask.filling(beside), lambda mask: 9)
    assert group.ids == [1, 2, 3]
    assert group.shows(3) and group.box_of(3).iou(beside) > 0.9
    group.take_in(Mask.filling(beside.moved(80, 0)), lambda mask: 9)
    assert group.ids == [1, 2, 3, 9]


def test_a_member_that_is_away_does_not_hold_back_the_doubt_about_two_others():
    group = group_of(*THREE_CUPS)
    group.missed_s[2] = 0.5
    group.accounts[0].members[:2, :2] = [[0.6, 0.4], [0.4, 0.6]]
    assert [seen.might_be for seen in group.sightings()] == [((2, 0.4),), ((1, 0.4),)]


def after(*pictures):
    watch = ShotWatch()
    return [watch.measure(Pyramid(image)) for image in pictures][-1]


def test_a_cut_is_told_from_a_pan_and_from_a_change_of_light():
    first = room()[:, :640]
    assert after(first, first, room(1)[:, :640]) == (True, None)
    assert after(first, first, room()[:, 30:670]) == (False, None)
    is_cut, night = after(first, first, Light(0.5, turns_grey=True).applied(first))
    assert not is_cut
    assert night.turns_grey
    assert night.gain == pytest.approx(0.5, abs=0.03)


def test_flow_gives_the_shift_of_a_thing_over_a_still_scene():
    before, moved, box = room(), room(), Box(200, 100, 320, 220)
    before[100:220, 200:320] = moved[94:214, 209:329] = room(1)[:120, :120]
    assert shift_of(before, moved, Mask.filling(box), (0, 0)) == pytest.approx((9, -6), abs=0.7)


def test_two_that_touch_share_a_mask_out_and_one_at_rest_keeps_its_own():
    disc = np.hypot(*np.mgrid[-20:21, -20:21]) <= 20
    left, right = Mask(0, 0, disc), Mask(26, 0, disc)
    both = left.joined(right)
    assert own_share(both, left, [Rival(right)]).box.x2 == pytest.approx(33, abs=2)
    assert own_share(both, left, [Rival(right, is_settled=True)]).shared_area(right) == 0


def test_a_body_keeps_its_heading_where_another_crosses_it():
    along, across = Mask.filling(Box(104, 100, 164, 112)), Mask.filling(Box(128, 70, 140, 140))
    assert laid_on(along.moved(-4, 3), along.joined(across)).iou(along) > 0.75
