"""What the default test says of many sites together."""
