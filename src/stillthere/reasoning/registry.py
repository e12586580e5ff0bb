"""The reasoners that can be asked for by name."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.core.seam import Reasoner
from stillthere.reasoning.learned.architectures import TITLES

# Imported on demand, so that asking for one reasoner never loads another's dependencies.
REASONERS = {
    "belief": "stillthere.reasoning.belief.reasoner:BeliefReasoner",
    "last-seen": "stillthere.reasoning.baselines.last_seen:LastSeenReasoner",
    "heuristic": "stillthere.reasoning.baselines.heuristic:HeuristicReasoner",
}
_SHIPPED = Path(__file__).parent / "learned" / "weights"
_WEIGHTS_SUFFIXES = (".safetensors", ".pth", ".pt")


def reasoner_names() -> tuple[str, ...]:
    return (*REASONERS, *reversed(TITLES))


def weights_of(name: str) -> Path | None:
    """The file behind a learned reasoner: the one that it names, or the one in the package."""
    if name in TITLES:
        return _SHIPPED / f"{name}.safetensors"
    return Path(name) if name.endswith(_WEIGHTS_SUFFIXES) else None


def make_reasoner(name: str, targets: Sequence[int]) -> Reasoner:
    """A fresh reasoner for the objects with these ids. The name may be a file of weights."""
    if weights := weights_of(name):
        from stillthere.reasoning.learned.files import load_weights
        from stillthere.reasoning.learned.reasoner import LearnedReasoner

        return LearnedReasoner(targets, load_weights(weights))
    if name not in REASONERS:
        raise InputError(
            f"there is no reasoner named {name!r}.\n"
            f"Use {', '.join(reasoner_names())}, or a file that `stillthere train` wrote."
        )
    module, _, attribute = REASONERS[name].partition(":")
    reasoner: Reasoner = getattr(import_module(module), attribute)(targets)
    return reasoner
