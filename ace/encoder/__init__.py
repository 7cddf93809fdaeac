"""The activity chain encoder. Needs only torch and numpy."""
