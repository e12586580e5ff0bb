"""Give a real detector's boxes object permanence.

    python examples/detr.py street.mp4 --end 100

Prints each object on each frame. The detector is fetched from the Hugging Face hub on first use.
"""

import argparse
import re

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

import stillthere

MEAN, SPREAD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
NAME = "facebook/detr-resnet-50"
# The published backbone is timm's ResNet. Under these names it loads with no further package.
BACKBONE_NAMES = {
    r"model\.conv1\.": r"model.embedder.embedder.convolution.",
    r"model\.bn1\.": r"model.embedder.embedder.normalization.",
    **{rf"\.layer{n + 1}\.": f".encoder.stages.{n}.layers." for n in range(4)},
    **{rf"\.conv{n + 1}\.": f".layer.{n}.convolution." for n in range(3)},
    **{rf"\.bn{n + 1}\.": f".layer.{n}.normalization." for n in range(3)},
    r"\.downsample\.0\.": ".shortcut.convolution.",
    r"\.downsample\.1\.": ".shortcut.normalization.",
}


def load_detector():
    config = DetrConfig.from_pretrained(NAME, backbone_config=ResNetConfig(out_features=["stage4"]))
    weights = {}
    for key, tensor in load_file(hf_hub_download(NAME, "model.safetensors")).items():
        for old, new in BACKBONE_NAMES.items() if ".backbone." in key else ():
            key = re.sub(old, new, key)
        if not key.endswith("num_batches_tracked"):
            weights[key] = tensor
    return DetrForObjectDetection.from_pretrained(None, config=config, state_dict=weights).eval()


@torch.inference_mode()
def detect(model, frame, min_score=0.5):
    """Boxes in pixels of the full-size picture, with their scores and classes."""
    pixels = (torch.tensor(frame.image) / 255 - MEAN) / SPREAD
    answer = model(pixel_values=pixels.permute(2, 0, 1)[None])
    scores, classes = answer.logits[0].softmax(-1)[:, :-1].max(-1)  # The last class is "nothing".
    centres, sides = answer.pred_boxes[0].split(2, dim=1)
    boxes = torch.cat([centres - sides / 2, centres + sides / 2], 1) * torch.tensor(frame.size * 2)
    sure = scores >= min_score
    return boxes[sure], scores[sure], classes[sure]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video")
    parser.add_argument("--end", type=int, help="stop before this frame")
    options = parser.parse_args()

    model = load_detector()
    video = stillthere.open_video(options.video)
    tracker = stillthere.BoxTracker(size=video.size)
    for frame in video.frames(end=options.end, longest_side=800):
        tracked = tracker.update(*detect(model, frame), image=frame.image, time=frame.time)
        for row, object_id in enumerate(tracked.tracker_id):
            name = model.config.id2label[int(tracked.class_id[row])]
            state, holder = tracked.data["state"][row], tracked.data["holder"][row]
            print(frame.index, object_id, name, tracked.xyxy[row].round().tolist(), state, holder)


if __name__ == "__main__":
    main()
