"""From vectors to segments, with the evidence for them."""
