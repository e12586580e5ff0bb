"""Trackers to compare with. Each yields a box a frame, and holds its last when it has none."""

import cv2
import numpy as np

from stillthere import Box, open_video


def csrt(clip):
    tracker, box = cv2.TrackerCSRT_create(), clip.first_box
    for frame in open_video(clip.video).frames():
        image = cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR)
        if frame.index == 0:
            tracker.init(image, tuple(round(n) for n in (box.x1, box.y1, box.width, box.height)))
        else:
            found, (x, y, width, height) = tracker.update(image)
            box = Box(x, y, x + width, y + height) if found else box
        yield box


def sam_as_shipped(clip):
    """SAM 2.1-tiny in transformers: the whole picture at 1024 px, in float32."""
    import torch
    from transformers import Sam2VideoInferenceSession, Sam2VideoModel

    from stillthere.pretrained.layers import MEAN, SPREAD
    from stillthere.sources.pixels.sam.weights import find_weights

    model = Sam2VideoModel.from_pretrained(find_weights(None).folder).eval()
    video, side, box = open_video(clip.video), model.image_size, clip.first_box
    width, height = video.size
    session = Sam2VideoInferenceSession(video_height=height, video_width=width, dtype=torch.float32)
    corners = torch.tensor(box.scaled(side / width, side / height)).view(1, 1, 2, 2)
    prompt = {"point_coords": corners, "point_labels": torch.tensor([[[2, 3]]], dtype=torch.int32)}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    for frame in video.frames():
        pixels = (cv2.resize(frame.image, (side, side)) - MEAN) / SPREAD
        with torch.inference_mode():
            output = model(session, frame=torch.tensor(pixels).permute(2, 0, 1).float())
        mask = (output.pred_masks[0, 0] > 0).numpy().astype(np.uint8)
        x, y, across, down = cv2.boundingRect(mask)
        if across:
            box = Box(x, y, x + across, y + down).scaled(width / len(mask), height / len(mask))
        yield box
