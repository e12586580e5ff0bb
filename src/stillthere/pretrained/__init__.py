"""Fetch and run other people's models."""
