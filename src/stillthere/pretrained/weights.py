"""Find a model's weights: in a folder, in the hub's cache, or on the hub."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stillthere.core.errors import ModelError
from stillthere.pretrained.telemetry import turn_off_telemetry

FILES = ("config.json", "model.safetensors")
REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}
"""The default models are pinned, so that a change on the hub changes no result."""


@dataclass(frozen=True, slots=True)
class Weights:
    name: str
    folder: Path
    revision: str

    @property
    def file(self) -> Path:
        return self.folder / "model.safetensors"

    def config(self) -> dict[str, Any]:
        path = self.folder / "config.json"
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise ModelError(f"{path} is damaged: {error}\nFetch it again.") from error


def locate(model: str | Path, example: str, flag: str) -> Weights:
    """A folder or a name on the hub. Errors mention a good name and the flag that takes one."""
    name = str(model)
    if Path(name).expanduser().is_dir():
        folder = _checked(Path(name).expanduser().resolve(), example)
        with (folder / "model.safetensors").open("rb") as file:
            return Weights(name, folder, hashlib.file_digest(file, "sha1").hexdigest())
    if isinstance(model, Path) or name.startswith((".", "/", "~")):
        raise ModelError(
            f"the model folder {name} does not exist.\n"
            f"Give a folder that holds {' and '.join(FILES)}, or a name such as {example}."
        )
    folder = _checked(_from_hub(name, flag), example)
    return Weights(name, folder, folder.name)


def _from_hub(name: str, flag: str) -> Path:
    turn_off_telemetry()
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    revision = REVISIONS.get(name)
    try:
        # The cache comes first, so that a machine with no network never waits on one.
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(FILES)))
    except Exception as error:  # the hub's client raises its own, httpx's and the system's errors
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise ModelError(
            f"cannot fetch the model {name} from the Hugging Face hub: {reason}\n"
            "Check the name and the network, or download it elsewhere and give its folder "
            f"with {flag}."
        ) from error


def _checked(folder: Path, example: str) -> Path:
    for file in FILES:
        if not (folder / file).is_file():
            raise ModelError(
                f"the model folder {folder} has no {file}.\n"
                f"It should be a copy of a repository such as {example}."
            )
    return folder
