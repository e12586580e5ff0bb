"""From what can be seen to where each target is, seen or not."""

from stillthere.reasoning.belief.reasoner import BeliefReasoner
from stillthere.reasoning.registry import make_reasoner, reasoner_names

__all__ = ["BeliefReasoner", "make_reasoner", "reasoner_names"]
