"""Slow and obvious versions of the kernels, on strings. They share no code with the package."""
