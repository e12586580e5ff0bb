"""What a run gives back: rows, and what is worked out from them."""
