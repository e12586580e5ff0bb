"""Fill an ONNX graph that has no weights from a safetensors file, and quantise it to int8."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors import safe_open

from stillthere.pretrained.runtime import fold_constants


def fill(blank: Path, weights: Path, prefix: str, output: Path, weight_bits: int) -> None:
    """`blank` is gzipped, and takes each weight as an input, named by `prefix` and its key."""
    # Each stage goes through the disk, so that only one is in memory at a time.
    filled, folded = output.with_suffix(".filled"), output.with_suffix(".folded")
    onnx.save(_with_weights(blank, weights, prefix), filled, "protobuf")
    # Folding turns transposed weights into constants, which is all that gets quantised.
    fold_constants(filled, folded)
    filled.unlink()
    model = onnx.load(folded, "protobuf")
    folded.unlink()
    _quantise(model.graph, weight_bits)
    onnx.save(model, output)


def _with_weights(blank: Path, weights: Path, prefix: str) -> onnx.ModelProto:
    model = onnx.load_from_string(gzip.decompress(blank.read_bytes()))
    graph = model.graph
    with safe_open(weights, "numpy") as file:
        for slot in [each for each in graph.input if each.name.startswith(prefix)]:
            key = slot.name.removeprefix(prefix)
            values = file.get_tensor(key).astype(np.float32, copy=False)
            shape = tuple(axis.dim_value for axis in slot.type.tensor_type.shape.dim)
            if values.shape != shape:
                raise ValueError(f"{key} has the shape {values.shape}, not {shape}")
            graph.initializer.append(numpy_helper.from_array(values, slot.name))
            graph.input.remove(slot)
    return model


def _quantise(graph: onnx.GraphProto, bits: int) -> None:
    """What ONNX Runtime's `quantize_dynamic` makes, which loops over every column in Python."""
    constants = {each.name: each for each in graph.initializer}
    made: dict[str, NDArray[Any]] = {}
    nodes, quantised = [], set()
    for node in graph.node:
        if node.op_type not in ("MatMul", "Gemm") or node.input[1] not in constants:
            nodes.append(node)
            continue
        source, name, *bias = node.input
        matrix = numpy_helper.to_array(constants[name])
        if any(each.name == "transB" and each.i for each in node.attribute):
            matrix = matrix.T
        if source not in quantised:
            quantised.add(source)
            nodes.append(helper.make_node("DynamicQuantizeLinear", [source], _parts(source)))
        made |= zip(_parts(name), _whole_numbers(matrix, bits), strict=True)
        nodes += _integer_product(source, name, bias, node.output[0])
    used = {name for node in nodes for name in node.input}
    for name in constants.keys() - used:
        graph.initializer.remove(constants[name])
    graph.initializer.extend(numpy_helper.from_array(made[name], name) for name in made)
    graph.ClearField("node")
    graph.node.extend(nodes)


def _parts(name: str) -> list[str]:
    return [f"{name}/{part}" for part in ("whole", "step", "zero")]


def _whole_numbers(matrix: NDArray[Any], bits: int) -> tuple[NDArray[Any], ...]:
    """The matrix in steps, and each column's step and zero point."""
    most = 127 if bits == 8 else 2 ** (bits - 1)
    steps = (np.abs(matrix).max(axis=0).astype(np.float64) / most).astype(np.float32)
    steps[steps < np.finfo(np.float32).tiny] = 1
    return np.rint(matrix / steps).astype(np.int8), steps, np.zeros(len(steps), np.int8)


def _integer_product(source: str, matrix: str, bias: list[str], output: str) -> Iterator[Any]:
    left, left_step, left_zero = _parts(source)
    right, right_step, right_zero = _parts(matrix)
    whole, real, step, product = (f"{output}/{n}" for n in ("sum", "real", "steps", "product"))
    yield helper.make_node("Mul", [left_step, right_step], [step])
    yield helper.make_node("MatMulInteger", [left, right, left_zero, right_zero], [whole])
    yield helper.make_node("Cast", [whole], [real], to=onnx.TensorProto.FLOAT)
    yield helper.make_node("Mul", [real, step], [product if bias else output])
    if bias:
        yield helper.make_node("Add", [product, *bias], [output])
