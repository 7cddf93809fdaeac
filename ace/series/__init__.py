"""Readings by time and node, and the graphs that link the nodes: reading them, and scoring estimates of them."""
