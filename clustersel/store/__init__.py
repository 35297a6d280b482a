"""Zarr stores: their layouts, checked reading and writing, and provenance."""
