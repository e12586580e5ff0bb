"""Small ONNX graphs, put together from arrays. That takes no PyTorch and no time worth caching."""

from __future__ import annotations

from collections.abc import Callable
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
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, names, [output], **attributes))
        return output

    def compile(self, rank: int, *outputs: str, shares_cores: bool = False) -> Run:
        def described(name: str, shape: list[None] | None = None) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        ends = [described(INPUT, [None] * rank)], list(map(described, outputs))
        graph = helper.make_graph(self._nodes, "stillthere", *ends, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        session = Session(model.SerializeToString(), shares_cores=shares_cores)
        return lambda values: session.run({INPUT: np.ascontiguousarray(values, np.float32)})

    def _constant(self, values: Floats) -> str:
        name = f"constant{len(self._constants)}"
        array = np.asarray(values)
        array = array if array.dtype.kind == "i" else array.astype(np.float32)
        self._constants.append(numpy_helper.from_array(array, name))
        return name
