"""Readers and writers, one module a format. Import the module that you need."""
