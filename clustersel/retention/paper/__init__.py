"""The published estimator of Chen et al. (2013), which compares each species with the reference."""
