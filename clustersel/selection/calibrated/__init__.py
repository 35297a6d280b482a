"""The default test, which holds the anchor's sequence fixed and draws away from it."""
