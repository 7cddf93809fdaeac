"""The errors that users are meant to read."""


class AceError(Exception):
    """A run cannot go on. The message names the cause and the way out; commands print it without a traceback."""


class InputError(AceError, ValueError):
    """A file, table or setting that the user gave cannot be used."""
