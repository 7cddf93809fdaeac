"""Frozen place vectors: what kind of place each stay was at."""
