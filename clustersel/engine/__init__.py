"""Runs: stages of partitions, checkpoints, clusters and progress. It knows no biology."""
