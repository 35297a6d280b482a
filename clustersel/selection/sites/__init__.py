"""The sites of a selection run: from peaks and an alignment, or from pairs of sequences."""
