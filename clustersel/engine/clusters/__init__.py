"""Batch schedulers, and the Dask clusters that run on them."""
