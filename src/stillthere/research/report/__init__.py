"""The tables and figures of "Learning Object Permanence from Video", redone."""
