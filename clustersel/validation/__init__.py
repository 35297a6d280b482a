"""Checks of a finished run against outside evidence. Each gives tables, by name."""
