"""ONNX graphs, put together from arrays. That takes no PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from stillthere.pretrained.runtime import Session

INPUT = "input"
RUNTIME_DOMAIN = "com.microsoft"
"""Where ONNX Runtime keeps its fused operations."""
Floats = NDArray[Any]
Run = Callable[[Floats], list[Floats]]


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operation: str, *inputs: str | Floats, **attributes: Any) -> str:
        """Append a node, and give the name of its output."""
        return self._append(operation, inputs, 1, attributes)[0]

    def split(self, values: str, sizes: Sequence[int], axis: int = -1) -> list[str]:
        return self._append(
            "Split", (values, np.array(sizes, np.int64)), len(sizes), {"axis": axis}
        )

    def reshaped(self, values: str, *shape: int) -> str:
        return self.add("Reshape", values, np.array(shape, np.int64))

    def serialised(self, inputs: Mapping[str, tuple[type, int]], outputs: Sequence[str]) -> bytes:
        """`inputs` gives each one's NumPy type and rank. All outputs are floats."""
        describe, onnx_type = helper.make_tensor_value_info, helper.np_dtype_to_tensor_dtype
        starts = [
            describe(name, onnx_type(np.dtype(kind)), [None] * rank)
            for name, (kind, rank) in inputs.items()
        ]
        ends = [describe(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "stillthere", starts, ends, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def compile(self, rank: int, *outputs: str, shares_cores: bool = False) -> Run:
        """For a graph with one input, of floats."""
        model = self.serialised({INPUT: (np.float32, rank)}, outputs)
        session = Session(model, shares_cores=shares_cores)
        return lambda values: session.run({INPUT: np.ascontiguousarray(values, np.float32)})

    def _append(
        self, operation: str, inputs: Sequence[str | Floats], count: int, attributes: dict[str, Any]
    ) -> list[str]:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = [f"node{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(operation, names, outputs, **attributes))
        return outputs

    def _constant(self, values: Floats) -> str:
        name = f"constant{len(self._constants)}"
        array = np.asarray(values)
        array = array if array.dtype.kind == "i" else array.astype(np.float32)
        self._constants.append(numpy_helper.from_array(array, name))
        return name
