"""The search: an archive of cells, and random rollouts from the most promising."""
