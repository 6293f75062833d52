"""Several runs at once."""
