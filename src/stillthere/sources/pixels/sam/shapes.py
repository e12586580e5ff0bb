"""The fixed shapes of the graphs."""

GRAPH_VERSION = 5
"""Part of the cache key: raise it whenever a graph changes."""

MEMORY_AGES = (0, 4, 2, 1)
"""The age in frames that the model is told for each remembered view. 0 is the prompted one."""

POINTER_SIZE = 256

FOLLOW_SIDE = 224
"""Crops are resized to this. At 224 the encoder's 14-token windows need no padding."""

PROMPT_SIDE = 448
"""Prompts are rare and decide what an object is, so they get more pixels. So does refining."""

GRAPHS = {
    FOLLOW_SIDE: ("encode", "segment", "remember", "recall"),
    PROMPT_SIDE: ("encode", "segment", "click", "remember", "recall"),
}

REFINING_GRAPHS = (("remember", PROMPT_SIDE), ("recall", PROMPT_SIDE))
"""Tracking never runs them, so they are not loaded until they are needed."""
