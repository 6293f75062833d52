"""The policy networks, and how they run on each device."""
