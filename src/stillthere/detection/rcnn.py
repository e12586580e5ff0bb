"""The first paper's detector, Faster R-CNN with a feature pyramid, through torchvision.

The optimiser is that of the paper's code. To suit a CPU it keeps the working size rather than 800
pixels, samples 64 boxes a picture rather than 512, and over ResNet-18 has 128 channels rather than
256. The paper starts from torchvision's fasterrcnn_resnet50_fpn, trained on COCO, whose state dict
can be given as the backbone. Adapting refits only the last classifier.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from stillthere.core.box_arrays import areas
from stillthere.core.errors import MissingExtraError, ModelError
from stillthere.core.frames import Image
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import Progress
from stillthere.detection.backbones import DEFAULT_BACKBONE, RESNETS
from stillthere.detection.base import Detector, Found, Tensors
from stillthere.detection.examples import Example
from stillthere.detection.samples import Truth
from stillthere.detection.views import Views, choose_side
from stillthere.pretrained.runtime import pick_device
from stillthere.pretrained.weights import locate

try:
    import torch
    from safetensors.torch import load_file
    from torchvision.models import detection, get_model
    from torchvision.ops import FrozenBatchNorm2d
except (ImportError, RuntimeError) as error:  # The second is a torchvision for another PyTorch.
    raise MissingExtraError("rcnn", "Faster R-CNN") from error

MINUTES = 30.0
BATCH, RATE, MOMENTUM, DECAY = 2, 0.005, 0.9, 5e-4
THRESHOLD = 0.8
REFIT_STEPS = 200
PREDICTOR = "roi_heads.box_predictor."

State = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Design:
    """All that is needed to build the network again."""

    resnet: str
    channels: int
    anchors_px: list[int]


@dataclass(frozen=True, eq=False, repr=False)
class RcnnDetector(Detector):
    method = "rcnn"

    classes: tuple[str, ...] = field()
    longest_side: int = field()
    design: Design
    model: Any

    def _find(self, image: Image) -> Found:
        with torch.inference_mode():
            (found,) = self.model.eval()([_tensor(image, self.model)])
        boxes, scores, labels = (found[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        return boxes.astype(float), scores, labels - 1, scores >= THRESHOLD

    def _contents(self) -> tuple[dict[str, Any], Tensors]:
        state = self.model.state_dict()
        return {"design": vars(self.design)}, {k: v.cpu().numpy() for k, v in state.items()}

    @classmethod
    def read(cls, header: dict[str, Any], tensors: Tensors) -> RcnnDetector:
        design = Design(**header["design"])
        model = _build(design, len(header["classes"]))
        model.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
        return cls(tuple(header["classes"]), header["longest_side"], design, model)


def train_rcnn(
    examples: Sequence[Example],
    classes: Sequence[str],
    backbone: AnyPath | None,
    base: Detector | None,
    minutes: float | None,
    progress: Progress,
) -> RcnnDetector:
    """With the paper's optimiser. `classes` begins with those of `base`."""
    if isinstance(base, RcnnDetector):
        side, design, model = base.longest_side, base.design, _continued(base, len(classes))
    else:
        side = choose_side(examples)
        design, model = _pretrained(backbone, _anchors(examples, side), len(classes))
    seconds, start = 60 * (minutes or MINUTES), monotonic()

    def shares_done() -> Iterator[float]:
        yield 0.0
        while (spent := monotonic() - start) < seconds:
            progress("training, seconds", int(spent), math.ceil(seconds))
            yield spent / seconds

    _train(model, Views(examples, classes, side), shares_done(), RATE)
    progress("training, seconds", math.ceil(seconds), math.ceil(seconds))
    return RcnnDetector(tuple(classes), side, design, model)


def refit_rcnn(old: Detector, examples: Sequence[Example], progress: Progress) -> RcnnDetector:
    """Only the last classifier moves, and slowly: it is this network's embedding."""
    assert isinstance(old, RcnnDetector)
    model = _continued(old, len(old.classes))
    for name, values in model.named_parameters():
        values.requires_grad_(name.startswith(f"{PREDICTOR}cls_score"))
    steps = min(REFIT_STEPS, 2 * len(examples))

    def shares_done() -> Iterator[float]:
        for step in range(steps):
            yield step / steps
            progress("refitting", step + 1, steps)

    views = Views(examples, old.classes, old.longest_side, restage=False)
    _train(model, views, shares_done(), RATE / 10)
    return RcnnDetector(old.classes, old.longest_side, old.design, model)


def _build(design: Design, class_count: int) -> Any:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        body = get_model(design.resnet, weights=None, norm_layer=FrozenBatchNorm2d)
        widths = [body.inplanes // 8 << stage for stage in range(4)]
        stages = {f"layer{stage + 1}": str(stage) for stage in range(4)}
        pyramid = detection.backbone_utils.BackboneWithFPN(body, stages, widths, design.channels)
        sizes = tuple((size,) for size in design.anchors_px)
        model = detection.FasterRCNN(
            pyramid,
            class_count + 1,
            rpn_anchor_generator=detection.rpn.AnchorGenerator(sizes, ((0.5, 1.0, 2.0),) * 5),
            # A fraction of torchvision's proposals, which are meant for pictures ten times larger.
            rpn_pre_nms_top_n_train=400,
            rpn_post_nms_top_n_train=300,
            rpn_pre_nms_top_n_test=300,
            rpn_post_nms_top_n_test=100,
            box_batch_size_per_image=64,
            box_positive_fraction=0.5,
            box_score_thresh=0.01,
        )
    model.transform.resize = lambda image, target=None: (
        image,
        target,
    )  # It is at the working size.
    for name, values in pyramid.body.named_parameters():
        values.requires_grad_(not name.startswith(("conv1", "layer1")))
    return model.to(pick_device("auto"))


def _anchors(examples: Sequence[Example], side: int) -> list[int]:
    lengths = np.concatenate([np.sqrt(areas(e.boxes)) * side / max(e.size) for e in examples])
    smallest = 16 if np.percentile(lengths, 10) < 28 else 32
    return [smallest << level for level in range(5)]


def _pretrained(source: AnyPath | None, anchors: list[int], class_count: int) -> tuple[Design, Any]:
    """From a ResNet's weights, or from a whole Faster R-CNN's, such as torchvision's from COCO."""
    name = str(source or DEFAULT_BACKBONE)
    file = Path(name) if Path(name).is_file() else locate(name, DEFAULT_BACKBONE, "--backbone").file
    try:
        state = _state(file)
        pyramid = state.get("backbone.fpn.inner_blocks.0.0.weight")
        blocks = {key.split(".")[3] for key in state if key.startswith("backbone.body.layer3.")}
        is_deep = "backbone.body.layer1.0.conv3.weight" in state
        resnet = RESNETS[2 * is_deep + (len(blocks) > (6 if is_deep else 2))]
        channels = len(pyramid) if pyramid is not None else 256 if is_deep else 128
        design = Design(resnet, channels, anchors if pyramid is None else [32, 64, 128, 256, 512])
        model = _build(design, class_count)
        kept = {key: values for key, values in state.items() if not key.startswith(PREDICTOR)}
        missing = model.load_state_dict(kept, strict=False).missing_keys
        if lacking := [key for key in missing if key.startswith("backbone.body.")]:
            raise ValueError(f"it lacks {lacking[0].removeprefix('backbone.body.')}")
    except Exception as error:  # safetensors, pickle and PyTorch each have their own
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise ModelError(
            f"cannot take weights from {name}: {reason}\n"
            f"Give a ResNet such as {DEFAULT_BACKBONE}, or a state dict of torchvision's "
            "ResNet or Faster R-CNN."
        ) from error
    return design, model


def _state(file: Path) -> State:
    if file.suffix == ".safetensors":
        state = load_file(file)
    else:
        state = torch.load(file, map_location="cpu", weights_only=True)
        state = state.get("model_state_dict") or state.get("model") or state
    if "conv1.weight" in state:
        return {f"backbone.body.{key}": values for key, values in state.items()}
    # Files from before torchvision 0.13 have the pyramid's layers one level higher.
    return {
        key.replace(".weight", ".0.weight").replace(".bias", ".0.bias")
        if key.startswith("backbone.fpn.") and key.count(".") == 4
        else key: values
        for key, values in state.items()
    }


def _continued(base: RcnnDetector, class_count: int) -> Any:
    """A copy, with fresh rows in its last layers for any new classes."""
    model = _build(base.design, class_count)
    state = model.state_dict()
    for name, values in base.model.state_dict().items():
        state[name][: len(values)] = values
    return model


def _train(model: Any, views: Views, shares_done: Iterator[float], rate: float) -> None:
    learned = [values for values in model.parameters() if values.requires_grad]
    optimizer = torch.optim.SGD(learned, rate, MOMENTUM, weight_decay=DECAY)
    pictures = views.endlessly()
    model.train()
    for step, share in enumerate(shares_done, 1):
        optimizer.param_groups[0]["lr"] = rate * min(step / 50, 1, 3 * (1 - share))
        batch = [_pair(*next(pictures), model) for _ in range(BATCH)]
        loss: Any = sum(model(*map(list, zip(*batch, strict=True))).values())
        if not torch.isfinite(loss):
            raise ModelError("the training of Faster R-CNN diverged.\nTry another --backbone.")
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learned, 10)
        optimizer.step()
    model.eval()


def _pair(image: Image, truth: Truth, model: Any) -> tuple[torch.Tensor, State]:
    # Torchvision cannot ignore a region, so what is doubtful is painted over.
    shown = image.copy()
    for x1, y1, x2, y2 in np.rint(truth.doubtful).clip(0).astype(int):
        shown[y1:y2, x1:x2] = 127
    for x1, y1, x2, y2 in np.rint(truth.boxes).clip(0).astype(int):
        shown[y1:y2, x1:x2] = image[y1:y2, x1:x2]
    pixels = _tensor(shown, model)
    boxes = torch.tensor(truth.boxes, dtype=torch.float32, device=pixels.device)
    return pixels, {"boxes": boxes, "labels": torch.tensor(truth.classes + 1, device=pixels.device)}


def _tensor(image: Image, model: Any) -> torch.Tensor:
    return torch.tensor(image, device=next(model.parameters()).device).permute(2, 0, 1) / 255
