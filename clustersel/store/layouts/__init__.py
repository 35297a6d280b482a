"""Every stored array's name, dimensions and type. docs/outputs.md describes them for users."""
