"""The few numerical routines that would otherwise bring in SciPy, which takes 140 MB."""
