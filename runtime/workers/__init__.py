"""How many workers a run has, and the threads that they run in."""
