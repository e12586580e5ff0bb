"""The values that every other part exchanges. Needs NumPy only."""
