"""The stages in their order, and the Python interface to them."""
