"""Users' files, to arrays and back."""
