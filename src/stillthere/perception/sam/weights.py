"""Find SAM 2.1's weights: in a folder, in the hub's cache, or on the hub."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from stillthere.core.errors import ModelError

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
FILES = ("config.json", "model.safetensors")


@dataclass(frozen=True, slots=True)
class Weights:
    name: str
    folder: Path
    revision: str


def find_weights(model: str | Path | None) -> Weights:
    name = str(model or DEFAULT_MODEL)
    if Path(name).expanduser().is_dir():
        folder = _checked(Path(name).expanduser().resolve())
        with (folder / "model.safetensors").open("rb") as file:
            return Weights(name, folder, hashlib.file_digest(file, "sha1").hexdigest())
    if isinstance(model, Path) or name.startswith((".", "/", "~")):
        raise ModelError(
            f"the model folder {name} does not exist.\n"
            f"Give a folder that holds {' and '.join(FILES)}, or a name such as {DEFAULT_MODEL}."
        )
    folder = _checked(_from_hub(name))
    return Weights(name, folder, folder.name)


def _from_hub(name: str) -> Path:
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
            "with --segmenter."
        ) from error


def _checked(folder: Path) -> Path:
    mend = f"It should be a copy of a SAM 2.1 repository such as {DEFAULT_MODEL}."
    for file in FILES:
        if not (folder / file).is_file():
            raise ModelError(f"the model folder {folder} has no {file}.\n{mend}")
    try:
        is_sam = "memory_attention_num_layers" in json.loads((folder / "config.json").read_bytes())
    except (ValueError, TypeError) as error:
        raise ModelError(f"{folder / 'config.json'} is damaged: {error}\n{mend}") from error
    if not is_sam:
        raise ModelError(f"{folder} does not hold a SAM 2 video model.\n{mend}")
    return folder
