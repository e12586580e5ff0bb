"""Scenes with exact labels, and their renderers. Import from the modules: some are heavy."""
