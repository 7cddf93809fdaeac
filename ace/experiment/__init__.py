"""The experiment folder and its files."""
