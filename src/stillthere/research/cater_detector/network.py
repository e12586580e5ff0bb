"""The detector's network in PyTorch, and its loss."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from stillthere.detection import cater
from stillthere.detection.cater import LAYERS, CaterDetector
from stillthere.research.cater_detector.crops import Batch

_FAINT_SHARE, _CLEAR_SHARE = 0.08, 0.3
"""Between these shares in view, an object goes from not being reported to counting in full."""


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions, self.norms = nn.ModuleList(), nn.ModuleList()
        self._has_bfloat16 = torch.cpu._is_avx512_bf16_supported()  # Elsewhere it is slower.
        width = cater.INPUTS
        for layer in LAYERS:
            shape = (layer.kernel, layer.stride, layer.padding, layer.dilation)
            self.convolutions.append(nn.Conv2d(width, layer.width, *shape, bias=False))
            self.norms.append(nn.BatchNorm2d(width := layer.width, momentum=0.03))
        self.head = nn.Conv2d(width, cater.OUTPUTS, 1)
        self.head.weight.data *= 0.1
        self.head.get_parameter("bias").data[0] = -2
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, inputs: Tensor) -> Tensor:
        """Channels come last, in and out."""
        values, made = inputs.permute(0, 3, 1, 2), dict[str, Tensor]()
        parts = zip(LAYERS, self.convolutions, self.norms, strict=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training and self._has_bfloat16):
            for layer, convolution, norm in parts:
                values = norm(convolution(values))
                if layer.doubles:
                    values = F.interpolate(values, scale_factor=2.0)
                if layer.adds:
                    values = values + made[layer.adds]
                values = made[layer.name] = F.relu(values, inplace=True)
        return self.head(values.float()).permute(0, 2, 3, 1)

    def detector(self) -> CaterDetector:
        """With each normalisation folded into its convolution."""
        self.eval()
        parts = zip(LAYERS, self.convolutions, self.norms, strict=True)
        fused = {layer.name: fuse_conv_bn_eval(*pair) for layer, *pair in parts}  # type: ignore
        return CaterDetector(
            {
                f"{name}.{kind}": values.contiguous().numpy().copy()
                for name, convolution in (fused | {"head": self.head}).items()
                for kind, values in convolution.state_dict().items()
            }
        )


def losses(outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
    """A cell's score learns the IoU of its own box, so that it ranks boxes by their fit."""
    _, cells, truths, class_ids, shares, weights = map(torch.from_numpy, batch)
    side = outputs.shape[1]
    outputs = outputs.reshape(-1, cater.OUTPUTS)
    own = outputs[cells]
    clearness = ((shares - _FAINT_SHARE) / (_CLEAR_SHARE - _FAINT_SHARE)).clamp(0, 1)
    shown = weights * clearness
    total = shown.sum().clamp(min=1)

    middles = (torch.stack([cells % side, cells // side % side], 1) + 0.5) * cater.STRIDE
    reaches = cater.USUAL_REACH_PX * own[:, 1:5].clamp(max=4).exp()
    boxes = torch.cat([middles - reaches[:, :2], middles + reaches[:, 2:]], 1)
    # Where an object leaves the crop, any edge outside the crop is right.
    cut = truths.clamp(0, side * cater.STRIDE)
    boxes = torch.where(cut != truths, boxes.clamp(0, side * cater.STRIDE), boxes)
    shared = (boxes[:, 2:].minimum(cut[:, 2:]) - boxes[:, :2].maximum(cut[:, :2])).clamp(min=0.01)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1) + (cut[:, 2:] - cut[:, :2]).prod(1)
    overlaps = (shared.prod(1) / (areas - shared.prod(1)).clamp(min=0.01)).clamp(1e-4, 1)

    wanted, worth = torch.zeros(len(outputs)), torch.full((len(outputs),), 0.04)
    wanted[cells], worth[cells] = overlaps.detach() * clearness, weights
    misses = F.binary_cross_entropy_with_logits(outputs[:, 0], wanted, reduction="none")
    misses = misses * (outputs[:, 0].sigmoid() - wanted).abs()

    # IoU forgives a large box a pixel, but what it carries is small and moves by that pixel too.
    nearness = 1 / (reaches.detach() + cater.STRIDE / 2) ** 2
    says = shown[:, None] * nearness
    gaps = F.smooth_l1_loss(boxes, cut, reduction="none", beta=0.25).add(1).log()

    named = torch.zeros(())
    traits = torch.from_numpy(cater.TRAITS)[class_ids]
    for (columns, weight), trait in zip(
        zip(cater.TRAIT_COLUMNS, (0.3, 0.4, 1.0, 0.4), strict=True), traits.T, strict=True
    ):
        wrong = F.cross_entropy(own[:, columns], trait, reduction="none")
        named = named + weight * (wrong * shown).sum()
    return {
        "score": 2 * (misses * worth).sum() / total,
        "box": 2.5 * (-overlaps.log() * shown).sum() / total,
        "edges": 1.5 * (gaps * says).sum() / says.sum().clamp(min=1e-6),
        "class": named / total,
    }
