"""Alignment files, to a store of every species' bases at the positions of a reference."""
