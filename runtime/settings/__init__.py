"""From flags, files and Python to a run's settings."""
