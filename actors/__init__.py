"""The actor process: it steps games, samples actions and fills unrolls. Free of torch."""
