"""Users' files of roads, trips and traffic states, read into arrays."""
