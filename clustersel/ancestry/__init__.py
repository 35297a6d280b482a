"""Ancestors and substitution rates on a tree, for both analyses."""
