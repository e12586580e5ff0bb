"""The first paper's rules, which follow each target alone."""
