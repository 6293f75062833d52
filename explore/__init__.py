"""Go-Explore: the archive, its search, and the curriculum along a route. Free of torch."""
