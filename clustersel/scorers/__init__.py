"""What a sequence's affinity is: k-mer weights, a matrix, a table of effects or a function."""
