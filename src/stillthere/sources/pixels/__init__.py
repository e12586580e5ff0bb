"""Follow a pointed-at object, and whatever covers it, from pixels alone."""
