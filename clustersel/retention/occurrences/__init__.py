"""Where each copy of a motif lies, how likely it is to be retained, and which gene it is near."""
