"""A simulated city with planted routines."""
