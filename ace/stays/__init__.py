"""From a stay file to daily activity chains."""
