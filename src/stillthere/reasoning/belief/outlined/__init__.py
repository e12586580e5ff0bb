"""How a belief moves on when the source outlines every thing that may hide the object."""
