"""The training losses, one to a file."""
