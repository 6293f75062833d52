"""Puts a run together: settings, workers, checkpoints, metrics and the two commands."""
