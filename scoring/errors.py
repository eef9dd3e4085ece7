"""The one error that every layer raises for something that a user can put right."""


class InputError(Exception):
    """Bad input. The message names the file, the place and the remedy, and is shown as it is."""
