"""Find a model's weights: in a folder, in the hub's cache, or on the hub."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stillthere.core.errors import ModelError

FILES = ("config.json", "model.safetensors")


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
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        # The cache comes first, so that a machine with no network never waits on one.
        cached = [try_to_load_from_cache(name, file) for file in FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(snapshot_download(name, allow_patterns=list(FILES)))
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
