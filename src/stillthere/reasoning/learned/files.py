"""Trained networks on disk: our safetensors files, and state dicts with the authors' key names."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import safe_open

from stillthere.core.errors import InputError, MissingExtraError
from stillthere.core.installation import require_torch
from stillthere.core.outputs import atomic_path
from stillthere.formats.versions import check_stamp, stamp
from stillthere.reasoning.learned.architectures import ROWS, Architecture
from stillthere.reasoning.learned.inference import Floats, FrozenNetwork

if TYPE_CHECKING:
    from torch import Tensor

KIND, VERSION = "reasoner", 1
_HEADER_KEY = "stillthere"
_MEND = "Name a file that `stillthere train` wrote, or a state dict with the authors' key names."


@dataclass(frozen=True, eq=False)
class Trained:
    network: FrozenNetwork
    training: dict[str, Any]
    """How it was made. Empty for a file from elsewhere."""
    revision: str


def save_weights(
    path: Path, architecture: Architecture, weights: Mapping[str, Tensor], training: dict[str, Any]
) -> None:
    from safetensors.torch import save

    header = stamp(KIND, VERSION) | {"architecture": asdict(architecture), "training": training}
    tensors = {name: values.detach().cpu().contiguous() for name, values in weights.items()}
    header["checksum"] = _checksum(_as_arrays(tensors))
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(tensors, {_HEADER_KEY: json.dumps(header)}))


def load_weights(path: Path) -> Trained:
    """Reading runs no code, whatever the file holds."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.\n{_MEND}")
    status = path.stat()
    return _loaded(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _loaded(path: Path, _version_on_disk: tuple[int, ...]) -> Trained:
    try:
        header, weights = _read(path)
        revision = _checksum(weights)
        if header is None:
            architecture, training = _authors_architecture(weights), {}
        else:
            check_stamp(header, KIND, VERSION, path)
            if header["checksum"] != revision:
                raise ValueError("its weights have changed since it was written")
            architecture, training = Architecture(**header["architecture"]), header["training"]
        for name, shape in (shapes := architecture.shapes()).items():
            if weights[name].shape != shape:
                raise ValueError(f"{name} has the wrong shape")
        if unknown := weights.keys() - shapes.keys():
            raise ValueError(f"no such network has {min(unknown)}")
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise ValueError("some weights are not finite")
    except (InputError, MissingExtraError, OSError):
        raise
    except Exception as error:  # safetensors, pickle and PyTorch share no base class
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(
            f"{path} is damaged, or holds no reasoner's weights: {cause[:80]}.\n{_MEND}"
        ) from error
    return Trained(FrozenNetwork(architecture, weights), training, revision)


def _read(path: Path) -> tuple[Any, dict[str, Floats]]:
    if path.suffix != ".safetensors":
        require_torch(f"Reading a {path.suffix} file")
        import torch

        return None, _as_arrays(torch.load(path, map_location="cpu", weights_only=True))
    with safe_open(path, "numpy") as file:
        text, names = (file.metadata() or {}).get(_HEADER_KEY), file.keys()
        weights = {name: file.get_tensor(name).astype(np.float32) for name in names}
    return text and json.loads(text), weights


def _as_arrays(weights: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: values.detach().float().numpy() for name, values in weights.items()}


def _checksum(weights: Mapping[str, Floats]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode() + weights[name].tobytes())
    return digest.hexdigest()


def _authors_architecture(weights: Mapping[str, Floats]) -> Architecture:
    """A bare state dict tells its model by its keys, and its sizes by their shapes."""
    if (gates := weights.get("object_to_track_LSTM.weight_ih_l0")) is not None:
        return Architecture(
            "opnet-mlp" if "hidden_layer.weight" in weights else "opnet",
            who_width=len(gates) // 4,
            where_width=weights["prediction_layer.weight"].shape[1],
            is_cone=gates.shape[1] == 6 * ROWS,
            rows_by_class=True,
        )
    model, sizes = "lstm", {"where_width": weights["predictions_layer.weight"].shape[1]}
    if (lift := weights.get("boxes_linear.weight")) is not None:
        model, sizes["lift_width"] = "nonlinear-lstm", len(lift)
    if (widening := weights.get("attention_encoder.layers.0.linear1.weight")) is not None:
        model, sizes["feedforward_width"] = "transformer-lstm", len(widening)
    return Architecture(model, rows_by_class=True, **sizes)
