"""Convert SAM 2.1 to int8 ONNX graphs. Runs once, as `python -m`, in a process of its own."""

from __future__ import annotations

import sys
from pathlib import Path

import onnxruntime as ort
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from stillthere.sources.pixels.sam.graphs import PARTS, Part, load_model
from stillthere.sources.pixels.sam.shapes import GRAPHS


def convert(part: Part, path: Path, weight_bits: int) -> None:
    traced, folded = path.with_suffix(".traced"), path.with_suffix(".folded")
    example = part.example()
    names = [f"input{index}" for index in range(len(example))]
    torch.onnx.export(part, example, str(traced), dynamo=False, opset_version=20, input_names=names)
    # Folding first turns transposed weights into constants, which is all that gets quantised.
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    ort.InferenceSession(str(traced), options, providers=["CPUExecutionProvider"])
    quantize_dynamic(
        folded,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=weight_bits < 8,
        weight_type=QuantType.QInt8,
    )
    traced.unlink()
    folded.unlink()


def main(weights: str, folder: str, weight_bits: str) -> None:
    ort.disable_telemetry_events()
    for side, names in GRAPHS.items():
        model = load_model(Path(weights), side)
        for name in names:
            path = Path(folder) / f"{name}-{side}.onnx"
            convert(PARTS[name](model).eval(), path, int(weight_bits))


if __name__ == "__main__":
    main(*sys.argv[1:])
