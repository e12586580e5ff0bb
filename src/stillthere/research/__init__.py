"""Data sets and evaluation. Import the module that you need."""
