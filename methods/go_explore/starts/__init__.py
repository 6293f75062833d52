"""Teaching by start states: the replay learner plays on from places along the route."""
