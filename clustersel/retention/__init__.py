"""The motif retention scan of Chen et al. (2013)."""
