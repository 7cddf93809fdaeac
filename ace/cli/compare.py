"""`ace compare`."""

from ace.cli import options


def compare(directory: options.Directory) -> None:
    """Run the baselines on the same people, and compare them with ACE."""
