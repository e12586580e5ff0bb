"""SAM 2.1's parts as PyTorch modules, for a GPU.

transformers' own video session keeps every frame and tracks in the whole picture. These take the
memory as plain inputs, so the caller chooses the crop and what to remember.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Sam2VideoConfig, Sam2VideoModel
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from stillthere.pretrained.layers import MEAN, SPREAD
from stillthere.sources.pixels.sam.shapes import MEMORY_AGES


def load_model(folder: Path, side: int) -> Any:
    """The model, set up for square inputs of `side` pixels."""
    config: Any = Sam2VideoConfig.from_pretrained(folder)
    config.image_size = config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_config.image_size = [side, side]
    config.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    config.mask_decoder_config.dynamic_multimask_via_stability = False
    model: Any = Sam2VideoModel.from_pretrained(folder, config=config, attn_implementation="eager")
    return model.eval().requires_grad_(False)


class Part(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.sam: Any = model
        self.side: int = model.image_size
        self.grid = self.side // 16

    def _decode(
        self,
        fine: Tensor,
        middle: Tensor,
        coarse: Tensor,
        points: Tensor,
        labels: Tensor,
        is_ambiguous: bool = True,
    ) -> tuple[Tensor, ...]:
        """Three masks or one, the IoU expected of each, their pointers, the logit of presence."""
        sparse, dense = self.sam.prompt_encoder(points[None, None], labels[None, None], None, None)
        masks, ious, tokens, presence = self.sam.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self.sam.get_image_wide_positional_embeddings(),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=is_ambiguous,
            high_resolution_features=[fine, middle],
        )
        return masks[0, 0], ious[0, 0], self.sam.object_pointer_proj(tokens[0, 0]), presence[0, 0]


class Encode(Part):
    """An RGB crop to features at three scales."""

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        pixels = image.to(self.sam.dtype)
        pixels = (pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(SPREAD)
        encoded = self.sam.vision_encoder(pixels.permute(2, 0, 1)[None], return_dict=True)
        fine, middle, coarse = encoded.fpn_hidden_states
        return self.sam.mask_decoder.conv_s0(fine), self.sam.mask_decoder.conv_s1(middle), coarse


class Segment(Part):
    """Masks for points and box corners."""

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, points: Tensor, labels: Tensor
    ) -> tuple[Tensor, ...]:
        coarse = coarse + self.sam.no_memory_embedding.view(1, -1, 1, 1)
        return self._decode(fine, middle, coarse, points, labels)


class Click(Segment):
    """For any number of points: the mask that SAM gives for a clear prompt, and the usual three."""

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, points: Tensor, labels: Tensor
    ) -> tuple[Tensor, ...]:
        coarse = coarse + self.sam.no_memory_embedding.view(1, -1, 1, 1)
        *one, presence = self._decode(fine, middle, coarse, points, labels, is_ambiguous=False)
        *three, _ = self._decode(fine, middle, coarse, points, labels)
        return (*map(torch.cat, zip(one, three, strict=True)), presence)


class Remember(Part):
    """A view and the object's mask in it, as a memory."""

    def forward(self, coarse: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        config = self.sam.config
        scaled = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        memory, _ = self.sam.memory_encoder(coarse, scaled[None, None])
        return (memory[0].flatten(1).T,)


class Recall(Part):
    """Masks of the object that the memories show."""

    feature_places: Tensor
    view_places: Tensor
    pointer_ages: Tensor

    def __init__(self, model: Any) -> None:
        super().__init__(model)

        def places(encoding: Any) -> Tensor:
            shape = torch.Size((1, 1, self.grid, self.grid))
            return encoding(shape, torch.device("cpu"), torch.float32).flatten(2).permute(2, 0, 1)

        oldest = model.config.max_object_pointers_in_encoder - 1
        ages = torch.tensor([age or oldest for age in MEMORY_AGES]) / oldest
        self.register_buffer("feature_places", places(model.vision_encoder.neck.position_encoding))
        self.register_buffer("view_places", places(model.memory_encoder.position_encoding))
        self.register_buffer("pointer_ages", get_1d_sine_pe(ages, dim=model.hidden_dim))

    def _memory_places(self) -> Tensor:
        sam = self.sam
        # The prompted view has age 0, which SAM 2 keeps in the last row of the table.
        views = [
            self.view_places + sam.memory_temporal_positional_encoding[a - 1] for a in MEMORY_AGES
        ]
        pointers = sam.temporal_positional_encoding_projection_layer(self.pointer_ages)
        tokens = pointers.repeat(1, sam.hidden_dim // sam.mem_dim).reshape(-1, 1, sam.mem_dim)
        return torch.cat([*views, tokens])

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, memories: Tensor, pointers: Tensor
    ) -> tuple[Tensor, ...]:
        width = self.sam.mem_dim
        attended = self.sam.memory_attention(
            current_vision_features=coarse.flatten(2).permute(2, 0, 1),
            current_vision_position_embeddings=self.feature_places,
            memory=torch.cat([memories.reshape(-1, 1, width), pointers.reshape(-1, 1, width)]),
            memory_posision_embeddings=self._memory_places(),
            num_object_pointer_tokens=len(MEMORY_AGES) * self.sam.hidden_dim // width,
        )
        coarse = attended.reshape(self.grid**2, -1).T.reshape(1, -1, self.grid, self.grid)
        no_label = torch.full((1,), -1, dtype=torch.int32, device=coarse.device)
        return self._decode(fine, middle, coarse, coarse.new_zeros(1, 2), no_label)


PARTS: dict[str, type[Part]] = {
    "encode": Encode,
    "segment": Segment,
    "click": Click,
    "remember": Remember,
    "recall": Recall,
}
