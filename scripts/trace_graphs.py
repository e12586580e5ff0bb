"""Write the graphs of SAM 2.1-tiny that the package ships, without weights.

Run it after a change to sources/pixels/sam/parts.py, and raise GRAPH_VERSION. It needs the torch
extra.
"""

import json

from transformers import GenerationConfig, PreTrainedConfig

from stillthere.sources.pixels.sam.converting import ARCHITECTURE, SHIPPED, settings_of
from stillthere.sources.pixels.sam.tracing import trace
from stillthere.sources.pixels.sam.weights import find_weights


def main():
    weights = find_weights(None)
    SHIPPED.mkdir(exist_ok=True)
    trace(weights.folder, SHIPPED)
    # Every model's configuration has these, and they shape no graph.
    common = {*PreTrainedConfig().to_dict(), *GenerationConfig().to_dict(), "torch_dtype"}
    settings = settings_of(weights.config())
    shaping = {key: value for key, value in settings.items() if common.isdisjoint(key.split("."))}
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in shaping.items())
    (SHIPPED / ARCHITECTURE).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
