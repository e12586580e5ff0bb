"""Trace SAM 2.1's parts into ONNX graphs that hold no weights. It needs PyTorch.

Usage: python -m stillthere.sources.pixels.sam.tracing MODEL_FOLDER OUTPUT_FOLDER
"""

from __future__ import annotations

import gzip
import io
import sys
from pathlib import Path

import onnx
import torch

from stillthere.sources.pixels.sam.parts import PARTS, Part, load_model
from stillthere.sources.pixels.sam.shapes import GRAPHS, WEIGHT_PREFIX, blank_name

_LARGE_BYTES = 4096


def trace(weights: Path, folder: Path) -> None:
    for side, names in GRAPHS.items():
        model = load_model(weights, side)
        for name in names:
            blank = _blank(PARTS[name](model).eval()).SerializeToString()
            (folder / blank_name(name, side)).write_bytes(gzip.compress(blank, mtime=0))


def _blank(part: Part) -> onnx.ModelProto:
    example, traced = part.example(), io.BytesIO()
    torch.onnx.export(
        part,
        example,
        traced,  # type: ignore[arg-type]
        dynamo=False,
        opset_version=20,
        input_names=[f"input{index}" for index in range(len(example))],
        dynamic_axes={f"input{index}": {0: "count"} for index in part.ragged_inputs},
        do_constant_folding=False,
        keep_initializers_as_inputs=True,
    )
    model = onnx.load_from_string(traced.getvalue())
    _take_out_weights(model.graph)
    _merge_tables(model.graph)
    for node in model.graph.node:
        node.name = node.doc_string = ""
    return model


def _take_out_weights(graph: onnx.GraphProto) -> None:
    """They stay as inputs. The part's own buffers are tables of sines, and stay as constants."""
    for tensor in list(graph.initializer):
        if tensor.name.startswith(WEIGHT_PREFIX):
            graph.initializer.remove(tensor)
        else:
            graph.input.remove(next(each for each in graph.input if each.name == tensor.name))


def _merge_tables(graph: onnx.GraphProto) -> None:
    """The exporter gives every layer its own copy of the rotary tables."""
    first: dict[bytes, str] = {}
    originals: dict[str, str] = {}
    for node in list(graph.node):
        node.input[:] = [originals.get(name, name) for name in node.input]
        if node.op_type == "Constant" and node.ByteSize() > _LARGE_BYTES:
            original = first.setdefault(node.attribute[0].SerializeToString(), node.output[0])
            if original != node.output[0]:
                originals[node.output[0]] = original
                graph.node.remove(node)


if __name__ == "__main__":
    trace(*map(Path, sys.argv[1:]))
