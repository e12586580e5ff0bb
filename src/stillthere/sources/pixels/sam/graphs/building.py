"""Each graph's builder and inputs. But for the features' layout, they are as the PyTorch parts."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from safetensors import safe_open

from stillthere.pretrained.layers import Layers
from stillthere.pretrained.weights import Weights
from stillthere.sources.pixels.sam.graphs.decoder import click, segment
from stillthere.sources.pixels.sam.graphs.encoder import encode
from stillthere.sources.pixels.sam.graphs.memory import recall, remember

_TABLE, _TABLES = (np.float32, 2), (np.float32, 3)
_FEATURES = _TABLE, _TABLE, _TABLES
_PROMPTED = *_FEATURES, _TABLE, (np.int32, 1)
_BUILDERS: dict[str, tuple[Callable[..., list[str]], tuple[tuple[type, int], ...]]] = {
    "encode": (encode, ((np.uint8, 3),)),
    "segment": (segment, _PROMPTED),
    "click": (click, _PROMPTED),
    "remember": (remember, (_TABLES, _TABLE)),
    "recall": (recall, (*_FEATURES, _TABLES, _TABLE)),
}


def built(weights: Weights, graph: str, side: int) -> bytes:
    builder, kinds = _BUILDERS[graph]
    inputs = {f"input{index}": kind for index, kind in enumerate(kinds)}
    with safe_open(weights.file, "numpy") as file:
        net = Layers(file.get_tensor)
        outputs = builder(net, weights.config(), side, *inputs)
    return net.serialised(inputs, outputs)
