"""Batched inference for the actors, on the learner's published weights."""
