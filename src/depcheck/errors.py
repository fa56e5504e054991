"""The one family of exceptions that means "could not check"."""


class CannotCheck(Exception):
    """The scan could not do its job. The message names the cause, for the user."""
