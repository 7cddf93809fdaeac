"""Trips and traffic states on a road network."""
