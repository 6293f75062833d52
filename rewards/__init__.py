"""Reward modifiers: they change what the learner is paid, never the reported score."""
