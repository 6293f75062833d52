"""Several runs at once: sweeps and comparisons."""
