"""Follow a cover together with the things that look just like it."""
