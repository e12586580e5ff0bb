"""Find SAM 2.1's weights."""

from __future__ import annotations

from pathlib import Path

from stillthere.core.errors import ModelError
from stillthere.pretrained.weights import Weights, locate

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"


def find_weights(model: str | Path | None) -> Weights:
    weights = locate(model or DEFAULT_MODEL, DEFAULT_MODEL, "--segmenter")
    if "memory_attention_num_layers" not in weights.config():
        raise ModelError(
            f"{weights.folder} does not hold a SAM 2 video model.\n"
            f"It should be a copy of a SAM 2.1 repository such as {DEFAULT_MODEL}."
        )
    return weights
