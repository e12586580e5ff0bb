"""Many jobs at once. Import the module that you need."""
