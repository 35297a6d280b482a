"""Base and k-mer codes, sequences and trees: what both analyses share."""
