"""The reasoners that can be asked for by name."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module

from stillthere.core.errors import InputError
from stillthere.core.seam import Reasoner

# Imported on demand, so that asking for one reasoner never loads another's dependencies.
REASONERS = {
    "belief": "stillthere.reasoning.reasoner:BeliefReasoner",
    "last-seen": "stillthere.reasoning.last_seen:LastSeenReasoner",
    "heuristic": "stillthere.reasoning.heuristic:HeuristicReasoner",
}


def reasoner_names() -> tuple[str, ...]:
    return tuple(REASONERS)


def make_reasoner(name: str, targets: Sequence[int]) -> Reasoner:
    """A fresh reasoner for the objects with these ids."""
    if name not in REASONERS:
        raise InputError(f"there is no reasoner named {name!r}.\nUse {', '.join(REASONERS)}.")
    module, _, attribute = REASONERS[name].partition(":")
    reasoner: Reasoner = getattr(import_module(module), attribute)(targets)
    return reasoner
