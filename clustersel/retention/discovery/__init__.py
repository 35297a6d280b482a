"""From the evidence of single columns to a short list of motifs, each with its matrix."""
