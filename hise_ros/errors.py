"""The one exception that bad input raises."""


class InputError(ValueError):
    """A frame, file or setting cannot be used. The message names the cause."""
