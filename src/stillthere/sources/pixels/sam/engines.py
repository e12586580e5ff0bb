"""Run the graphs: in ONNX Runtime on a CPU, and in PyTorch on CUDA or MPS."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

from numpy.typing import NDArray

from stillthere.core.errors import ModelError
from stillthere.core.installation import require_torch_extra
from stillthere.pretrained.runtime import Session, pick_device
from stillthere.pretrained.weights import Weights
from stillthere.sources.pixels.sam.converting import converted
from stillthere.sources.pixels.sam.shapes import (
    FOLLOW_SIDE,
    GRAPHS,
    REFINING_GRAPHS,
)


class Engine(Protocol):
    def run(self, graph: str, side: int, *inputs: NDArray[Any]) -> list[NDArray[Any]]: ...

    def run_batch(
        self, graph: str, side: int, shared: Sequence[NDArray[Any]], *batched: NDArray[Any]
    ) -> list[list[NDArray[Any]]]:
        """One run for each row of the `batched` inputs, which follow the `shared` ones."""


@lru_cache(maxsize=2)
def open_engine(weights: Weights, device: str) -> Engine:
    """Engines hold no state, so all trackers of a process share one."""
    device = pick_device(device)
    return OnnxEngine(weights) if device == "cpu" else TorchEngine(weights, device)


class OnnxEngine:
    def __init__(self, weights: Weights) -> None:
        self._folder = converted(weights)
        graphs = ((name, side) for side, names in GRAPHS.items() for name in names)
        self._sessions = {key: self._open(*key) for key in graphs if key not in REFINING_GRAPHS}

    def _open(self, name: str, side: int) -> Session:
        try:
            return Session(
                str(self._folder / f"{name}-{side}.onnx"),
                shares_cores=True,
                is_rare=side != FOLLOW_SIDE,
            )
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(
                f"the converted model in {self._folder} cannot be read: {error}\n"
                "Delete that folder, and it will be made again."
            ) from error

    def run(self, graph: str, side: int, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        feed = {f"input{index}": value for index, value in enumerate(inputs)}
        if (graph, side) not in self._sessions:
            self._sessions[graph, side] = self._open(graph, side)
        return self._sessions[graph, side].run(feed)

    def run_batch(
        self, graph: str, side: int, shared: Sequence[NDArray[Any]], *batched: NDArray[Any]
    ) -> list[list[NDArray[Any]]]:
        # A CPU is already busy with one, and int8 scales shared by a batch would cost precision.
        return [self.run(graph, side, *shared, *row) for row in zip(*batched, strict=True)]


class TorchEngine:
    """The same graphs, not quantised, and in half precision on CUDA."""

    def __init__(self, weights: Weights, device: str) -> None:
        require_torch_extra(f"--device {device}")
        import torch

        from stillthere.sources.pixels.sam.parts import PARTS, load_model

        self._device = torch.device(device)
        self._parts: dict[tuple[str, int], Any] = {}
        try:
            for side, names in GRAPHS.items():
                model = load_model(weights.folder, side)
                parts = {(name, side): PARTS[name](model).eval() for name in names}
                self._parts |= {key: part.to(self._device) for key, part in parts.items()}
        except Exception as error:  # safetensors, transformers and the driver each have their own
            raise ModelError(
                f"cannot load the model in {weights.folder} on {device}: {error}\n"
                "Try --device cpu. If its files are damaged, delete them and fetch them again."
            ) from error

    def run(self, graph: str, side: int, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return self._call(self._parts[graph, side], inputs)

    def run_batch(
        self, graph: str, side: int, shared: Sequence[NDArray[Any]], *batched: NDArray[Any]
    ) -> list[list[NDArray[Any]]]:
        import torch

        axes = (None,) * len(shared) + (0,) * len(batched)
        outputs = self._call(torch.vmap(self._parts[graph, side], axes), [*shared, *batched])
        return [list(row) for row in zip(*outputs, strict=True)]

    def _call(self, part: Any, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        import torch

        half = torch.autocast("cuda", torch.float16, enabled=self._device.type == "cuda")
        with torch.no_grad(), half:
            tensors = (torch.tensor(value, device=self._device) for value in inputs)
            return [out.float().cpu().numpy() for out in part(*tensors)]
