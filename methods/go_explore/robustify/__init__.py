"""Robustification: training a policy to follow a route under sticky actions."""
